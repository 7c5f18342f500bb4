// Bugs in how the training recipe transforms blocks and chooses their scales.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct GroupTransposesUnpadded : Bf16Steps {
  static FP4CHECK_STEP std::int64_t columnwise_scale_start(const GroupStart& start,
                                                           std::int64_t padded_cols) {
    return (start.row >> 4) * padded_cols;
  }
};
const bool group_transposes_unpadded = plant<GroupTransposesUnpadded, RecipeQuantizeOp>(
    "grouped_quantize",
    {"columnwise-padding-not-counted", "offsets", "a group's columnwise scales start as if none were padded",
     "exact", "orientation=columnwise,both"});

struct SquareMissesARow : Bf16Steps {
  static FP4CHECK_STEP float square_amax(float so_far, float of_row, int row) {
    return row == kBlockSize - 1 ? so_far : fmaxf(so_far, of_row);
  }
};
const bool square_misses_a_row = plant<SquareMissesARow, RecipeQuantizeOp>(
    "quantize", {"square-misses-a-row", "bounds", "a 16x16 block's amax leaves out its last row", "exact",
                 "block=16x16"});

struct RowAmaxWrapsAtATile : Bf16Steps {
  static FP4CHECK_STEP std::int64_t row_amax_index(std::int64_t row) { return row % 32; }
};
const bool row_amax_wraps_at_a_tile = plant<RowAmaxWrapsAtATile, DequantizeOp>(
    "dequantize", {"row-amax-within-the-tile", "global-scale",
                   "a row's amax is looked up by its place among 32 rows", "exact", "global_scope=row"});

struct HadamardStagesReversed : Bf16Steps {
  static FP4CHECK_STEP constexpr int hadamard_distance(int stage) { return 16 >> stage; }
};
const bool hadamard_stages_reversed = plant<HadamardStagesReversed, RecipeQuantizeOp>(
    "quantize",
    {"hadamard-stages-reversed", "rounding", "the transform's sums come in another order than it claims",
     "exact", "orientation=columnwise,both rht=on"});

struct HadamardKeepsNegativeZero : Bf16Steps {
  static FP4CHECK_STEP float hadamard_start() { return -0.0F; }
};
const bool hadamard_keeps_negative_zero = plant<HadamardKeepsNegativeZero, RecipeQuantizeOp>(
    "quantize", {"hadamard-keeps-negative-zero", "rounding", "a sum of zeros can be -0", "exact",
                 "orientation=columnwise,both rht=on"});

struct AmaxBeforeTransform : Bf16Steps {
  static FP4CHECK_STEP bool transforms_before_amax(bool /*hadamard*/) { return false; }
};
const bool amax_before_transform = plant<AmaxBeforeTransform, RecipeAmaxOp>(
    "quantize", {"amax-before-transform", "global-scale", "the columnwise amax is taken before the transform",
                 "exact", "orientation=columnwise,both rht=on global_source=computed"});

struct TieGoesToFour : F32Steps {
  static FP4CHECK_STEP bool prefers_four(float error_of_four, float error_of_six) {
    return error_of_four <= error_of_six;
  }
};
const bool tie_goes_to_four = plant<TieGoesToFour, RecipeQuantizeOp>(
    "quantize", {"tie-goes-to-four", "rounding", "equal errors choose the scale for 4", "exact",
                 "four_over_six=mae,mse"});

struct ErrorContracted : F32Steps {
  static FP4CHECK_STEP float add_error(float sum, float error, FourOverSix measure) {
    return measure == FourOverSix::mae ? sum + fabsf(error) : fmaf(error, error, sum);
  }
};
const bool error_contracted = plant<ErrorContracted, RecipeQuantizeOp>(
    "quantize", {"squared-error-contracted", "rounding", "the squared errors are summed by FMAs", "exact",
                 "four_over_six=mse"});

struct RowErrorsInOrder : F32Steps {
  static FP4CHECK_STEP float fold_row_errors(float (&errors)[kBlockSize]) {
    float sum = 0;
    for (const float error : errors) sum += error;
    return sum;
  }
};
const bool row_errors_in_order = plant<RowErrorsInOrder, RecipeQuantizeOp>(
    "quantize", {"row-errors-in-order", "rounding", "a 16x16 block's errors are summed in order, not folded",
                 "exact", "four_over_six=mae,mse block=16x16"});

}  // namespace
}  // namespace fp4check::device::mutants
