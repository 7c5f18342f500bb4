// Steps of the GEMMs. Each operator is one rounding, in the order written.
#pragma once

#include "device/steps/formats.hpp"
#include "device/steps/packed_operands.hpp"

namespace fp4check::device {

// An operand's amax, and the amax that would make its global scale 1. Both are 1 for a BF16 operand.
struct GlobalScale {
  float amax;
  float full_range;
};

inline constexpr int kHighestBand = 256;

struct GemmSteps {
  // The rows of A in one tile, for groups of about `rows` rows.
  static constexpr int band_height(std::int64_t rows) {
    int height = 16;
    while (height < rows && height < kHighestBand) height *= 2;
    return height;
  }

  // Which heights to compile the `hopper` kernel for; the others report `unsupported`.
  static constexpr bool builds_band_height(int /*height*/) { return true; }

  static FP4CHECK_STEP std::int64_t blocks_in_row(std::int64_t k) { return k >> kBlockShift; }

  // What is not loaded is packed as zero.
  static FP4CHECK_STEP bool loads_block(std::int64_t row, std::int64_t rows, std::int64_t block,
                                        std::int64_t blocks) {
    return row < rows && block < blocks;
  }

  static FP4CHECK_STEP std::uint32_t scale_magnitude(std::uint32_t code, const ScaleFormat& format) {
    return code & format.magnitude_mask;
  }

  // The UE5M3 code of a decoded scale of either type, which is exact.
  static FP4CHECK_STEP std::uint32_t pack_scale(float scale) {
    return smaller(bits_of(scale * 0x1p-112F) >> 20, 0xFFU);
  }

  static FP4CHECK_STEP std::uint32_t pack_elements(std::uint32_t word) { return interleave_pairs(word); }

  // Two UE5M3 codes, as two BF16 values.
  static FP4CHECK_STEP std::uint32_t widen_scales(std::uint32_t codes) {
    const std::uint32_t tiny = (codes << 4 | codes << 12) & 0x0FF00FF0;
    const std::uint32_t is_nan = (tiny + 0x00100010) & 0x10001000;
    return multiply_pairs(is_nan * 7 + tiny, 0x77807780);  // 2^112
  }

  // `bits` come from pair_bits(). No BF16 value could hold both 2^126 and the scale.
  static FP4CHECK_STEP std::uint32_t scale_weights(std::uint32_t bits, std::uint32_t scale) {
    return multiply_pairs(multiply_pairs(bits, 0x7E807E80), scale);
  }

  static FP4CHECK_STEP int weights_index(int group) { return group; }
  static FP4CHECK_STEP int alpha_index(int group) { return group; }
  static FP4CHECK_STEP int bias_row(int group) { return group; }

  static FP4CHECK_STEP int slices_in_split(int first_slice, int split_slices, int slices) {
    return smaller(split_slices, slices - first_slice);
  }

  static FP4CHECK_STEP float add_split(float earlier, float partial) { return earlier + partial; }

  static FP4CHECK_STEP float global_factor(float alpha, GlobalScale a, GlobalScale b) {
    return ((alpha * a.amax) * b.amax) * (1 / (a.full_range * b.full_range));
  }

  // For a group along K that has no elements, whose amaxes and alpha may hold anything.
  static FP4CHECK_STEP float empty_group_factor(float /*factor*/) { return 0; }

  static FP4CHECK_STEP bool reads_c(float beta) { return beta != 0; }
  static FP4CHECK_STEP float scale_sum(float factor, float sum) { return factor * sum; }

  static FP4CHECK_STEP float scale_sum_and_add_c(float factor, float sum, float beta, float c) {
    return factor * sum + beta * c;
  }

  static FP4CHECK_STEP float add_bias(float value, float bias, float /*factor*/) { return value + bias; }

  static FP4CHECK_STEP bool stores_row(int row, int rows) { return row < rows; }

  // How many outputs to store of a run that starts at `col`.
  static FP4CHECK_STEP int stored_cols(std::int64_t col, std::int64_t cols, int run_length) {
    return static_cast<int>(smaller<std::int64_t>(cols - col, run_length));
  }
};

template <class Steps>
FP4CHECK_STEP float operand_scale(std::uint32_t code, const ScaleFormat& format) {
  return Steps::decode_scale(Steps::scale_magnitude(code, format), format);
}

}  // namespace fp4check::device
