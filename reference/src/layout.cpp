#include "fp4check/reference/layout.hpp"

#include "execution.hpp"
#include "fp4check/reference/internal/large_bytes.hpp"
#include "tiling.hpp"
#include "validation.hpp"

namespace fp4check::reference {

std::int64_t ScaleGrid::padded_rows() const { return round_up(rows, tile_rows(layout)); }

std::int64_t ScaleGrid::padded_cols() const { return round_up(cols, tile_cols(layout)); }

std::int64_t ScaleGrid::offset(std::int64_t row, std::int64_t col) const {
  const std::int64_t tiles_across = (cols + 3) / 4;
  switch (layout) {
    case ScaleLayout::tiled_128x4:
      return 512 * (row / 128 * tiles_across + col / 4) + 16 * (row % 32) + 4 * (row % 128 / 32) + col % 4;
    case ScaleLayout::tiled_8x4: return 32 * (row / 8 * tiles_across + col / 4) + 4 * (row % 8) + col % 4;
    case ScaleLayout::linear: break;
  }
  return row * cols + col;
}

std::vector<std::uint8_t> convert_scales(const ScaleGrid& from, std::span<const std::uint8_t> scales,
                                         ScaleLayout to) {
  require_shape(from.rows, from.cols);
  require_bytes("scales", scales, from.bytes());
  const ScaleGrid target{to, from.rows, from.cols};
  std::vector<std::uint8_t> converted = zero_bytes(target.bytes());
  parallel_for(from.rows, from.cols, [&](std::int64_t row) {
    for (std::int64_t col = 0; col < from.cols; ++col) {
      converted[target.offset(row, col)] = scales[from.offset(row, col)];
    }
  });
  return converted;
}

}  // namespace fp4check::reference
