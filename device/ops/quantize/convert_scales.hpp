// Scale swizzle. Four consecutive scales of a row are adjacent in every layout, so a thread moves such quads.
#pragma once

#include "device/ops/common/dispatch.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

template <class Steps>
struct ConvertScalesTile {
  static constexpr int kRows = Steps::kQuadTile.rows_per_thread;

  TileGrid grid;
  ScaleView<const std::uint8_t> from;
  ScaleView<std::uint8_t> to;
  std::int64_t blocks;
  std::int64_t padded_blocks;
  bool aligned;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const ThreadPlace place = grid.place(tile, thread);
    const std::int64_t block = 4 * place.col;
    const auto sources = place.scales<Steps>(from, block);
    const auto targets = place.scales<Steps>(to, block);
    std::uint32_t quads[kRows];
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRows; ++turn) {
      quads[turn] = Steps::padding_scale() * 0x01010101;
      if (!Steps::loads_data(place.row + turn, place.band, block, blocks)) continue;
      const std::uint8_t* source = sources[turn];
      if (aligned && block + 4 <= blocks) {
        quads[turn] = load<std::uint32_t>(source);
        continue;
      }
      for (int i = 0; i < 4 && block + i < blocks; ++i) {
        quads[turn] = (quads[turn] & ~(0xFFU << 8 * i)) | std::uint32_t{source[i]} << 8 * i;
      }
    }
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRows; ++turn) {
      if (!Steps::holds_scale(place.row + turn, place.band, block, padded_blocks)) continue;
      std::uint8_t* target = targets[turn];
      if (aligned && block + 4 <= padded_blocks) {
        store<4>(target, quads[turn]);
        continue;
      }
      for (int i = 0; i < 4 && block + i < padded_blocks; ++i) {
        target[i] = static_cast<std::uint8_t>(quads[turn] >> 8 * i);
      }
    }
  }
};

template <class Steps, class Launcher>
Status run_convert_scales(const ConstScales& from, const Scales& to, std::int64_t rows, std::int64_t blocks,
                          Stream stream) {
  Status status = check_shape(rows, blocks * kBlockSize);
  if (status.ok()) status = first_error({check(from, rows, blocks), check(to, rows, blocks)});
  if (!status.ok()) return status;
  const auto source = view_of(from, blocks);
  const auto target = view_of(to, blocks);
  const TileGrid grid = make_grid(Steps::kQuadTile, rows, layout_rows(to.layout), ceil_div(blocks, 4));
  const bool aligned = is_aligned(source.data, source.pitch, 4) && is_aligned(target.data, target.pitch, 4);
  return Launcher{stream}.for_each_thread(
      grid.tiles(),
      ConvertScalesTile<Steps>{grid, source, target, blocks, padded_blocks(to.layout, blocks), aligned});
}

struct ConvertScalesOp {
  static constexpr auto kShipped = &convert_scales;

  template <class Steps, class Launcher>
  static Status run(const ConstScales& from, const Scales& to, std::int64_t rows, std::int64_t blocks,
                    Stream stream) {
    return run_convert_scales<Steps, Launcher>(from, to, rows, blocks, stream);
  }
};

}  // namespace fp4check::device
