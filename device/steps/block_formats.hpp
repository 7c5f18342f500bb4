// A block format is one record. The golden models have their own, since the two share no arithmetic.
#pragma once

#include <cstdint>

#include "fp4check/device/types.hpp"

namespace fp4check::device {

struct BlockFormat {
  ScaleType id;
  const char* name;  // As the option scale_type spells it.
  int block_length;
  float largest_element;
  bool has_global_scale;
  float largest_scale;
  float smallest_normal_scale;
  std::uint32_t scale_mask;  // The bits of a scale's magnitude, and the code of NaN.
};

inline constexpr BlockFormat kBlockFormats[] = {
    {ScaleType::e4m3, "e4m3", 16, 6, true, 448, 0x1p-6F, 0x7F},
    {ScaleType::ue5m3, "ue5m3", 16, 6, true, 114688, 0x1p-14F, 0xFF}};

// The length of block that the steps are written for.
inline constexpr int kBlockShift = 4;
inline constexpr int kBlockSize = 1 << kBlockShift;

static_assert(
    [] {
      for (const BlockFormat& format : kBlockFormats) {
        if (format.block_length != kBlockSize || format.largest_element != 6 || !format.has_global_scale)
          return false;
      }
      return true;
    }(),
    "a format that is not E2M1 in blocks of 16 under a global scale needs steps of its own");

}  // namespace fp4check::device
