// FP64 building blocks that lose nothing.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "fp4check/reference/internal/minifloat.hpp"

namespace fp4check::reference {

inline constexpr float kCanonicalNan = std::bit_cast<float>(kF32Nan);

// CPUs differ in the sign and payload of the NaNs they make.
inline float canonical(float value) { return std::isnan(value) ? kCanonicalNan : value; }

inline double power_of_two(std::int64_t exponent) { return std::bit_cast<double>((exponent + 1023) << 52); }

// floor(log2(|value|)); -1023 for zero.
inline int exponent_of(double value) {
  return static_cast<int>((std::bit_cast<std::uint64_t>(value) >> 52) & 0x7FF) - 1023;
}

// The exponent of the lowest set bit of a finite value other than zero.
inline int lowest_bit_of(double value) {
  return exponent_of(value) - 52 + std::countr_zero(std::bit_cast<std::uint64_t>(value) | (1ULL << 52));
}

struct SumAndError {
  double sum;
  double error;
};

// Knuth's TwoSum: sum + error is exactly x + y.
inline SumAndError two_sum(double x, double y) {
  const double sum = x + y;
  const double y_part = sum - x;
  return {sum, (x - (sum - y_part)) + (y - y_part)};
}

// x + y, with the last bit set if it is inexact. Rounding that to FP32 equals rounding the true sum.
inline double add_to_odd(double x, double y) {
  const auto [sum, error] = two_sum(x, y);
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  const std::uint64_t toward_zero = (error < 0) == (sum < 0) ? bits : bits - 1;
  return std::fabs(error) > 0 ? std::bit_cast<double>(toward_zero | 1) : sum;
}

}  // namespace fp4check::reference
