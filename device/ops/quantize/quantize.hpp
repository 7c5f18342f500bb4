// Quantize. A thread takes one block in each of a few rows.
#pragma once

#include "device/ops/groups/group_plan.hpp"
#include "device/ops/quantize/block_loads.hpp"
#include "device/steps/scaling.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

template <class Steps, class Variant>
struct QuantizeTile {
  static constexpr int kRows = Steps::kBlockTile.rows_per_thread;

  TileGrid grid;
  ConstMatrix x;
  Nvfp4Matrix out;
  ScaleView<std::uint8_t> scales;
  ScaleFormat format;
  std::int64_t padded_blocks;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const ThreadPlace place = grid.place(tile, thread);
    const Band& band = place.band;
    if (band.scale_rows == 0) return;
    Block<Variant::kType> blocks[kRows];
    load_blocks<Steps, Variant>(x, place, blocks);
    const float amax = out.amax != nullptr ? out.amax[band.amax_index] : Steps::missing_amax(format);
    const float global = Steps::global_encode(amax, format);
    const auto data_of = place.data<Steps>(out, place.col * kBlockSize);
    const auto scale_of = place.scales<Steps>(scales, place.col);
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRows; ++turn) {
      const int row = place.row + turn;
      std::uint32_t scale = Steps::padding_scale();
      if (Steps::holds_data(row, band, place.col, x.cols >> kBlockShift)) {
        const QuantizedBlock block = quantize_block<Steps, Variant::kType>(blocks[turn], global, format);
        store<Variant::kAligned ? 8 : 1>(data_of[turn], block.data);
        scale = block.scale;
      }
      if (Steps::holds_scale(row, band, place.col, padded_blocks)) {
        *scale_of[turn] = static_cast<std::uint8_t>(scale);
      }
    }
  }
};

template <class Steps, class Launcher>
Status run_quantize(const ConstMatrix& x, const Nvfp4Matrix& out, const Grouping& grouping, Stream stream) {
  Status status =
      first_error({check_pair(x, out, grouping.groups != nullptr),
                   require(!out.amax_per_row, "only recipe_quantize() takes an amax for each row")});
  if (!status.ok()) return status;
  const Launcher launcher{stream};
  const std::int64_t blocks = x.cols / kBlockSize;
  const std::int64_t padded = padded_blocks(out.scales.layout, blocks);
  TileGrid grid = make_grid(Steps::kBlockTile, x.rows, layout_rows(out.scales.layout), padded);
  status = group_grid<Steps>(grouping, out.scales, x.cols, launcher, grid);
  if (!status.ok()) return status;
  const bool aligned = has_aligned_rows(x) && is_aligned(out.data, out.row_stride, 8);
  return dispatch<Steps>(x.type, aligned, [&]<class Variant>(Variant) {
    const QuantizeTile<Steps, Variant> body{grid,           x,     out, view_of(out.scales, blocks),
                                            format_of(out), padded};
    return launcher.for_each_thread(grid.tiles(), body);
  });
}

struct QuantizeOp {
  static constexpr auto kShipped = &quantize;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, const Nvfp4Matrix& out, Stream stream) {
    return run_quantize<Steps, Launcher>(x, out, {}, stream);
  }
};

struct GroupedQuantizeOp {
  static constexpr auto kShipped = &grouped_quantize;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, const Groups& groups, const Nvfp4Matrix& out, Workspace workspace,
                    Stream stream) {
    return run_quantize<Steps, Launcher>(x, out, {&groups, workspace}, stream);
  }
};

}  // namespace fp4check::device
