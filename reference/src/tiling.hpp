// The tile shapes of the scale layouts.
#pragma once

#include <cstdint>

#include "fp4check/reference/layout.hpp"

namespace fp4check::reference {

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr std::int64_t tile_rows(ScaleLayout layout) {
  switch (layout) {
    case ScaleLayout::tiled_128x4: return 128;
    case ScaleLayout::tiled_8x4: return 8;
    case ScaleLayout::linear: break;
  }
  return 1;
}

constexpr std::int64_t tile_cols(ScaleLayout layout) {
  switch (layout) {
    case ScaleLayout::tiled_128x4:
    case ScaleLayout::tiled_8x4: return 4;
    case ScaleLayout::linear: break;
  }
  return 1;
}

}  // namespace fp4check::reference
