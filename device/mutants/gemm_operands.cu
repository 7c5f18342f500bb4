// Bugs in what a GEMM reads and adds up. All but the last are caught without an accumulation model.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct WeightNibblesSwapped : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t pack_elements(std::uint32_t word) {
    return GemmSteps::pack_elements(swap_nibbles(word));
  }
};
const bool weight_nibbles_swapped = plant<WeightNibblesSwapped, GemmOp>(
    "gemm", {"weight-nibbles-swapped", "nibble-order", "B's element 2i is read from the high nibble"});

struct TailBlockDropped : Bf16Steps {
  static FP4CHECK_STEP std::int64_t blocks_in_row(std::int64_t k) { return (k >> 4) - (k % 64 != 0 ? 1 : 0); }
};
const bool tail_block_dropped = plant<TailBlockDropped, GemmOp>(
    "gemm", {"tail-block-dropped", "bounds", "the last block of K is dropped, unless K is a multiple of 64"});

struct TailReadsOn : Bf16Steps {
  static FP4CHECK_STEP std::int64_t blocks_in_row(std::int64_t k) { return round_up(k >> 4, 4); }
};
const bool tail_reads_on = plant<TailReadsOn, GemmOp>(
    "gemm", {.id = "tail-relies-on-zero-padding",
             .fault_class = "padding",
             .what = "K is read in whole tiles, which is right only while the scales' padding is 0",
             .check = "memory",
             .claims = "a_type=nvfp4 scale_layout=128x4,8x4"});

struct ScaleSignApplied : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t scale_magnitude(std::uint32_t code, const ScaleFormat& /*format*/) {
    return code;
  }
};
const bool scale_sign_applied = plant<ScaleSignApplied, GemmOp>(
    "gemm", {"scale-top-bit-used", "scale-range", "the top bit of an E4M3 scale is not ignored"});

struct SubnormalScalesAreZero : Bf16Steps {
  static FP4CHECK_STEP float decode_scale(std::uint32_t code, const ScaleFormat& format) {
    return code < 8 ? 0 : FormatSteps::decode_scale(code, format);
  }
};
const bool subnormal_scales_are_zero = plant<SubnormalScalesAreZero, GemmOp>(
    "gemm", {"subnormal-scales-are-zero", "scale-range", "scale codes 1 to 7 are decoded as 0"});

struct LastSplitDropped : Bf16Steps {
  static FP4CHECK_STEP int slices_in_split(int first_slice, int split_slices, int slices) {
    return slices - first_slice < split_slices ? 0 : split_slices;
  }
};
const bool last_split_dropped = plant<LastSplitDropped, GemmOp>(
    "gemm", {"short-split-dropped", "variant", "where K is split, a last split that is short is left out"});

struct AccumulatorNarrowed : Bf16Steps {
  static FP4CHECK_STEP float scale_sum(float factor, float sum) { return factor * truncated(sum, 16); }
};
const bool accumulator_narrowed = plant<AccumulatorNarrowed, GemmOp>(
    "gemm", {"accumulator-narrowed", "rounding", "the sum is cut once to 17 bits"});

struct SplitsThroughBf16 : Bf16Steps {
  static FP4CHECK_STEP float add_split(float earlier, float partial) {
    return earlier + rounded_to<FloatType::bf16>(partial);
  }
};
const bool splits_through_bf16 = plant<SplitsThroughBf16, GemmOp>(
    "gemm", {"splits-through-bf16", "rounding", "the partial sums of a split K pass through BF16"});

struct LastBitOfSumLost : Bf16Steps {
  static constexpr bool builds_band_height(int height) { return height == 32; }
  static FP4CHECK_STEP float scale_sum(float factor, float sum) { return factor * truncated(sum, 22); }
};
const bool last_bit_of_sum_lost = plant<LastBitOfSumLost, GemmOp>(
    "gemm", {"last-bit-of-sum-lost", "rounding", "the sum loses its last bit, within every derived bound",
             "exact", "m_min=17 m_max=32", Needs::hopper});

}  // namespace
}  // namespace fp4check::device::mutants
