// Writes a staged tile's part of one output, with the padding of its scales.
#pragma once

#include "device/ops/quantize/staged_tile.hpp"

namespace fp4check::device {

// The part of one output that a tile writes.
struct Window {
  Nvfp4Matrix matrix;  // For the columnwise output of a group, that group's own.
  Band lines;
  std::int64_t first_block;

  // How many of a line's blocks, from the tile's first on, lie before `end`. More than the tile has may be
  // cut.
  [[nodiscard]] FP4CHECK_STEP int blocks_before(std::int64_t end) const {
    return static_cast<int>(smaller<std::int64_t>(end - first_block, kStagedRows));
  }
};

// block_at(line, index) quantizes one block.
template <class Steps, class Format, class Walk, class BlockAt>
FP4CHECK_STEP void write_window(const Window& window, const Walk& walk, bool aligned,
                                const BlockAt& block_at) {
  const Nvfp4Matrix& out = window.matrix;
  constexpr int kShift = Format::kShift;
  const ThreadPlace own{window.lines, window.first_block + walk.block, walk.first_line};
  const ScaleView<std::uint8_t> scales = view_of(out.scales, out.cols >> kShift);
  const int blocks = window.blocks_before(out.cols >> kShift);
  const int scale_blocks = window.blocks_before(padded_blocks(scales.layout, out.cols >> kShift));
  std::uint8_t* data = own.data<Steps>(out, nibbles<Format>(own.col * (1 << kShift))).first;
  std::uint8_t* scale = own.scales<Steps>(scales, own.col).first;
  // In every layout, lines 32 apart are evenly spaced. Lines 16 apart are spaced in two ways, by turns.
  std::int64_t scale_step = Steps::scale_offset(scales.layout, scales.pitch, walk.kStep, 0);
  const std::int64_t two_steps = Steps::scale_offset(scales.layout, scales.pitch, 2 * walk.kStep, 0);
  const int data_turns =
      walk.turns_while([&](int line) { return Steps::holds_data(line, window.lines, walk.block, blocks); });
  const int scale_turns = walk.turns_while(
      [&](int line) { return Steps::holds_scale(line, window.lines, walk.block, scale_blocks); });
  FP4CHECK_NO_UNROLL
  for (int turn = 0; turn < scale_turns; ++turn) {
    const int line = walk.line(turn);
    std::uint32_t code = Steps::padding_scale();
    if (turn < data_turns) {
      const QuantizedBlock<Format> block = block_at(line, walk.block);
      if (aligned) {
        store<alignof(decltype(block.data))>(data, block.data);
      } else {
        store<1>(data, block.data);
      }
      code = block.scale;
    }
    *scale = static_cast<std::uint8_t>(code);
    data += Steps::data_offset(walk.kStep, out.row_stride, 0);
    scale += scale_step;
    scale_step = two_steps - scale_step;
  }
}

}  // namespace fp4check::device
