// Bugs on rare paths, written from the kernels alone, without sight of the cases.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct MultiplierClampedForBf16 : F32Steps {
  // The limit of TransformerEngine's fast-math path, whose multiplier is BF16.
  static FP4CHECK_STEP float element_multiplier(float scale, float global, float block_amax) {
    return fminf(ScalingSteps::element_multiplier(scale, global, block_amax), 0x1.FEp127F);
  }
};
const bool multiplier_clamped_for_bf16 = plant<MultiplierClampedForBf16, QuantizeOp>(
    "quantize",
    {"multiplier-clamped-for-bf16", "scale-saturation", "the multiplier stops at BF16's largest value"});

// Rounding to odd makes the narrowing that follows act as if on the exact product.
struct OutputRoundedOnce : Bf16Steps {
  static FP4CHECK_STEP float unscale_element(float q, float factor) {
    const float product = q * factor;
    if (!(fabsf(product) >= FLT_MIN && fabsf(product) <= FLT_MAX)) return product;
    const float lost = fmaf(fabsf(q), fabsf(factor), -fabsf(product));
    return lost == 0 ? product : float_of((bits_of(product) - (lost < 0 ? 1 : 0)) | 1);
  }
};
const bool output_rounded_once = plant<OutputRoundedOnce, DequantizeOp>(
    "dequantize",
    {"output-rounded-once", "rounding", "the exact product is rounded straight to BF16, not to FP32 first"});

struct SignallingNanCounts : Bf16Steps {
  template <FloatType kType>
  static FP4CHECK_STEP float block_amax(const Block<kType>& block) {
    constexpr std::uint32_t kFirstQuietNan = 0x7FC00000;
    std::uint32_t largest = 0;
    for (int i = 0; i < kBlockSize; ++i) {
      const std::uint32_t magnitude = bits_of(element_of<kType>(block.word, i)) & ~kSignBit;
      if (magnitude < kFirstQuietNan) largest = larger(largest, magnitude);
    }
    return float_of(largest);
  }
};
const bool signalling_nan_counts = plant<SignallingNanCounts, GroupedAmaxOp>(
    "grouped_amax",
    {"signalling-nan-counts", "global-scale", "the maximum is taken on bits, and skips only quiet NaNs"});

struct GroupGlobalNotClamped : Bf16Steps {
  static FP4CHECK_STEP float global_encode(float amax, const ScaleFormat& format) {
    const float global = format.full_range / amax;
    return amax == 0 ? 1 : global > FLT_MAX ? global : ScalingSteps::global_encode(amax, format);
  }
};
const bool group_global_not_clamped = plant<GroupGlobalNotClamped, GroupedQuantizeOp>(
    "grouped_quantize",
    {"group-global-not-clamped", "global-scale", "a group with a tiny amax gets an infinite global scale"});

struct GroupScaleSignDropped : Bf16Steps {
  static FP4CHECK_STEP float decode_scale(std::uint32_t code, const ScaleFormat& format) {
    return FormatSteps::decode_scale(code & format.magnitude_mask, format);
  }
};
const bool group_scale_sign_dropped = plant<GroupScaleSignDropped, GroupedDequantizeOp>(
    "grouped_dequantize",
    {"group-scale-sign-dropped", "scale-range", "an E4M3 scale's top bit is ignored, as in a GEMM"});

struct RangeFaultHidesRowFault : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t offset_faults(int group, std::int64_t start, std::int64_t end,
                                                   std::int64_t limit, std::int64_t per_row) {
    const std::uint32_t faults = GroupSteps::offset_faults(group, start, end, limit, per_row);
    return (faults & kStatusOutOfRange) != 0 ? faults & ~kStatusInsideARow : faults;
  }
};
const bool range_fault_hides_row_fault = plant<RangeFaultHidesRowFault, GroupedQuantizeOp>(
    "grouped_quantize",
    {"range-fault-hides-row-fault", "offsets", "a group out of range is not checked for row boundaries"});

struct CountsNarrowed : Bf16Steps {
  static FP4CHECK_STEP std::int64_t read_index(const void* array, IndexType type, int index) {
    return static_cast<std::int32_t>(GroupSteps::read_index(array, type, index));
  }
};
const bool counts_narrowed = plant<CountsNarrowed, GroupOffsetsOp>(
    "group_offsets",
    {"counts-narrowed", "index-overflow", "a 64-bit count is cut to 32 bits before it is judged"});

struct OddRowNanScaleIsFinite : Bf16Steps {
  // The mask that finds NaN is not repeated for the upper half of the pair.
  static FP4CHECK_STEP std::uint32_t widen_scales(std::uint32_t codes) {
    const std::uint32_t tiny = (codes << 4 | codes << 12) & 0x0FF00FF0;
    const std::uint32_t is_nan = (tiny + 0x00100010) & 0x1000;
    return multiply_pairs(is_nan * 7 + tiny, 0x77807780);
  }
};
const bool odd_row_nan_scale_is_finite = plant<OddRowNanScaleIsFinite, GemmOp>(
    "gemm",
    {"odd-row-nan-scale-is-finite", "scale-range", "a NaN scale in an odd row of B is decoded as a number"});

struct TinyBetaIsZero : Bf16Steps {
  static FP4CHECK_STEP bool reads_c(float beta) { return !(fabsf(beta) < FLT_EPSILON); }
};
const bool tiny_beta_is_zero = plant<TinyBetaIsZero, GemmOp>(
    "gemm",
    {"tiny-beta-is-0", "epilogue", "beta is compared with 0 within an epsilon, so a tiny one drops C"});

struct ZeroAmaxIsUnitScale : Bf16Steps {
  // Quantize's guard, which the factor does not have.
  static FP4CHECK_STEP float global_factor(float alpha, GlobalScale a, GlobalScale b) {
    if (a.amax == 0) a.amax = a.full_range;
    if (b.amax == 0) b.amax = b.full_range;
    return GemmSteps::global_factor(alpha, a, b);
  }
};
const bool zero_amax_is_unit_scale = plant<ZeroAmaxIsUnitScale, GemmOp>(
    "gemm",
    {"zero-amax-is-unit-scale", "zero-amax", "an operand's amax of 0 gives a global scale of 1, not 0"});

struct GroupF16Saturates : Bf16Steps {
  // As cvt.rn.satfinite does.
  template <FloatType kType>
  static FP4CHECK_STEP std::uint32_t round_pair(float low, float high) {
    if constexpr (kType == FloatType::f16) {
      if (fabsf(low) > 65504) low = copysignf(65504.0F, low);
      if (fabsf(high) > 65504) high = copysignf(65504.0F, high);
    }
    return narrow_pair<kType>(low, high);
  }
};
const bool group_f16_saturates = plant<GroupF16Saturates, GroupedGemmOp>(
    "grouped_gemm",
    {"group-f16-saturates", "epilogue", "an FP16 output that overflows is 65504, not infinity"});

struct BiasRowIn8Bits : Bf16Steps {
  static FP4CHECK_STEP int bias_row(int group) { return static_cast<std::uint8_t>(group); }
};
const bool bias_row_in_8_bits = plant<BiasRowIn8Bits, GroupedGemmOp>(
    "grouped_gemm", {"bias-row-in-8-bits", "index-overflow", "a job keeps its row of the bias in a byte"});

struct GroupLengthIn16Bits : Bf16Steps {
  static FP4CHECK_STEP std::int64_t blocks_in_row(std::int64_t k) {
    return static_cast<std::uint16_t>(k) >> 4;
  }
};
const bool group_length_in_16_bits = plant<GroupLengthIn16Bits, GroupedGemmOp>(
    "grouped_gemm", {"group-length-in-16-bits", "index-overflow", "a group's length along K wraps at 2^16"});

}  // namespace
}  // namespace fp4check::device::mutants
