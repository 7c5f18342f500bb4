// `cvt` for packed narrow types. The first operand gives the highest bits of the result.
#include "conversions.hpp"
#include "stop.cuh"

namespace fp4check::emulator {

// The 6-bit types take a byte.
__device__ __forceinline__ int container_bits(Type type) {
  const int bits = layout_of(type).bits();
  return bits == 6 ? 8 : bits;
}

FP4CHECK_EMULATED u32 fp4check_narrow_pair(Type type, u32 relu, u32 a, u32 b) {
  const Clamping clamping{relu != 0, true};
  return narrow_to_nearest(type, a, clamping) << container_bits(type) | narrow_to_nearest(type, b, clamping);
}

// Two of the operands, from the one at `place`.
FP4CHECK_EMULATED u32 fp4check_narrow_pair_stochastically(Type type, u32 relu, u32 satfinite, u32 a, u32 b,
                                                          u32 random, int place) {
  const Clamping clamping{relu != 0, satfinite != 0};
  return narrow_stochastically(type, a, random, place, clamping) << container_bits(type) |
         narrow_stochastically(type, b, random, place + 1, clamping);
}

FP4CHECK_EMULATED u32 fp4check_pair_to_ue8m0(u32 upward, u32 satfinite, u32 a, u32 b) {
  return narrow_to_ue8m0(a, upward != 0, satfinite != 0) << 8 |
         narrow_to_ue8m0(b, upward != 0, satfinite != 0);
}

FP4CHECK_EMULATED u32 fp4check_widen_pair(Type from, Type to, u32 relu, u32 pair) {
  const int bits = from == Type::e2m1 ? 4 : 8;
  const u32 mask = (1U << bits) - 1;
  return widen(from, pair >> bits & mask, to, relu != 0) << 16 | widen(from, pair & mask, to, relu != 0);
}

}  // namespace fp4check::emulator
