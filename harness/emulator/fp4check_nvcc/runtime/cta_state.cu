// The first and the last thing that each thread of a kernel with state does.
#include "cta_state.cuh"

namespace fp4check::emulator {

FP4CHECK_EMULATED void fp4check_enter() {
  if (thread_index() == 0) {
    own_state() = {};
    own_state().last_progress = nanoseconds();
  }
  synchronize_cluster();
}

// True for the last thread of the CTA.
FP4CHECK_EMULATED u32 fp4check_leave() {
  __threadfence();
  return atomicAdd(&own_state().threads_gone, 1) + 1 == blockDim.x * blockDim.y * blockDim.z ? 1 : 0;
}

}  // namespace fp4check::emulator
