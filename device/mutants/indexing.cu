// Bugs in where the per-tensor kernels read and write, and when.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct StoresOneRowTooMany : Bf16Steps {
  static FP4CHECK_STEP bool holds_data(int row, const Band& band, std::int64_t col, std::int64_t cols) {
    return row <= band.rows && col < cols;
  }
};
const bool stores_one_row_too_many = plant<StoresOneRowTooMany, DequantizeOp>(
    "dequantize",
    {"stores-one-row-too-many", "bounds", "a partial tile writes the row after the last", "memory"});

struct LinearScalesPadded : Bf16Steps {
  static FP4CHECK_STEP bool holds_scale(int row, const Band& band, std::int64_t block, std::int64_t padded) {
    return row < round_up(band.scale_rows, 2) && block < padded;
  }
};
const bool linear_scales_padded = plant<LinearScalesPadded, QuantizeOp>(
    "quantize",
    {"scales-for-a-missing-row", "bounds", "an odd number of rows writes one more row of scales", "memory"});

struct AmaxReadsOneRowTooMany : Bf16Steps {
  static FP4CHECK_STEP bool loads_data(int row, const Band& band, std::int64_t col, std::int64_t cols) {
    return row <= band.rows && col < cols;
  }
};
const bool amax_reads_one_row_too_many = plant<AmaxReadsOneRowTooMany, AmaxOp>(
    "amax", {"amax-reads-one-row-too-many", "bounds", "the row after the last counts toward the amax"});

struct PartialTileSkipped : Bf16Steps {
  static FP4CHECK_STEP bool holds_data(int row, const Band& band, std::int64_t col, std::int64_t cols) {
    return row < band.rows && col < (cols > 64 ? cols / 64 * 64 : cols);
  }
};
const bool partial_tile_skipped = plant<PartialTileSkipped, QuantizeOp>(
    "quantize",
    {"partial-tile-skipped", "bounds", "of a row longer than a tile, the last partial tile is skipped"});

struct PaddingIsOne : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t padding_scale() { return 0x38; }
};
const bool padding_is_one = plant<PaddingIsOne, QuantizeOp>(
    "quantize", {"padding-is-one", "padding", "tiled padding holds the scale 1, not 0"});

struct PaddingRowsUnwritten : Bf16Steps {
  static FP4CHECK_STEP bool holds_scale(int row, const Band& band, std::int64_t block, std::int64_t padded) {
    return row < band.rows && block < padded;
  }
};
const bool padding_rows_unwritten = plant<PaddingRowsUnwritten, QuantizeOp>(
    "quantize",
    {"padding-rows-unwritten", "padding", "the padding rows of tiled scales keep what they held"});

struct PaddingCopied : Bf16Steps {
  static FP4CHECK_STEP bool loads_data(int row, const Band& band, std::int64_t col, std::int64_t cols) {
    return row < band.scale_rows && col < cols;
  }
};
const bool padding_copied = plant<PaddingCopied, ConvertScalesOp>(
    "convert_scales",
    {"padding-copied", "padding", "the source's padding rows are copied", "memory", "source_layout=128x4"});

struct TilesNotSwizzled : Bf16Steps {
  static FP4CHECK_STEP std::int64_t scale_offset(ScaleLayout /*layout*/, std::int64_t pitch, std::int64_t row,
                                                 std::int64_t block) {
    return row * pitch + block;
  }
};
const bool tiles_not_swizzled = plant<TilesNotSwizzled, QuantizeOp>(
    "quantize", {"tiles-written-linear", "scale-layout", "tiled scales are written as padded rows"});

struct TileRowsInOrder : Bf16Steps {
  static FP4CHECK_STEP std::int64_t scale_offset(ScaleLayout layout, std::int64_t pitch, std::int64_t row,
                                                 std::int64_t block) {
    if (layout != ScaleLayout::tiled_128x4) return IndexingSteps::scale_offset(layout, pitch, row, block);
    return (row & ~127) * pitch + (block & ~3) * 128 + (block & 3) + (row & 127) * 4;
  }
};
const bool tile_rows_in_order = plant<TileRowsInOrder, DequantizeOp>(
    "dequantize",
    {"tile-rows-in-order", "scale-layout", "the rows of a 128x4 tile are read in order, not interleaved"});

struct OneRowOfTiles : Bf16Steps {
  static FP4CHECK_STEP std::int64_t scale_offset(ScaleLayout layout, std::int64_t pitch, std::int64_t row,
                                                 std::int64_t block) {
    return IndexingSteps::scale_offset(layout, layout == ScaleLayout::linear ? pitch : 4, row, block);
  }
};
const bool one_row_of_tiles = plant<OneRowOfTiles, ConvertScalesOp>(
    "convert_scales", {"tile-pitch-ignored", "scale-layout", "rows of tiles are taken to be one tile long"});

struct RowIn16Bits : Bf16Steps {
  static FP4CHECK_STEP std::int64_t data_offset(std::int64_t row, std::int64_t row_stride, std::int64_t col) {
    return IndexingSteps::data_offset(row & 0xFFFF, row_stride, col);
  }
};
const bool row_in_16_bits = plant<RowIn16Bits, QuantizeOp>(
    "quantize",
    {"row-in-16-bits", "index-overflow", "the row of FP4 data wraps at 2^16, as a grid's height would"});

struct OffsetIn32Bits : Bf16Steps {
  static FP4CHECK_STEP std::int64_t element_offset(std::int64_t row, std::int64_t row_stride,
                                                   std::int64_t col) {
    return static_cast<std::uint32_t>(row * row_stride + col);
  }
};
const bool offset_in_32_bits =
    plant<OffsetIn32Bits, DequantizeOp>("dequantize", {.id = "offset-in-32-bits",
                                                       .fault_class = "index-overflow",
                                                       .what = "an element's offset wraps at 2^32",
                                                       .needs = Needs::huge_tensor});

struct NoWait : Bf16Steps {
  static FP4CHECK_STEP void wait_for_producer() {}
};
const bool dequantize_does_not_wait =
    plant<NoWait, DequantizeOp>("dequantize", {"dequantize-does-not-wait", "race",
                                               "it is launched early, and does not wait for its producer",
                                               "repeat", "", Needs::early_launch});
const bool quantize_does_not_wait = plant<NoWait, QuantizeOp>(
    "quantize", {"quantize-does-not-wait", "race", "it is launched early, and does not wait for its producer",
                 "repeat", "global_source=calibrated", Needs::early_launch});

}  // namespace
}  // namespace fp4check::device::mutants
