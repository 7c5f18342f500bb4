// Bugs in dequantize's arithmetic.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct NibblesReadSwapped : Bf16Steps {
  static FP4CHECK_STEP Eight decode_elements(std::uint32_t word) {
    return FormatSteps::decode_elements(swap_nibbles(word));
  }
};
const bool nibbles_read_swapped = plant<NibblesReadSwapped, DequantizeOp>(
    "dequantize", {"nibbles-read-swapped", "nibble-order", "element 2i is read from the high nibble"});

struct SubnormalScalesAsNormal : Bf16Steps {
  static FP4CHECK_STEP float decode_scale(std::uint32_t code, const ScaleFormat& format) {
    const std::uint32_t magnitude = code & format.magnitude_mask;
    if (magnitude == 0 || magnitude >= 8) return FormatSteps::decode_scale(code, format);
    return FormatSteps::decode_scale(code + 8, format) / 2;
  }
};
const bool subnormal_scales_as_normal = plant<SubnormalScalesAsNormal, DequantizeOp>(
    "dequantize", {"subnormal-scales-as-normal", "scale-range", "scale codes 1 to 7 get a leading one"});

struct Ue5m3AsF16 : Bf16Steps {
  static FP4CHECK_STEP float decode_scale(std::uint32_t code, const ScaleFormat& format) {
    return format.magnitude_mask == 0xFF ? widen_f16(code << 7) : FormatSteps::decode_scale(code, format);
  }
};
const bool ue5m3_as_f16 = plant<Ue5m3AsF16, DequantizeOp>(
    "dequantize",
    {"ue5m3-read-as-f16", "scale-range", "UE5M3 is decoded through FP16, so 248 to 254 are not finite"});

struct NanScaleIsFinite : Bf16Steps {
  static FP4CHECK_STEP float decode_scale(std::uint32_t code, const ScaleFormat& format) {
    return code == format.magnitude_mask ? float_of(code << 20) * format.rebias
                                         : FormatSteps::decode_scale(code, format);
  }
};
const bool nan_scale_is_finite = plant<NanScaleIsFinite, DequantizeOp>(
    "dequantize", {"nan-scale-is-finite", "scale-range", "the NaN code is decoded as a number: 480 in E4M3"});

struct GlobalInverted : Bf16Steps {
  static FP4CHECK_STEP float dequantize_factor(float scale, float amax, const ScaleFormat& format) {
    return scale * (format.full_range / amax);
  }
};
const bool global_inverted = plant<GlobalInverted, DequantizeOp>(
    "dequantize",
    {"global-inverted", "global-scale", "values are multiplied by the encoding scale, not its reciprocal"});

struct FactorReassociated : F32Steps {
  static FP4CHECK_STEP float dequantize_factor(float scale, float amax, const ScaleFormat& format) {
    return scale * (amax * format.inverse_full_range);
  }
};
const bool factor_reassociated = plant<FactorReassociated, DequantizeOp>(
    "dequantize", {"factor-reassociated", "rounding", "the factor is s*(A*(1/6M)), not (s*A)*(1/6M)"});

struct OutputTruncated : Bf16Steps {
  template <FloatType kType>
  static FP4CHECK_STEP std::uint32_t round_pair(float low, float high) {
    return narrow_pair<kType>(truncated(low, 7), truncated(high, 7));
  }
};
const bool output_truncated = plant<OutputTruncated, DequantizeOp>(
    "dequantize", {"output-truncated", "rounding", "BF16 outputs are rounded toward zero"});

struct NegativeZeroOutputLost : Bf16Steps {
  static FP4CHECK_STEP float unscale_element(float q, float factor) {
    return q == 0 ? 0 * factor : q * factor;
  }
};
const bool negative_zero_output_lost = plant<NegativeZeroOutputLost, DequantizeOp>(
    "dequantize", {"negative-zero-output-lost", "rounding", "code 8 is decoded as +0"});

struct FactorInF16 : StepsFor<FloatType::f16> {
  static FP4CHECK_STEP float dequantize_factor(float scale, float amax, const ScaleFormat& format) {
    const float factor = ScalingSteps::dequantize_factor(scale, amax, format);
    return fabsf(factor) >= 65520 ? factor * INFINITY : factor;
  }
};
const bool factor_in_f16 = plant<FactorInF16, DequantizeOp>(
    "dequantize",
    {"factor-overflows-f16", "scale-saturation", "a factor past FP16's range is infinite, so 0 gives NaN"});

}  // namespace
}  // namespace fp4check::device::mutants
