// `mma.sync` of the kinds that sm_120 adds. Each thread gathers the rows and columns of its four results.
#include "stop.cuh"
#include "tensor_core_sums.hpp"

namespace fp4check::emulator {
namespace warp_mma {

// The four threads of a quad hold one row of A, or one column of B, in two registers each.
__device__ __forceinline__ Strip gather(u32 first_half, u32 second_half, u32 quad) {
  Strip strip;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    strip.words[i] = __shfl_sync(kWarp, first_half, static_cast<int>(4 * quad) + i);
    strip.words[4 + i] = __shfl_sync(kWarp, second_half, static_cast<int>(4 * quad) + i);
  }
  return strip;
}

__device__ __forceinline__ Packing in_bytes(Type type) { return {type, 8, type == Type::e2m1 ? 2 : 0}; }

}  // namespace warp_mma

// `scale_count` is 0 without block scales. With 2 or 4, both operands are packed E2M1.
FP4CHECK_EMULATED uint4 fp4check_warp_mma(const Site* site, Type a_type, Type b_type, Type scale_type,
                                          u32 scale_count, u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1,
                                          u32 c0, u32 c1, u32 c2, u32 c3, u32 a_scales, u32 a_byte,
                                          u32 a_thread, u32 b_scales, u32 b_byte, u32 b_thread) {
  using namespace warp_mma;
  require_one_instruction(site);
  require(scale_count == 0 ||
              ((a_byte | b_byte) < 4 && (a_byte | b_byte) % scale_count == 0 && a_thread < 2 && b_thread < 4),
          site, FP4CHECK_UNDEFINED("a selector of the scales is out of range"));
  u32 lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  uint4 sums{c0, c1, c2, c3};
#pragma unroll 1
  for (u32 i = 0; i < 4; ++i) {
    const u32 quad = lane / 4;
    const u32 column = lane % 4 * 2 + i % 2;
    const Strip a = gather(i < 2 ? a0 : a1, i < 2 ? a2 : a3, quad);
    const Strip b = gather(b0, b1, column);
    const u32 left =
        __shfl_sync(kWarp, a_scales, static_cast<int>(4 * quad + 2 * a_thread + i / 2)) >> 8 * a_byte;
    const u32 right = __shfl_sync(kWarp, b_scales, static_cast<int>(4 * column + b_thread)) >> 8 * b_byte;
    const u32 d =
        scale_count > 1
            ? add_fp4_blocks(a, b, scale_type, static_cast<int>(scale_count), left, right, sums.x)
            : add_products(a, in_bytes(a_type), b, in_bytes(b_type), scale_count == 1 ? left : kUnitScale,
                           scale_count == 1 ? right : kUnitScale, sums.x);
    sums = {sums.y, sums.z, sums.w, d};
  }
  return sums;
}

}  // namespace fp4check::emulator
