// A block format is one record. Models, generators and checks take every fact about a format from it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "fp4check/reference/formats.hpp"
#include "fp4check/reference/internal/minifloat.hpp"

namespace fp4check::reference {

struct BlockFormat {
  Minifloat element;
  Minifloat scale;
  std::int64_t block_length;  // A power of two, from kShortestBlock to kLongestBlock.
  bool has_global_scale;
  std::string_view caveat;  // What verdicts rest on, if no outside result has confirmed the format.

  [[nodiscard]] float largest_element() const { return decode(element, element.largest_code); }
  [[nodiscard]] float largest_scale() const { return decode(scale, scale.largest_code); }
  [[nodiscard]] constexpr std::int64_t data_bytes(std::int64_t elements) const {
    return elements * element.bits() / 8;
  }
  constexpr bool operator==(const BlockFormat&) const = default;
};

inline constexpr std::int64_t kShortestBlock = 16;
inline constexpr std::int64_t kLongestBlock = 32;

inline constexpr BlockFormat kNvfp4{kE2m1, kE4m3, 16, true};
inline constexpr BlockFormat kNvfp4Ue5m3{kE2m1, kUe5m3, 16, true, "UE5M3 scales [read]"};

// The first is the default.
inline constexpr std::array kBlockFormats{&kNvfp4, &kNvfp4Ue5m3};

// The installed headers know NVFP4 alone, and name its formats by their scales.
const BlockFormat& nvfp4_with(ScaleType type);
// Throws std::invalid_argument for a format that is not NVFP4.
ScaleType nvfp4_scale_type(const BlockFormat& format);

}  // namespace fp4check::reference
