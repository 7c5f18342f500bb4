// How one Blackwell MMA adds a row of A times a column of B to an FP32 sum, in integers. Values are passed as
// their bits.
#pragma once

#include "number_types.hpp"

namespace fp4check::emulator {

// Every MMA takes 32 bytes along K.
struct Strip {
  u32 words[8];
};

// Terms are aligned to the largest exponent among them and cut toward zero, and so is their sum.
class AlignedSum {
 public:
  FP4CHECK_PORTABLE AlignedSum(u32 c, int kept_bits, int least_exponent)
      : c_(number_of(Type::f32, c)), kept_bits_(kept_bits), exponent_(least_exponent) {
    if (c_.significand != 0) make_room(c_.exponent);
    if (c_.is_nan) add_nan();
    if (c_.is_infinite) add_infinity(c_.is_negative);
  }

  // For every term that is not zero, before any is added.
  FP4CHECK_PORTABLE void make_room(int exponent) { exponent_ = larger(exponent_, exponent); }
  FP4CHECK_PORTABLE void add(bool is_negative, u64 magnitude, int unit) {
    if (magnitude == 0) return;
    const auto kept = static_cast<i64>(shifted(magnitude, unit - exponent_ + kept_bits_));
    total_ += is_negative ? -kept : kept;
  }
  FP4CHECK_PORTABLE void add_infinity(bool is_negative) { infinities_ |= is_negative ? kMinus : kPlus; }
  FP4CHECK_PORTABLE void add_nan() { infinities_ = kPlus | kMinus; }

  FP4CHECK_PORTABLE u32 finish() {
    constexpr u32 kInfinity = 0x7F800000;
    constexpr u32 kSign = 0x80000000;
    if (infinities_ == (kPlus | kMinus)) return ~kSign;
    if (infinities_ != 0) return kInfinity | (infinities_ == kMinus ? kSign : 0);
    add(c_.is_negative, c_.significand, c_.unit());
    const u64 code =
        code_toward_zero(layout_of(Type::f32), total_ < 0 ? -total_ : total_, exponent_ - kept_bits_);
    if (code == 0) return 0;
    return (code < kInfinity ? static_cast<u32>(code) : kInfinity) | (total_ < 0 ? kSign : 0);
  }

 private:
  static constexpr u32 kPlus = 1;
  static constexpr u32 kMinus = 2;

  Number c_;
  int kept_bits_;
  int exponent_;
  i64 total_ = 0;
  u32 infinities_ = 0;
};

// The sum of the products of the low four E2M1 codes of `a` and `b`, in quarters.
FP4CHECK_PORTABLE int four_products(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  const auto halves = [](u32 codes) {
    return static_cast<int>(__byte_perm(__byte_perm(0x03020100, 0x0C080604, codes & 0x7777),
                                        __byte_perm(0xFDFEFF00, 0xF4F8FAFC, codes & 0x7777),
                                        0x3210 | (codes & 0x8888) >> 1));
  };
  return __dp4a(halves(a), halves(b), 0);
#else
  const auto halves = [](u32 code) {
    return static_cast<int>(0xC8643210 >> (code & 7) * 4 & 0xF) * ((code & 8) != 0 ? -1 : 1);
  };
  int sum = 0;
  for (int bit = 0; bit < 16; bit += 4) sum += halves(a >> bit) * halves(b >> bit);
  return sum;
#endif
}

// kind::mxf4 and kind::mxf4nvf4. Each word of scales has `scale_count` of them, 2 or 4, from its low byte up.
FP4CHECK_PORTABLE u32 add_fp4_blocks(const Strip& a, const Strip& b, Type scale_type, int scale_count,
                                     u32 a_scales, u32 b_scales, u32 c) {
  const auto non_zero = [](u32 codes) { return (codes | codes >> 1 | codes >> 2) & 0x11111111; };
  AlignedSum sum(c, 35, -139);
  int terms[4] = {};
  int units[4] = {};
  for (int group = 0; group < 4; ++group) {
    const int byte = scale_count == 4 ? group : group / 2;
    const Number left = number_of(scale_type, a_scales >> 8 * byte);
    const Number right = number_of(scale_type, b_scales >> 8 * byte);
    if (left.is_nan || right.is_nan) sum.add_nan();
    u32 any_product = 0;
    for (int word = 2 * group; word < 2 * group + 2; ++word) {
      terms[group] += four_products(a.words[word], b.words[word]) +
                      four_products(a.words[word] >> 16, b.words[word] >> 16);
      any_product |= non_zero(a.words[word]) & non_zero(b.words[word]);
    }
    const auto scale = static_cast<int>(left.significand * right.significand);
    terms[group] *= scale;
    units[group] = left.unit() + right.unit() - 2;
    // A group whose products cancel still takes part in the alignment.
    if (any_product != 0 && scale != 0) sum.make_room(left.exponent + right.exponent);
  }
  for (int group = 0; group < 4; ++group)
    sum.add(terms[group] < 0, terms[group] < 0 ? -terms[group] : terms[group], units[group]);
  return sum.finish();
}

// Where a strip's elements lie. Each 16 bytes hold 16 of them, or 8 of a 16-bit type.
struct Packing {
  Type type;
  int stride;  // In bits.
  int first_bit = 0;

  [[nodiscard]] FP4CHECK_PORTABLE int count() const { return stride == 16 ? 16 : 32; }
  [[nodiscard]] FP4CHECK_PORTABLE Number element(const Strip& strip, int k) const {
    const int in_half = count() / 2;
    const int bit = k / in_half * 128 + k % in_half * stride + first_bit;
    const u64 pair = strip.words[bit / 32] | u64{strip.words[(bit / 32 + 1) % 8]} << 32;
    return number_of(type, static_cast<u32>(pair >> bit % 32));
  }
};

constexpr u32 kUnitScale = 127;

// kind::mxf8f6f4, with a UE8M0 scale for each strip. With kUnitScale, kind::f8f6f4 and kind::f16.
FP4CHECK_PORTABLE u32 add_products(const Strip& a, Packing a_packing, const Strip& b, Packing b_packing,
                                   u32 a_scale, u32 b_scale, u32 c) {
  AlignedSum sum(c, 25, -133);
  const Number left = number_of(Type::ue8m0, a_scale);
  const Number right = number_of(Type::ue8m0, b_scale);
  if (left.is_nan || right.is_nan) sum.add_nan();
  const int scaling = left.exponent + right.exponent;
  for (int k = 0; k < a_packing.count(); ++k) {
    const Number x = a_packing.element(a, k);
    const Number y = b_packing.element(b, k);
    const bool is_zero = x.significand == 0 || y.significand == 0;
    const bool is_infinite = x.is_infinite || y.is_infinite;
    if (x.is_nan || y.is_nan || (is_infinite && is_zero)) sum.add_nan();
    if (is_infinite) sum.add_infinity(x.is_negative != y.is_negative);
    if (!is_zero) sum.make_room(x.exponent + y.exponent + scaling);
  }
  for (int k = 0; k < a_packing.count(); ++k) {
    const Number x = a_packing.element(a, k);
    const Number y = b_packing.element(b, k);
    sum.add(x.is_negative != y.is_negative, u64{x.significand} * y.significand,
            x.unit() + y.unit() + scaling);
  }
  return sum.finish();
}

}  // namespace fp4check::emulator
