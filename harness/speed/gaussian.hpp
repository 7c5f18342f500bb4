#pragma once

#include <cstring>
#include <vector>

#include "fp4check/reference/formats.hpp"
#include "util/random.hpp"

namespace fp4check::speed {

// The bytes of `count` bell-shaped BF16 values.
inline std::vector<std::uint8_t> gaussian_bf16(std::int64_t count, std::uint64_t seed) {
  std::vector<std::uint8_t> bytes(2 * count);
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<float>(Random(seed).fork(static_cast<std::uint64_t>(i)).normal());
    const auto bits = static_cast<std::uint16_t>(reference::encode_float(reference::FloatType::bf16, value));
    std::memcpy(&bytes[2 * i], &bits, sizeof bits);
  }
  return bytes;
}

}  // namespace fp4check::speed
