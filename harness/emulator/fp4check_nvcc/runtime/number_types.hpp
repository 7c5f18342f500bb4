// The floating-point types of PTX, and the parts of their codes.
#pragma once

#include "portable.hpp"

namespace fp4check::emulator {

// In the order of TYPES in families/types.py.
enum class Type : u32 { e2m1, e2m3, e3m2, e4m3, e5m2, f16, bf16, f32, ue4m3, ue8m0 };

struct Layout {
  int exponent_bits;
  int fraction_bits;
  u32 largest;  // The code of the largest finite value. Above it come infinity, if there is one, and NaN.
  bool has_infinity = false;

  [[nodiscard]] FP4CHECK_PORTABLE int bits() const { return 1 + exponent_bits + fraction_bits; }
  [[nodiscard]] FP4CHECK_PORTABLE u32 sign() const { return 1U << (bits() - 1); }
  [[nodiscard]] FP4CHECK_PORTABLE int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
};

FP4CHECK_PORTABLE Layout layout_of(Type type) {
  switch (type) {
    case Type::e2m1: return {2, 1, 0x7};
    case Type::e2m3: return {2, 3, 0x1F};
    case Type::e3m2: return {3, 2, 0x1F};
    case Type::e4m3:
    case Type::ue4m3: return {4, 3, 0x7E};
    case Type::e5m2: return {5, 2, 0x7B, true};
    case Type::f16: return {5, 10, 0x7BFF, true};
    case Type::bf16: return {8, 7, 0x7F7F, true};
    case Type::ue8m0: return {8, 0, 0xFE};
    case Type::f32: break;
  }
  return {8, 23, 0x7F7FFFFF, true};
}

// A finite value is significand * 2^(exponent - fraction_bits). A subnormal keeps its type's least exponent.
struct Number {
  u32 significand;
  int exponent;
  int fraction_bits;
  bool is_negative;
  bool is_infinite;
  bool is_nan;

  [[nodiscard]] FP4CHECK_PORTABLE int unit() const { return exponent - fraction_bits; }
};

FP4CHECK_PORTABLE Number number_of(Type type, u32 code) {
  if (type == Type::ue8m0)
    return {1, static_cast<int>(code & 0xFF) - 127, 0, false, false, (code & 0xFF) == 0xFF};
  const Layout layout = layout_of(type);
  const u32 magnitude = code & (layout.sign() - 1);
  const int above_least = larger(static_cast<int>(magnitude >> layout.fraction_bits) - 1, 0);
  const bool is_infinite = layout.has_infinity && magnitude == layout.largest + 1;
  return {magnitude - (static_cast<u32>(above_least) << layout.fraction_bits),
          layout.least_exponent() + above_least,
          layout.fraction_bits,
          type != Type::ue4m3 && (code & layout.sign()) != 0,
          is_infinite,
          magnitude > layout.largest && !is_infinite};
}

// The code of significand * 2^unit, cut toward zero, with `extra_bits` of what was cut off below it. It goes
// on past the type's largest code.
FP4CHECK_PORTABLE u64 code_toward_zero(Layout layout, u64 significand, int unit, int extra_bits = 0) {
  if (significand == 0) return 0;
  const int exponent = larger(top_bit(significand) + unit, layout.least_exponent());
  const int kept = layout.fraction_bits + extra_bits;
  return (static_cast<u64>(exponent - layout.least_exponent()) << kept) +
         shifted(significand, unit - exponent + kept);
}

}  // namespace fp4check::emulator
