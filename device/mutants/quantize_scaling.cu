// Bugs at the ends of the scales' range, and in the global scale, in amax and quantize.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct NoSubnormalScales : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    return scale < format.smallest_normal ? 0 : FormatSteps::encode_scale(scale, format);
  }
};
const bool no_subnormal_scales = plant<NoSubnormalScales, QuantizeOp>(
    "quantize", {"subnormal-scales-flushed", "scale-range", "scales below the smallest normal become 0"});

struct NoCarryIntoExponent : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    const std::uint32_t code = FormatSteps::encode_scale(scale, format);
    return code >= 16 && code % 8 == 0 && decode_scale(code, format) > scale ? code - 8 : code;
  }
};
const bool no_carry_into_exponent = plant<NoCarryIntoExponent, QuantizeOp>(
    "quantize",
    {"scale-carry-lost", "scale-range", "a mantissa that rounds up does not carry, so 1.97 becomes 1"});

struct Ue5m3WithoutTopBinade : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    return FormatSteps::encode_scale(fminf(scale, 61440), format);
  }
};
const bool ue5m3_without_top_binade = plant<Ue5m3WithoutTopBinade, QuantizeOp>(
    "quantize",
    {"ue5m3-saturates-early", "scale-range", "UE5M3 scales saturate at code 247, as if 248 were infinity"});

struct ScaleOverflowsToNan : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    return scale > format.largest * 1.08F ? format.magnitude_mask : FormatSteps::encode_scale(scale, format);
  }
};
const bool scale_overflows_to_nan = plant<ScaleOverflowsToNan, QuantizeOp>(
    "quantize", {"scale-overflows-to-nan", "scale-saturation", "a scale past the largest becomes NaN"});

struct MultiplierNotClamped : Bf16Steps {
  static FP4CHECK_STEP float element_multiplier(float scale, float global, float /*block_amax*/) {
    return 1 / (scale * (1 / global));
  }
};
const bool multiplier_not_clamped = plant<MultiplierNotClamped, QuantizeOp>(
    "quantize", {"multiplier-not-clamped", "scale-saturation",
                 "a zero scale gives an infinite multiplier, so 0 gives NaN"});

struct ScaleNeverZero : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t encode_scale(float scale, const ScaleFormat& format) {
    return larger(FormatSteps::encode_scale(scale, format), 1U);
  }
};
const bool scale_never_zero = plant<ScaleNeverZero, QuantizeOp>(
    "quantize", {"scale-never-zero", "scale-saturation", "a scale that underflows becomes the smallest one"});

struct ZeroAmaxUnguarded : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& format) {
    return amax == 0 ? INFINITY : ScalingSteps::global_encode(amax, format);
  }
};
const bool zero_amax_unguarded = plant<ZeroAmaxUnguarded, QuantizeOp>(
    "quantize", {"zero-amax-unguarded", "zero-amax", "an amax of 0 gives an infinite global scale"});
const bool zero_group_unguarded = plant<ZeroAmaxUnguarded, GroupedQuantizeOp>(
    "grouped_quantize",
    {"zero-group-unguarded", "zero-amax", "a group of zeros gets an infinite global scale"});

struct AmaxHasAFloor : Bf16Steps {
  template <FloatType kType>
  static FP4CHECK_STEP float block_amax(const Block<kType>& block) {
    return fmaxf(largest_magnitude<kType>(block), 1e-12F);
  }
};
const bool amax_has_a_floor =
    plant<AmaxHasAFloor, AmaxOp>("amax", {"amax-has-a-floor", "zero-amax", "the amax is at least 1e-12"});

struct InfiniteAmaxUnguarded : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& format) {
    return amax > FLT_MAX ? 0 : ScalingSteps::global_encode(amax, format);
  }
};
const bool infinite_amax_unguarded = plant<InfiniteAmaxUnguarded, QuantizeOp>(
    "quantize",
    {"infinite-amax-unguarded", "global-scale", "an infinite amax gives a global scale of 0, not 1"});

struct GlobalByReciprocal : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& format) {
    const bool is_ordinary = amax > 0x1p-60F && amax < 0x1p60F;
    return is_ordinary ? format.full_range * (1 / amax) : ScalingSteps::global_encode(amax, format);
  }
};
const bool global_by_reciprocal = plant<GlobalByReciprocal, QuantizeOp>(
    "quantize",
    {"global-by-reciprocal", "global-scale", "the global scale is 6M*(1/A), which can be one ulp off"});

struct GlobalIsAPowerOfTwo : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& format) {
    return truncated(ScalingSteps::global_encode(amax, format), 0);
  }
};
const bool global_is_a_power_of_two = plant<GlobalIsAPowerOfTwo, QuantizeOp>(
    "quantize", {"global-is-a-power-of-two", "global-scale", "the global scale is cut to a power of two"});

struct GlobalAlwaysForE4m3 : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& /*format*/) {
    constexpr ScaleFormat kE4m3 = format_of(ScaleType::e4m3);
    return ScalingSteps::global_encode(amax, kE4m3);
  }
};
const bool global_always_for_e4m3 = plant<GlobalAlwaysForE4m3, QuantizeOp>(
    "quantize", {"global-always-for-e4m3", "global-scale", "the global scale uses 448 for UE5M3 scales too"});

}  // namespace
}  // namespace fp4check::device::mutants
