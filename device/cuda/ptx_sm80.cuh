// The warp matrix instructions that every supported GPU has.
#pragma once

#include "device/steps/memory.hpp"
#include "fp4check/device/types.hpp"

namespace fp4check::device::sm80 {

// d [16,8] += a [16,16] times b [8,16] transposed. `d` points to four registers.
template <FloatType kType>
__device__ __forceinline__ void mma_k16(float* d, const Words<16>& a, std::uint32_t b0, std::uint32_t b1) {
#define FP4CHECK_MMA(types)                                        \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." types               \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])             \
      : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b0), "r"(b1))
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
  if constexpr (kType == FloatType::bf16) {
    FP4CHECK_MMA("bf16.bf16");
  } else {
    FP4CHECK_MMA("f16.f16");
  }
#undef FP4CHECK_MMA
}

// Four 8x8 matrices of 16-bit values. Lane l names row l % 8 of matrix l / 8.
__device__ __forceinline__ Words<16> load_matrices(const void* shared_row) {
  Words<16> matrices;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(matrices.word[0]), "=r"(matrices.word[1]), "=r"(matrices.word[2]),
                 "=r"(matrices.word[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared_row)))
               : "memory");
  return matrices;
}

}  // namespace fp4check::device::sm80
