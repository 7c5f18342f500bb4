// The generator and the two stochastic rules, inline so that loops over them vectorise.
#pragma once

#include <cmath>

#include "fp4check/reference/internal/minifloat.hpp"
#include "fp4check/reference/stochastic.hpp"

namespace fp4check::reference::stochastic {

inline PhiloxWords philox(PhiloxWords c, std::uint64_t key) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * c[2];
    c = {static_cast<std::uint32_t>(second >> 32) ^ c[1] ^ key0, static_cast<std::uint32_t>(second),
         static_cast<std::uint32_t>(first >> 32) ^ c[3] ^ key1, static_cast<std::uint32_t>(first)};
  }
  return c;
}

// The distance to the next E2M1 value.
inline float gap_at(float magnitude) { return magnitude < 2 ? 0.5F : magnitude < 4 ? 1.0F : 2.0F; }

// NaN counts as too large.
inline float saturated_magnitude(float value) {
  return std::fabs(value) < kLargestE2m1 ? std::fabs(value) : kLargestE2m1;
}

inline float rounded_down(float magnitude) {
  return static_cast<float>(static_cast<std::int32_t>(magnitude / gap_at(magnitude))) * gap_at(magnitude);
}

inline float fraction_of_gap(float magnitude) {
  return (magnitude - rounded_down(magnitude)) / gap_at(magnitude);
}

inline std::uint32_t code_with_sign_of(float value, float magnitude) {
  return encode(kE2m1, std::isnan(value) ? value : std::copysign(magnitude, value));
}

// The product is exact, so this is TransformerEngine's fma.
inline std::uint32_t round_as_te(float value, std::uint32_t byte) {
  const float magnitude = saturated_magnitude(value);
  const float u = static_cast<float>(static_cast<std::int32_t>(byte)) / 256;
  return code_with_sign_of(value, rounded_down(u * gap_at(magnitude) + magnitude));
}

inline std::uint32_t round_as_cvt_rs(float value, std::uint32_t bits) {
  const float magnitude = saturated_magnitude(value);
  const bool rises = static_cast<std::int32_t>(65536 * fraction_of_gap(magnitude)) + bits >= 65536;
  return code_with_sign_of(value, rounded_down(magnitude) + (rises ? gap_at(magnitude) : 0));
}

inline std::uint32_t reversed_16(std::uint32_t bits) {
  bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
  bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
  bits = (bits & 0x0F0F) << 4 | (bits >> 4 & 0x0F0F);
  return (bits & 0xFF) << 8 | bits >> 8;
}

// cvt.rs puts its first operand in the highest nibble, so elements 0 to 3 are its operands 4 to 1.
inline std::uint32_t bits_for(Stochastic rule, std::uint32_t word, int position) {
  const auto byte = [&](int index) { return word >> (8 * index) & 0xFF; };
  if (rule == Stochastic::te) return byte(position);
  const std::uint32_t half = position < 2 ? byte(2) * 256 + byte(0) : byte(3) * 256 + byte(1);
  return position % 2 == 0 ? half : reversed_16(half);
}

}  // namespace fp4check::reference::stochastic
