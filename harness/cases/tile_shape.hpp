// Shapes that are given in a kernel's tiles. A dimension is a number, or "tile", "tile-1", "2tile+1":
// whole tiles, and then steps of the least size that the op and the kernel allow.
#pragma once

#include "op/op.hpp"

namespace fp4check {

struct TileDimension {
  std::int64_t size = 128;  // For a kernel that claims no tile.
  std::int64_t multiple = 1;
};

bool is_tile_shape(std::string_view text);

// `options` tell the length of a block. Throws if `text` is no shape of the op.
std::string resolve_tile_shape(const std::string& text, const Op& op, const Options& options,
                               std::vector<TileDimension> tile = {});

}  // namespace fp4check
