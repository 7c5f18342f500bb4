// What `cvt` gives for the types and the rounding that Hopper lacks. Values are passed as their bits.
#pragma once

#include "number_types.hpp"

namespace fp4check::emulator {

struct Clamping {
  bool relu = false;
  bool satfinite = true;
};

// Adds `addend` to the first `bits` bits that `type` cuts off, and keeps the carry.
FP4CHECK_PORTABLE u32 narrow_by_carry(Type type, u32 f32, u64 addend, int bits, Clamping clamping) {
  const Layout layout = layout_of(type);
  const Number x = number_of(Type::f32, f32);
  if (x.is_nan) return layout.sign() - 1;  // In a type without NaN, that is the largest value.
  if (x.is_negative && clamping.relu) return 0;
  const u64 code = (code_toward_zero(layout, x.significand, x.unit(), bits) + addend) >> bits;
  const u32 most = layout.largest + (clamping.satfinite ? 0 : 1);
  return (code < most ? static_cast<u32>(code) : most) | (x.is_negative ? layout.sign() : 0);
}

// cvt.rn
FP4CHECK_PORTABLE u32 narrow_to_nearest(Type type, u32 f32, Clamping clamping) {
  constexpr int kBits = 32;  // These hold all of an FP32 significand that is anywhere near a tie.
  const Number x = number_of(Type::f32, f32);
  const u64 is_odd = code_toward_zero(layout_of(type), x.significand, x.unit()) & 1;
  return narrow_by_carry(type, f32, (u64{1} << (kBits - 1)) - 1 + is_odd, kBits, clamping);
}

FP4CHECK_PORTABLE u32 reversed_half(u32 half) {
  u32 reversed = 0;
  for (int bit = 0; bit < 16; ++bit) reversed |= (half >> bit & 1) << (15 - bit);
  return reversed;
}

// cvt.rs, for the operand at `place`, where the first is 0.
FP4CHECK_PORTABLE u32 narrow_stochastically(Type type, u32 f32, u32 random, int place, Clamping clamping) {
  const Layout layout = layout_of(type);
  if (layout.bits() == 16) {
    const int bits = 23 - layout.fraction_bits;
    return narrow_by_carry(type, f32, random >> (place == 0 ? 16 : 0) & ((1U << bits) - 1), bits, clamping);
  }
  // Two operands share 16 bits, which the first of them reads backwards. That was measured on a B200
  // for E2M1, E4M3 and E5M2, and is assumed for the 6-bit types.
  const u32 bytes = random >> (place < 2 ? 8 : 0);
  const u32 shared =
      type == Type::e2m1 ? (bytes >> 8 & 0xFF00) | (bytes & 0xFF) : random >> (place < 2 ? 16 : 0) & 0xFFFF;
  return narrow_by_carry(type, f32, place % 2 == 0 ? reversed_half(shared) : shared, 16, clamping);
}

// cvt.rz and cvt.rp to UE8M0, which ignore the sign.
FP4CHECK_PORTABLE u32 narrow_to_ue8m0(u32 f32, bool upward, bool satfinite) {
  const u32 magnitude = f32 & 0x7FFFFFFF;
  if (magnitude > 0x7F800000) return 0xFF;
  constexpr u32 kLeast = 0x00400000;  // 2^-127
  const bool rises = upward && magnitude > kLeast && (magnitude & 0x7FFFFF) != 0;
  const u32 code = (magnitude >> 23) + (rises ? 1 : 0);
  return satfinite && code == 0xFF ? 0xFE : code;
}

// To F16 or BF16, which holds every value of `from`.
FP4CHECK_PORTABLE u32 widen(Type from, u32 code, Type to, bool relu) {
  const Layout layout = layout_of(to);
  const Number x = number_of(from, code);
  if (x.is_nan) return layout.sign() - 1;
  if (x.is_negative && relu) return 0;
  const u64 magnitude =
      x.is_infinite ? layout.largest + 1 : code_toward_zero(layout, x.significand, x.unit());
  return static_cast<u32>(magnitude) | (x.is_negative ? layout.sign() : 0);
}

}  // namespace fp4check::emulator
