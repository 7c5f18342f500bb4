// Bugs in stochastic rounding and in fast math.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct OrientationsShareBits : Bf16Steps {
  static FP4CHECK_STEP std::uint64_t block_number(bool columnwise, std::int64_t row, std::int64_t col,
                                                  std::int64_t cols) {
    return StochasticSteps::block_number(columnwise, row, col, cols) << 1 >> 1;
  }
};
const bool orientations_share_bits = plant<OrientationsShareBits, RecipeQuantizeOp>(
    "quantize", {"orientations-share-random-bits", "rounding",
                 "both orientations draw from the same counters", "exact", "stochastic=te,cvt_rs"});

struct OffsetIn32Bits : Bf16Steps {
  static FP4CHECK_STEP std::uint64_t next_offset(std::uint64_t offset) {
    return (offset & ~0xFFFFFFFFULL) | static_cast<std::uint32_t>(offset + 1);
  }
};
const bool offset_in_32_bits = plant<OffsetIn32Bits, RecipeQuantizeOp>(
    "quantize", {"random-offset-does-not-carry", "index-overflow",
                 "only the low word of the random offset advances", "exact", "stochastic=te,cvt_rs"});

struct NoiseTooSmall : Bf16Steps {
  static FP4CHECK_STEP float add_noise(Stochastic rule, float magnitude, float uniform) {
    return StochasticSteps::add_noise(rule, magnitude, magnitude >= 4 ? uniform / 2 : uniform);
  }
};
const bool noise_too_small = plant<NoiseTooSmall, RecipeQuantizeOp>(
    "quantize", {"noise-too-small-above-4", "rounding", "the gap from 4 to 6 gets the noise of a gap of 1",
                 "exact", "stochastic=te,cvt_rs"});

struct NoiseRoundedTheOtherWay : F32Steps {
  static FP4CHECK_STEP float add_noise(Stochastic rule, float magnitude, float uniform) {
    return StochasticSteps::add_noise(rule == Stochastic::te ? Stochastic::cvt_rs : Stochastic::te, magnitude,
                                      uniform);
  }
};
const bool te_noise_rounded_down = plant<NoiseRoundedTheOtherWay, RecipeQuantizeOp>(
    "quantize", {"te-noise-rounded-down", "rounding", "the noisy magnitude is rounded down, not to nearest",
                 "exact", "stochastic=te"});
const bool cvt_rs_noise_rounded_up = plant<NoiseRoundedTheOtherWay, RecipeQuantizeOp>(
    "quantize", {"cvt-rs-noise-to-nearest", "rounding", "the noisy magnitude is rounded to nearest, not down",
                 "exact", "stochastic=cvt_rs"});

struct FastMultiplierTruncated : Bf16Steps {
  static FP4CHECK_STEP float fast_multiplier(float scale, float global) {
    return truncated(fminf(global / scale, FLT_MAX), 7);
  }
};
const bool fast_multiplier_truncated = plant<FastMultiplierTruncated, RecipeQuantizeOp>(
    "quantize", {"fast-multiplier-truncated", "rounding", "the multiplier is cut to BF16, not rounded",
                 "exact", "fast_math=on"});

struct FastMathKeepsNegativeZero : Bf16Steps {
  static FP4CHECK_STEP float fast_scale_element(float x, float multiplier) {
    return scale_element(x, multiplier);
  }
};
const bool fast_math_keeps_negative_zero = plant<FastMathKeepsNegativeZero, RecipeQuantizeOp>(
    "quantize", {"fast-math-keeps-negative-zero", "rounding", "the product is not an FMA with +0", "exact",
                 "fast_math=on"});

}  // namespace
}  // namespace fp4check::device::mutants
