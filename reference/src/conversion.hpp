// Conversions of whole runs of elements, for the models' inner loops.
#pragma once

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "fp4check/reference/formats.hpp"
#include "fp4check/reference/internal/minifloat.hpp"

namespace fp4check::reference {

inline float flushed(float value) { return std::fabs(value) < FLT_MIN ? std::copysign(0.0F, value) : value; }

inline std::uint16_t load_u16(const std::uint8_t* bytes, std::int64_t index) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, bytes + 2 * index, sizeof bits);
  return bits;
}

inline void store_u16(std::uint8_t* bytes, std::int64_t index, std::uint32_t bits) {
  const auto low = static_cast<std::uint16_t>(bits);
  std::memcpy(bytes + 2 * index, &low, sizeof low);
}

inline void widen(FloatType type, const std::uint8_t* __restrict bytes, std::int64_t count,
                  float* __restrict values) {
  switch (type) {
    case FloatType::bf16:
      for (std::int64_t i = 0; i < count; ++i) values[i] = decode_bf16(load_u16(bytes, i));
      return;
    case FloatType::f16:
      for (std::int64_t i = 0; i < count; ++i) values[i] = decode(kF16, load_u16(bytes, i));
      return;
    case FloatType::f32: std::memcpy(values, bytes, count * sizeof(float));
  }
}

inline void narrow(FloatType type, const float* __restrict values, std::int64_t count,
                   std::uint8_t* __restrict bytes) {
  switch (type) {
    case FloatType::bf16:
      for (std::int64_t i = 0; i < count; ++i) store_u16(bytes, i, encode(kBf16, values[i]));
      return;
    case FloatType::f16:
      for (std::int64_t i = 0; i < count; ++i) store_u16(bytes, i, encode(kF16, values[i]));
      return;
    case FloatType::f32:
      // CPUs differ in the sign and payload of the NaNs they make.
      for (std::int64_t i = 0; i < count; ++i) {
        const auto bits = std::bit_cast<std::uint32_t>(values[i]);
        const std::uint32_t canonical = (bits & ~kF32Sign) > kF32Infinity ? kF32Nan : bits;
        std::memcpy(bytes + 4 * i, &canonical, sizeof canonical);
      }
  }
}

}  // namespace fp4check::reference
