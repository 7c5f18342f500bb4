// Packs the operands as steps/packed_operands.hpp describes. Layouts, strides, scale types and ragged edges
// all end here, so the kernels that multiply have none to deal with.
#pragma once

#include "device/ops/gemm/gemm_tiling.hpp"

namespace fp4check::device {

struct Operand {
  const std::uint8_t* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_bytes;
  ScaleView<const std::uint8_t> scales;
  ScaleFormat format;
};

inline Operand operand_of(const ConstNvfp4Matrix& matrix) {
  return {matrix.data,
          matrix.rows,
          matrix.cols,
          matrix.row_stride,
          view_of(matrix.scales, matrix.cols / kBlockSize),
          format_of(matrix.scale_type)};
}

inline Operand operand_of(const ConstMatrix& matrix) {
  return {static_cast<const std::uint8_t*>(matrix.data), matrix.rows, matrix.cols, 2 * matrix.row_stride};
}

// The matrix that a packed slice comes from, and the block at which the slice starts in it.
struct SliceSource {
  Operand matrix;
  std::int64_t first_block;
};

template <class Steps>
FP4CHECK_STEP SliceSource source_of_slice(const Operand& whole, const GemmTiling& tiling, int slice) {
  if (tiling.axis != GroupAxis::k) return {whole, std::int64_t{slice} * kSliceBlocks};
  const int group = Steps::group_of_band(tiling.starts, tiling.groups, slice / kPaddedSlices);
  const GroupStart start = tiling.starts[group];
  const ScaleLayout layout = whole.scales.layout;
  const std::int64_t blocks_before = layout == ScaleLayout::linear ? start.row / kBlockSize : start.scale_row;
  Operand own = whole;
  own.cols = start.rows;
  own.row_bytes = own.cols / 2;
  own.data += whole.rows * (start.row / 2);
  own.scales.data += Steps::padded_rows(whole.rows, layout) * blocks_before;
  own.scales.pitch = padded_blocks(layout, own.cols / kBlockSize);
  return {own, (slice - start.band * kPaddedSlices) * kSliceBlocks};
}

// A thread makes its piece of one panel, in kPaddedSlices slices.
template <class Steps>
struct PackWeightsTile {
  static constexpr int kRows = kTileThreads / kPanelThreads * kPanelRows;

  GemmTiling tiling;
  Operand b;
  bool aligned;
  std::uint8_t* packed;

  [[nodiscard]] FP4CHECK_STEP std::uint32_t tiles_across() const { return tiling.slices / kPaddedSlices; }
  [[nodiscard]] FP4CHECK_STEP std::uint32_t tiles_down() const {
    return static_cast<std::uint32_t>(tiling.weight_tiles()) * (kWeightTileRows / kRows);
  }

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const int first_slice = static_cast<int>(tile % tiles_across()) * kPaddedSlices;
    const int group = static_cast<int>(tile / tiles_across() / tiles_down());
    const int first_row = static_cast<int>(tile / tiles_across() % tiles_down()) * kRows + thread / 4 * 2;
    const auto [matrix, first_block] = source_of_slice<Steps>(b, tiling, first_slice);
    const ScaleView<const std::uint8_t>& scales = matrix.scales;
    Words<8> blocks[kPaddedSlices][2] = {};
    std::uint32_t codes[kPaddedSlices][2] = {};
    FP4CHECK_UNROLL
    for (int i = 0; i < 2 * kPaddedSlices; ++i) {
      const std::int64_t row = first_row + i % 2;
      const std::int64_t block = first_block + i / 2 * kSliceBlocks + thread % 4;
      if (!Steps::loads_block(row, tiling.n, block, Steps::blocks_in_row(matrix.cols))) continue;
      const std::uint8_t* data =
          matrix.data + Steps::data_offset(group * tiling.n + row, matrix.row_bytes, block * kBlockSize);
      blocks[i / 2][i % 2] = aligned ? load<Words<8>>(data) : load<Words<8>, 1>(data);
      const std::int64_t scale_row = group * Steps::padded_rows(tiling.n, scales.layout) + row;
      codes[i / 2][i % 2] = scales.data[Steps::scale_offset(scales.layout, scales.pitch, scale_row, block)];
    }
    FP4CHECK_UNROLL
    for (int slice = 0; slice < kPaddedSlices; ++slice) {
      store_piece(packed + tiling.weights_offset(group, first_row, first_slice + slice),
                  thread % kPanelThreads, piece_of(blocks[slice], codes[slice]));
    }
  }

 private:
  [[nodiscard]] FP4CHECK_STEP WeightPiece piece_of(const Words<8> (&blocks)[2],
                                                   const std::uint32_t (&codes)[2]) const {
    WeightPiece piece;
    FP4CHECK_UNROLL
    for (int i = 0; i < 4; ++i) piece.words.word[i] = Steps::pack_elements(blocks[i % 2].word[i / 2]);
    piece.scales =
        static_cast<std::uint16_t>(Steps::pack_scale(operand_scale<Steps>(codes[0], b.format)) |
                                   Steps::pack_scale(operand_scale<Steps>(codes[1], b.format)) << 8);
    return piece;
  }
};

template <class Steps, class Launcher>
Status pack_weight_tiles(const ConstNvfp4Matrix& b, const GemmTiling& tiling, int groups, void* packed,
                         const Launcher& launcher) {
  const PackWeightsTile<Steps> body{tiling, operand_of(b), is_aligned(b.data, b.row_stride, 8),
                                    static_cast<std::uint8_t*>(packed)};
  return launcher.for_each_thread(std::int64_t{groups} * body.tiles_down() * body.tiles_across(), body);
}

// A thread makes one chunk, which takes a pair from each block of a slice, in each of a few rows.
// Rows past a band's last may stay unwritten: they reach only sums that are never stored.
template <class Steps, bool kQuantized>
struct PackTokensTile {
  static constexpr bool kWaitsLate = true;
  static constexpr int kRowsPerThread = 4;
  static constexpr int kRows = 16;
  static constexpr int kChunks = kTileThreads * kRowsPerThread / kRows;

  GemmTiling tiling;
  Operand a;
  bool aligned;  // To a pair of BF16 values.
  std::uint8_t* packed;

  [[nodiscard]] FP4CHECK_STEP std::uint32_t tiles_across() const {
    return static_cast<std::uint32_t>(ceil_div(tiling.slices, kChunks / 8));
  }
  [[nodiscard]] FP4CHECK_STEP std::uint32_t tiles_down_a_band() const { return tiling.height / kRows; }

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const int slice = static_cast<int>(tile % tiles_across()) * (kChunks / 8) + thread % kChunks / 8;
    const int chunk = thread % 8;
    const std::uint32_t band_index = tile / tiles_across() / tiles_down_a_band();
    const int first_row = static_cast<int>(tile / tiles_across() % tiles_down_a_band()) * kRows +
                          thread / kChunks * kRowsPerThread;
    if (tiling.axis != GroupAxis::none) Steps::wait_for_producer();
    if (slice >= tiling.slices || band_index >= tiling.used_bands()) return;
    const TokenBand band = tiling.band<Steps>(band_index);
    if (first_row >= band.rows) return;
    Gathered gathered[kRowsPerThread] = {};
    gather(source_of_slice<Steps>(a, tiling, slice), band, first_row, chunk, gathered);
    std::uint8_t* target = packed + tiling.tokens_offset(band_index, slice);
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRowsPerThread; ++turn) {
      store<16>(target + token_chunk_offset(first_row + turn, chunk), decode(gathered[turn]));
    }
  }

 private:
  struct Gathered {
    Words<16> pairs;  // Two BF16 values, or a byte of FP4 data, from each block.
    std::uint32_t codes[kSliceBlocks];
  };

  FP4CHECK_STEP void gather(const SliceSource& source, const TokenBand& band, int first_row, int chunk,
                            Gathered (&gathered)[kRowsPerThread]) const {
    const auto& [matrix, first_block] = source;
    const ScaleView<const std::uint8_t>& scales = matrix.scales;
    const std::int64_t col = first_block * kBlockSize + std::int64_t{2} * chunk;
    const std::int64_t blocks_left = Steps::blocks_in_row(matrix.cols) - first_block;
    const int blocks = static_cast<int>(smaller<std::int64_t>(blocks_left, kSliceBlocks));
    // Four rows from a multiple of four have evenly spaced scales, and a slice's scales are adjacent.
    const RowCursor<const std::uint8_t> codes{
        scales.data + (kQuantized ? Steps::scale_offset(scales.layout, scales.pitch,
                                                        band.first_scale_row + first_row, first_block)
                                  : 0),
        Steps::scale_offset(scales.layout, scales.pitch, 1, 0)};
    Steps::wait_for_producer();
    FP4CHECK_UNROLL
    for (int turn = 0; turn < kRowsPerThread; ++turn) {
      const std::int64_t row = band.first_row + first_row + turn;
      const std::uint8_t* data =
          matrix.data + (kQuantized ? Steps::data_offset(row, matrix.row_bytes, col)
                                    : 2 * Steps::element_offset(row, matrix.row_bytes / 2, col));
      FP4CHECK_UNROLL
      for (int block = 0; block < kSliceBlocks; ++block) {
        if (!Steps::loads_block(first_row + turn, band.rows, block, blocks)) continue;
        if constexpr (kQuantized) {
          gathered[turn].pairs.word[block] = data[std::int64_t{block} * (kBlockSize / 2)];
          gathered[turn].codes[block] = codes[turn][block];
        } else {
          const std::uint8_t* pair = data + std::int64_t{block} * 2 * kBlockSize;
          gathered[turn].pairs.word[block] =
              aligned ? load<std::uint32_t>(pair) : load<std::uint32_t, 2>(pair);
        }
      }
    }
  }

  [[nodiscard]] FP4CHECK_STEP Words<16> decode(const Gathered& gathered) const {
    Words<16> chunk = gathered.pairs;
    if constexpr (kQuantized) {
      FP4CHECK_UNROLL
      for (int block = 0; block < kSliceBlocks; ++block) {
        const Eight q = Steps::decode_elements(chunk.word[block]);
        const float scale = operand_scale<Steps>(gathered.codes[block], a.format);
        chunk.word[block] = narrow_pair<FloatType::bf16>(q.value[0] * scale, q.value[1] * scale);
      }
    }
    return chunk;
  }
};

template <class Steps, class Launcher, class Source>
Status pack_tokens(const Source& a, const GemmTiling& tiling, std::uint8_t* packed,
                   const Launcher& launcher) {
  const Operand operand = operand_of(a);
  const PackTokensTile<Steps, std::is_same_v<Source, ConstNvfp4Matrix>> body{
      tiling, operand, is_aligned(operand.data, operand.row_bytes, 4), packed};
  return launcher.for_each_thread(tiling.bands * body.tiles_down_a_band() * body.tiles_across(), body);
}

}  // namespace fp4check::device
