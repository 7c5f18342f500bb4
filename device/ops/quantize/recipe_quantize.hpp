// Judges a recipe, and launches its tiles.
#pragma once

#include "device/ops/quantize/recipe_tile.hpp"

namespace fp4check::device {

// A launch of its own, since every tile reads the offset first.
template <class Steps>
struct AdvanceRandomState {
  std::uint64_t* state;

  FP4CHECK_STEP void operator()(std::uint32_t /*tile*/, int thread) const {
    if (thread == 0) state[1] = Steps::next_offset(state[1]);
  }
};

inline Status check(const Recipe& recipe, std::int64_t rows, bool amax_per_row) {
  const bool square = recipe.block == BlockShape::square_16x16;
  const bool stochastic = recipe.stochastic != Stochastic::off;
  const bool four_over_six = recipe.four_over_six != FourOverSix::off;
  return first_error(
      {require(!square || rows % kBlockSize == 0, "16x16 blocks need a multiple of 16 rows"),
       require(!square || !amax_per_row,
               "the rows of a 16x16 block share a scale, so they must share an amax"),
       require(!square || !recipe.hadamard,
               "the Hadamard transform would make the two orientations of 16x16 blocks differ"),
       require(!square || !stochastic,
               "stochastic rounding would make the two orientations of 16x16 blocks differ"),
       require(!four_over_six || !stochastic,
               "four-over-six chooses by the error of rounding to nearest, so it is not stochastic"),
       require(!four_over_six || !recipe.fast_math, "four-over-six has no fast-math form"),
       require(!stochastic || (recipe.random_state != nullptr && is_aligned(recipe.random_state, 0, 8)),
               "stochastic rounding needs a random state, aligned to 8 bytes")});
}

inline Status check_columnwise(const ConstMatrix& x, const Groups* groups, const Nvfp4Matrix& out) {
  const Status status =
      first_error({check(out, groups != nullptr),
                   require(out.rows == x.cols && out.cols == x.rows,
                           "the columnwise output does not have the input's shape, transposed")});
  if (!status.ok() || groups == nullptr) return status;
  const bool compact = out.row_stride == out.cols / 2 && (out.scales.layout != ScaleLayout::linear ||
                                                          out.scales.row_stride == out.cols / kBlockSize);
  return first_error(
      {require(compact, "the columnwise output of groups is compact, so it can have no row stride"),
       require(groups->scale_offsets == ScaleOffsetRule::packed,
               "FlashInfer's scale offsets are not defined for the columnwise output")});
}

inline Status check(const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
                    const RecipeOutputs& out) {
  const Nvfp4Matrix first = out.rowwise.value_or(out.columnwise.value_or(Nvfp4Matrix{}));
  const Nvfp4Matrix last = out.columnwise.value_or(first);
  return first_error(
      {check_orientations(x, groups, out.rowwise || out.columnwise, out.columnwise.has_value(),
                          recipe.hadamard, first.amax_per_row),
       check(recipe, x.rows, first.amax_per_row),
       out.rowwise ? check_pair(x, *out.rowwise, groups != nullptr) : Status{},
       out.columnwise ? check_columnwise(x, groups, *out.columnwise) : Status{},
       require(first.scale_type == last.scale_type && first.scales.layout == last.scales.layout &&
                   first.scale_max == last.scale_max && first.amax_per_row == last.amax_per_row,
               "the two outputs differ in scale type, scale layout, scale_max or amax_per_row")});
}

inline StagedShape staged_shape(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                                ScaleLayout layout) {
  StagedShape shape{x, layout, out.columnwise || recipe.block == BlockShape::square_16x16};
  if (out.rowwise) shape.scale_row_capacity = scale_row_capacity(out.rowwise->scales, x.cols / kBlockSize);
  if (out.columnwise && layout != ScaleLayout::linear && x.cols > 0) {
    shape.columnwise_block_capacity = out.columnwise->scales.bytes / round_up(x.cols, layout_rows(layout));
  }
  return shape;
}

inline bool has_aligned_data(const RecipeOutputs& out) {
  const auto aligned = [](const std::optional<Nvfp4Matrix>& m) {
    return !m || is_aligned(m->data, m->row_stride, 8);
  };
  return aligned(out.rowwise) && aligned(out.columnwise);
}

template <RecipePath kPath>
inline constexpr std::integral_constant<RecipePath, kPath> kPathTag;

template <class Steps, class Launcher>
Status run_recipe_quantize(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                           const Grouping& grouping, Stream stream) {
  Status status = check(x, grouping.groups, recipe, out);
  if (!status.ok()) return status;
  const Nvfp4Matrix rowwise = out.rowwise.value_or(Nvfp4Matrix{});
  const Nvfp4Matrix columnwise = out.columnwise.value_or(Nvfp4Matrix{});
  const Nvfp4Matrix& either = out.rowwise ? rowwise : columnwise;
  const Launcher launcher{stream};
  StagedGrid grid{};
  status =
      make_staged_grid<Steps>(staged_shape(x, recipe, out, either.scales.layout), grouping, launcher, grid);
  if (!status.ok()) return status;
  const bool aligned = has_aligned_rows(x) && has_aligned_data(out);
  const auto run_on = [&]<RecipePath kPath>(std::integral_constant<RecipePath, kPath>) {
    return [&]<class Variant>(Variant) {
      return launcher.for_each_team(
          grid.tiles(), RecipeTile<Steps, Variant::kType, kPath>{grid, x, rowwise, columnwise, recipe,
                                                                 format_of(either), aligned});
    };
  };
  if (x.type != FloatType::bf16 || !aligned || recipe.four_over_six != FourOverSix::off ||
      either.amax_per_row) {
    status = dispatch_staged<Steps>(x.type, run_on(kPathTag<RecipePath::general>));
  } else if (recipe.block != BlockShape::row_1x16 || recipe.fast_math ||
             recipe.stochastic != Stochastic::off) {
    status = run_variant<Steps, FloatType::bf16, true>(run_on(kPathTag<RecipePath::tuned>));
  } else if (out.rowwise && out.columnwise && !recipe.hadamard &&
             either.scales.layout == ScaleLayout::linear) {
    status = run_variant<Steps, FloatType::bf16, true>(run_on(kPathTag<RecipePath::plain_linear>));
  } else {
    status = run_variant<Steps, FloatType::bf16, true>(run_on(kPathTag<RecipePath::plain>));
  }
  if (!status.ok() || recipe.stochastic == Stochastic::off) return status;
  return launcher.for_each_thread(1, AdvanceRandomState<Steps>{recipe.random_state});
}

struct RecipeQuantizeOp {
  static constexpr auto kShipped = &recipe_quantize;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
                    const RecipeOutputs& out, Workspace workspace, Stream stream) {
    return run_recipe_quantize<Steps, Launcher>(x, recipe, out, {groups, workspace}, stream);
  }
};

}  // namespace fp4check::device
