// Bugs between a GEMM's sums and its outputs.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct SumNarrowedBeforeScaling : Bf16Steps {
  static FP4CHECK_STEP float scale_sum(float factor, float sum) {
    return factor * (fabsf(sum) >= 65520 ? sum * INFINITY : sum);
  }
};
const bool sum_narrowed_before_scaling = plant<SumNarrowedBeforeScaling, GemmOp>(
    "gemm", {"sum-overflows-f16", "epilogue",
             "a raw sum past FP16's range is infinite, though the result fits", "exact", "dtype=f16"});

struct BiasBeforeScale : Bf16Steps {
  static FP4CHECK_STEP float add_bias(float value, float bias, float factor) { return value + bias * factor; }
};
const bool bias_before_scale = plant<BiasBeforeScale, GemmOp>(
    "gemm", {"bias-before-scale", "epilogue", "the bias is added to the raw sum, and scaled with it"});

struct ReadsCWhenBetaIsZero : Bf16Steps {
  static FP4CHECK_STEP bool reads_c(float /*beta*/) { return true; }
};
const bool reads_c_when_beta_is_zero = plant<ReadsCWhenBetaIsZero, GemmOp>(
    "gemm",
    {"reads-c-when-beta-is-0", "epilogue", "C is multiplied by a beta of 0, so its NaNs come through"});

struct EpilogueContracted : Bf16Steps {
  static constexpr bool builds_band_height(int height) { return height == 32; }
  static FP4CHECK_STEP float scale_sum_and_add_c(float factor, float sum, float beta, float c) {
    return fmaf(factor, sum, beta * c);
  }
};
const bool epilogue_contracted = plant<EpilogueContracted, GemmOp>(
    "gemm", {"epilogue-contracted", "epilogue", "the epilogue is an FMA, though it claims separate roundings",
             "exact", "m_min=17 m_max=32", Needs::hopper});

struct FactorInBf16 : Bf16Steps {
  static FP4CHECK_STEP float global_factor(float alpha, GlobalScale a, GlobalScale b) {
    return rounded_to<FloatType::bf16>(GemmSteps::global_factor(alpha, a, b));
  }
};
const bool factor_in_bf16 = plant<FactorInBf16, GemmOp>(
    "gemm",
    {"factor-in-bf16", "global-scale", "the product of alpha and the global scales is rounded to BF16"});

struct AmaxOfAUsedTwice : Bf16Steps {
  static FP4CHECK_STEP float global_factor(float alpha, GlobalScale a, GlobalScale /*b*/) {
    return GemmSteps::global_factor(alpha, a, a);
  }
};
const bool amax_of_a_used_twice = plant<AmaxOfAUsedTwice, GemmOp>(
    "gemm", {"amax-of-a-used-twice", "global-scale", "A's global scale stands in for B's"});

struct StoresWholeRuns : Bf16Steps {
  static FP4CHECK_STEP int stored_cols(std::int64_t /*col*/, std::int64_t /*cols*/, int run_length) {
    return run_length;
  }
};
const bool stores_whole_runs = plant<StoresWholeRuns, GemmOp>(
    "gemm",
    {"stores-whole-runs", "bounds", "outputs are stored eight at a time, past the end of a row", "memory"});

struct AlphaOfGroupZero : Bf16Steps {
  static FP4CHECK_STEP int alpha_index(int /*group*/) { return 0; }
};
const bool alpha_of_group_zero = plant<AlphaOfGroupZero, GroupedGemmOp>(
    "grouped_gemm", {"alpha-of-group-0", "fused-scales", "every group takes the first group's alpha"});

struct EmptyRangeKeepsItsFactor : Bf16Steps {
  static FP4CHECK_STEP float empty_group_factor(float factor) { return factor; }
};
const bool empty_range_keeps_its_factor = plant<EmptyRangeKeepsItsFactor, GroupedGemmOp>(
    "grouped_gemm",
    {"empty-range-keeps-its-factor", "empty-group", "an empty range of K gives its factor times 0, not +0"});

}  // namespace
}  // namespace fp4check::device::mutants
