// The alignment that 256-bit loads and stores demand, and `st.bulk`.
#include "stop.cuh"

namespace fp4check::emulator {

FP4CHECK_EMULATED void fp4check_misaligned(const Site* site) {
  stop(site, FP4CHECK_UNDEFINED("the address of a 256-bit access is not a multiple of 32"));
}

FP4CHECK_EMULATED void fp4check_clear_shared(const Site* site, u32 address, u32 bytes) {
  require((address | bytes) % 8 == 0, site,
          FP4CHECK_UNDEFINED("the address or the size is not a multiple of 8"));
  auto* words = static_cast<u64*>(__cvta_shared_to_generic(address));
  for (u32 i = 0; i < bytes / 8; ++i) words[i] = 0;
}

}  // namespace fp4check::emulator
