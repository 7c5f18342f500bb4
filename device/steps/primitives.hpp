// The few operations that are instructions on a GPU and need other code on the host.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "device/steps/block_formats.hpp"

#ifdef __CUDACC__
#define FP4CHECK_STEP __host__ __device__ __forceinline__
#define FP4CHECK_UNROLL_ON_HOST
#else
#define FP4CHECK_STEP inline
#define FP4CHECK_UNROLL_ON_HOST _Pragma("GCC unroll 8")  // Only for the hottest loops, as it slows the build.
#endif

#ifdef __CUDA_ARCH__
#define FP4CHECK_UNROLL _Pragma("unroll")
#define FP4CHECK_NO_UNROLL _Pragma("unroll 1")
#else
#define FP4CHECK_UNROLL
#define FP4CHECK_NO_UNROLL
#endif

namespace fp4check::device {

inline constexpr int kTileThreads = 256;
inline constexpr int kFinishingThreads = 32;  // Of a team in a squad.
inline constexpr std::uint32_t kSignBit = 0x80000000;
inline constexpr std::uint32_t kExponentBits = 0x7F800000;
inline constexpr std::uint32_t kGpuNan = 0x7FFFFFFF;

// Whether a team's threads wait for each other after a piece of work.
enum class Wait { no, yes };

template <class T>
FP4CHECK_STEP constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
FP4CHECK_STEP constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

FP4CHECK_STEP constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// `multiple` is a power of two.
FP4CHECK_STEP constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return (value + multiple - 1) & -multiple;
}

FP4CHECK_STEP std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

FP4CHECK_STEP float float_of(std::uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// A GPU's arithmetic makes only one NaN, which is positive and quiet. The steps rely on both.
FP4CHECK_STEP float with_gpu_nan(float value) {
#ifdef __CUDA_ARCH__
  return value;
#else
  return std::isnan(value) ? float_of(kGpuNan) : value;
#endif
}

FP4CHECK_STEP std::uint32_t smallest_of_three(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
#ifdef __CUDA_ARCH__
  return __vimin3_u32(a, b, c);
#else
  return smaller(a, smaller(b, c));
#endif
}

// Shifts `word` left by one, filling in the top bit of `source`.
FP4CHECK_STEP std::uint32_t shift_in_top_bit(std::uint32_t word, std::uint32_t source) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(source, word, 1);
#else
  return word << 1 | source >> 31;
#endif
}

FP4CHECK_STEP void atomic_max(std::uint32_t* largest, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(largest, value);
#else
  *largest = larger(*largest, value);
#endif
}

// Every thread of a tile must call this, with the same `largest`.
FP4CHECK_STEP void tile_atomic_max(std::uint32_t* largest, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  constexpr unsigned kWarps = kTileThreads / 32;
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): shared memory has no initializer.
  __shared__ std::uint32_t of_warp[kWarps];
  value = __reduce_max_sync(~0U, value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = __reduce_max_sync(~0U, of_warp[threadIdx.x % kWarps]);
  if (threadIdx.x == 0) atomicMax(largest, value);
#else
  *largest = larger(*largest, value);
#endif
}

FP4CHECK_STEP void atomic_or_and_add(std::uint32_t* word, std::uint32_t flags, std::uint32_t addend) {
#ifdef __CUDA_ARCH__
  atomicOr(word, flags);
  atomicAdd(word, addend);
#else
  *word = (*word | flags) + addend;
#endif
}

}  // namespace fp4check::device
