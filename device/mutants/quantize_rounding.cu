// Bugs in how quantize rounds elements and scales.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct TiesAway : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_elements(Eight scaled) {
    // A midpoint ends in a zero bit, so setting that bit moves midpoints alone across a boundary.
    for (float& value : scaled.value) value = float_of(bits_of(value) | 1);
    return FormatSteps::encode_elements(scaled);
  }
};
const bool ties_away =
    plant<TiesAway, QuantizeOp>("quantize", {"ties-away", "rounding", "E2M1 midpoints go away from zero"});

struct MultiplierByDivision : Bf16Steps {
  static FP4CHECK_STEP float element_multiplier(float scale, float global, float /*block_amax*/) {
    return fminf(global / scale, FLT_MAX);
  }
};
const bool multiplier_by_division = plant<MultiplierByDivision, QuantizeOp>(
    "quantize", {"multiplier-by-division", "rounding", "the multiplier is G/s, not 1/(s*(1/G))"});

struct ScaleDividesFirst : Bf16Steps {
  static FP4CHECK_STEP float block_scale(float block_amax, float global) { return block_amax / 6 * global; }
};
const bool scale_divides_first = plant<ScaleDividesFirst, QuantizeOp>(
    "quantize", {"scale-divides-first", "rounding", "the scale is (b/6)*G, not b*(G*(1/6))"});

struct SixthOneUlpLow : F32Steps {
  static FP4CHECK_STEP float block_scale(float block_amax, float global) {
    return block_amax * (global * 0x1.555554p-3F);
  }
};
const bool sixth_one_ulp_low = plant<SixthOneUlpLow, QuantizeOp>(
    "quantize", {"sixth-one-ulp-low", "rounding", "the 1/6 in the scale formula is one ulp low"});

struct UnroundedScale : Bf16Steps {
  static FP4CHECK_STEP float element_multiplier(float /*scale*/, float /*global*/, float block_amax) {
    return fminf(6 / block_amax, FLT_MAX);
  }
};
const bool unrounded_scale = plant<UnroundedScale, QuantizeOp>(
    "quantize", {"unrounded-scale", "rounding", "elements are scaled by 6/b, not by the stored scale"});

struct ScaleTruncated : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    const std::uint32_t nearest = FormatSteps::encode_scale(scale, format);
    return decode_scale(nearest, format) > scale ? nearest - 1 : nearest;
  }
};
const bool scale_truncated = plant<ScaleTruncated, QuantizeOp>(
    "quantize", {"scale-truncated", "rounding", "scales are rounded toward zero"});

struct ScaleThroughF16 : F32Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    return FormatSteps::encode_scale(rounded_to<FloatType::f16>(scale), format);
  }
};
const bool scale_through_f16 = plant<ScaleThroughF16, QuantizeOp>(
    "quantize",
    {"scale-rounded-twice", "rounding", "scales are rounded to FP16 on the way", "exact", "scale_type=e4m3"});

// The encoder adds to the product, so contraction leaves the product unrounded. Rounding to odd does the
// same.
struct ProductContracted : Bf16Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    const float product = ScalingSteps::scale_element(x, multiplier);
    const float lost = fmaf(fabsf(x), multiplier, -fabsf(product));
    if (!(fabsf(product) > 0.125F && fabsf(product) < 8) || lost == 0) return product;
    return float_of((bits_of(product) - (lost < 0 ? 1 : 0)) | 1);
  }
};
const bool product_contracted = plant<ProductContracted, QuantizeOp>(
    "quantize",
    {"product-contracted", "rounding", "x*r is contracted into an FMA with the encoder's addition"});

struct ProductInBf16 : Bf16Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    return rounded_to<FloatType::bf16>(x * multiplier);
  }
};
const bool product_in_bf16 =
    plant<ProductInBf16, QuantizeOp>("quantize", {"product-in-bf16", "rounding", "x*r is rounded to BF16"});

struct NegativeZeroInputLost : Bf16Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    return with_gpu_nan(fmaf(x, multiplier, 0));
  }
};
const bool negative_zero_input_lost = plant<NegativeZeroInputLost, QuantizeOp>(
    "quantize",
    {"negative-zero-input-lost", "rounding", "-0.0 gives code 0, since the product is an FMA with +0"});

struct NegativeZeroCodeLost : Bf16Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    const float product = ScalingSteps::scale_element(x, multiplier);
    return fabsf(product) <= 0.25F ? 0 : product;
  }
};
const bool negative_zero_code_lost = plant<NegativeZeroCodeLost, QuantizeOp>(
    "quantize",
    {"negative-zero-code-lost", "rounding", "negative values that round to zero get code 0, not 8"});

struct NanIsZero : Bf16Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    return std::isnan(x) ? 0 : ScalingSteps::scale_element(x, multiplier);
  }
};
const bool nan_is_zero =
    plant<NanIsZero, QuantizeOp>("quantize", {"nan-is-zero", "rounding", "NaN gives code 0, not 7"});

struct SubnormalsFlushed : F32Steps {
  static FP4CHECK_STEP float scale_element(float x, float multiplier) {
    return ScalingSteps::scale_element(fabsf(x) < FLT_MIN ? x * 0 : x, multiplier);
  }
};
const bool subnormals_flushed = plant<SubnormalsFlushed, QuantizeOp>(
    "quantize", {"subnormal-inputs-flushed", "rounding", "subnormal elements are read as zero"});

struct NibblesSwapped : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_elements(const Eight& scaled) {
    return swap_nibbles(FormatSteps::encode_elements(scaled));
  }
};
const bool nibbles_swapped = plant<NibblesSwapped, QuantizeOp>(
    "quantize", {"nibbles-written-swapped", "nibble-order", "element 2i is written to the high nibble"});

}  // namespace
}  // namespace fp4check::device::mutants
