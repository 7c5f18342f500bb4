// The emulator's arithmetic also compiles for the host, where it is tested without a GPU.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define FP4CHECK_PORTABLE __host__ __device__ inline
#else
#define FP4CHECK_PORTABLE inline
#endif

namespace fp4check::emulator {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

// The place of the highest bit that is set. `value` is not 0.
FP4CHECK_PORTABLE int top_bit(u64 value) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<i64>(value));
#else
  return 63 - __builtin_clzll(value);
#endif
}

// value * 2^places, cut toward zero. The result fits.
FP4CHECK_PORTABLE u64 shifted(u64 value, int places) {
  if (places <= -64) return 0;
  return places >= 0 ? value << places : value >> -places;
}

FP4CHECK_PORTABLE int larger(int a, int b) { return a > b ? a : b; }

}  // namespace fp4check::emulator
