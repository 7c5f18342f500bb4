#include "reference/slow/formats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace fp4check::slow {

using reference::FloatType;

Format::Format(const Definition& definition) : definition_(definition) {
  // Count up from zero. Subnormals and the first binade share a step, and each later binade doubles it.
  const std::uint32_t codes_per_binade = 1U << definition.fraction_bits;
  double step = std::ldexp(1.0, 1 - definition.bias - definition.fraction_bits);
  double magnitude = 0;
  for (std::uint32_t code = 0; code <= definition.largest_finite_code + 1; ++code) {
    magnitudes_.push_back(magnitude);
    if (code > codes_per_binade && code % codes_per_binade == 0) step *= 2;
    magnitude += step;
  }
}

std::uint32_t Format::nearest_code(double magnitude) const {
  const auto first_larger = std::upper_bound(magnitudes_.begin(), magnitudes_.end(), magnitude);
  const auto above = static_cast<std::uint32_t>(first_larger - magnitudes_.begin());
  const std::uint32_t below = above - 1;
  if (first_larger == magnitudes_.end()) return below;
  const double midpoint = (magnitudes_[below] + magnitudes_[above]) / 2;
  if (magnitude == midpoint) return below % 2 == 0 ? below : above;
  return magnitude < midpoint ? below : above;
}

std::uint32_t Format::encode(float value) const {
  if (std::isnan(value)) return definition_.code_for_nan;
  std::uint32_t code = nearest_code(std::fabs(value));
  if (!definition_.has_infinity) code = std::min(code, definition_.largest_finite_code);
  return std::signbit(value) ? code + definition_.sign_bit : code;
}

float Format::decode(std::uint32_t code) const {
  if ((code & definition_.sign_bit) != 0) return -decode(code - definition_.sign_bit);
  if (code <= definition_.largest_finite_code) return static_cast<float>(magnitudes_[code]);
  if (definition_.has_infinity && code == definition_.largest_finite_code + 1) {
    return std::numeric_limits<float>::infinity();
  }
  return std::numeric_limits<float>::quiet_NaN();
}

std::vector<float> Format::midpoints() const {
  std::vector<float> result;
  for (std::size_t code = 1; code < magnitudes_.size(); ++code) {
    result.push_back(static_cast<float>((magnitudes_[code - 1] + magnitudes_[code]) / 2));
  }
  return result;
}

const Format& e2m1() {
  static const Format format(
      {.fraction_bits = 1, .bias = 1, .largest_finite_code = 7, .sign_bit = 8, .code_for_nan = 7});
  return format;
}

const Format& e4m3() {
  static const Format format(
      {.fraction_bits = 3, .bias = 7, .largest_finite_code = 0x7E, .sign_bit = 0x80, .code_for_nan = 0x7F});
  return format;
}

const Format& ue5m3() {
  static const Format format(
      {.fraction_bits = 3, .bias = 15, .largest_finite_code = 0xFE, .code_for_nan = 0xFF});
  return format;
}

const Format& bf16() {
  static const Format format({.fraction_bits = 7,
                              .bias = 127,
                              .largest_finite_code = 0x7F7F,
                              .sign_bit = 0x8000,
                              .code_for_nan = 0x7FFF,
                              .has_infinity = true});
  return format;
}

const Format& f16() {
  static const Format format({.fraction_bits = 10,
                              .bias = 15,
                              .largest_finite_code = 0x7BFF,
                              .sign_bit = 0x8000,
                              .code_for_nan = 0x7FFF,
                              .has_infinity = true});
  return format;
}

const Format& scale_format(reference::ScaleType type) {
  switch (type) {
    case reference::ScaleType::e4m3: return e4m3();
    case reference::ScaleType::ue5m3: return ue5m3();
  }
  throw std::invalid_argument("the slow model lacks this scale type");
}

std::vector<std::uint8_t> to_bytes(FloatType type, const std::vector<float>& values) {
  const int width = type == FloatType::f32 ? 4 : 2;
  std::vector<std::uint8_t> bytes;
  for (const float value : values) {
    std::uint32_t bits = std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<std::uint32_t>(value);
    if (type == FloatType::bf16) bits = bf16().encode(value);
    if (type == FloatType::f16) bits = f16().encode(value);
    for (int byte = 0; byte < width; ++byte) bytes.push_back(static_cast<std::uint8_t>(bits >> (8 * byte)));
  }
  return bytes;
}

std::vector<float> from_bytes(FloatType type, const std::vector<std::uint8_t>& bytes) {
  const int width = type == FloatType::f32 ? 4 : 2;
  std::vector<float> values;
  for (std::size_t start = 0; start < bytes.size(); start += width) {
    std::uint32_t bits = 0;
    for (int byte = 0; byte < width; ++byte) bits += std::uint32_t{bytes.at(start + byte)} << (8 * byte);
    if (type == FloatType::bf16) values.push_back(bf16().decode(bits));
    if (type == FloatType::f16) values.push_back(f16().decode(bits));
    if (type == FloatType::f32) values.push_back(std::bit_cast<float>(bits));
  }
  return values;
}

}  // namespace fp4check::slow
