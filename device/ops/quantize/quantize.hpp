// Quantize. A thread takes one block in each of a few rows.
#pragma once

#include "device/ops/groups/group_plan.hpp"
#include "device/ops/quantize/block_loads.hpp"
#include "device/steps/scaling.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

// A source makes a thread's blocks from x, and says how they are quantized. This one takes them as they are.
template <class Steps>
struct PlainSource {
  using Built = Steps;
  static constexpr TileShape kTile = Steps::kBlockTile;

  [[nodiscard]] static bool is_aligned() { return true; }
  template <class Variant, int kShift, int kRows>
  FP4CHECK_STEP void make(const ConstMatrix& x, const ThreadPlace& place,
                          Block<Variant::kType, kShift> (&blocks)[kRows]) const {
    load_blocks<Steps, Variant, kShift>(x, place, blocks);
  }

  template <FloatType kType, class Format>
  static FP4CHECK_STEP auto quantizer(const Nvfp4Matrix& out, const ThreadPlace& place,
                                      const Format& format) {
    const float global = global_of<Steps>(amax_at<Steps>(out.amax, place.band.amax_index, format), format);
    return [global, &format](const Block<kType, Format::kShift>& block, int /*turn*/) {
      return quantize_block<Steps, kType>(block, global, format);
    };
  }
};

template <class Steps, class Variant, class Format, class Source>
struct QuantizeTile {
  static constexpr int kShift = Format::kShift;
  static constexpr int kRows = for_blocks_of(Source::kTile, kShift).rows_per_thread;

  TileGrid grid;
  ConstMatrix x;
  Nvfp4Matrix out;
  ScaleView<std::uint8_t> scales;
  Format format;
  std::int64_t padded_blocks;
  Source source;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const ThreadPlace place = grid.place(tile, thread);
    const Band& band = place.band;
    if (band.scale_rows == 0) return;
    Block<Variant::kType, kShift> blocks[kRows];
    source.template make<Variant, kShift>(x, place, blocks);
    const auto quantize_turn = source.template quantizer<Variant::kType>(out, place, format);
    const auto data_of = place.data<Steps>(out, nibbles<Format>(place.col * (1 << kShift)));
    const auto scale_of = place.scales<Steps>(scales, place.col);
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRows; ++turn) {
      const int row = place.row + turn;
      std::uint32_t scale = Steps::padding_scale();
      if (Steps::holds_data(row, band, place.col, x.cols >> kShift)) {
        const QuantizedBlock<Format> block = quantize_turn(blocks[turn], turn);
        store<Variant::kAligned ? alignof(decltype(block.data)) : 1>(data_of[turn], block.data);
        scale = block.scale;
      }
      if (Steps::holds_scale(row, band, place.col, padded_blocks)) {
        *scale_of[turn] = static_cast<std::uint8_t>(scale);
      }
    }
  }
};

template <class Steps, class Launcher, class Format, class Source>
Status launch_quantize_tiles(const ConstMatrix& x, const Nvfp4Matrix& out, const Format& format,
                             const Grouping& grouping, Stream stream, const Source& source) {
  const Launcher launcher{stream};
  const std::int64_t blocks = x.cols >> Format::kShift;
  const std::int64_t padded = padded_blocks(out.scales.layout, blocks);
  TileGrid grid =
      make_grid(for_blocks_of(Source::kTile, Format::kShift), x.rows, layout_rows(out.scales.layout), padded);
  if (const Status status = group_grid<Steps>(grouping, out, launcher, grid); !status.ok()) return status;
  return dispatch<typename Source::Built>(
      x.type, source.is_aligned() && has_aligned_rows(x) && has_aligned_blocks(out),
      [&]<class Variant>(Variant) {
        const QuantizeTile<Steps, Variant, Format, Source> body{
            grid, x, out, view_of(out.scales, blocks), format, padded, source};
        return launcher.for_each_thread(grid.tiles(), body);
      });
}

template <class Steps, class Launcher, class Source = PlainSource<Steps>>
Status run_quantize(const ConstMatrix& x, const Nvfp4Matrix& out, const Grouping& grouping, Stream stream,
                    const Source& source = {}) {
  const Status status =
      first_error({check_pair(x, out, grouping.groups != nullptr),
                   require(!out.amax_per_row, "only recipe_quantize() takes an amax for each row")});
  if (!status.ok()) return status;
  return with_format<Steps>(out, [&](const auto& format) {
    return launch_quantize_tiles<Steps, Launcher>(x, out, format, grouping, stream, source);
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
