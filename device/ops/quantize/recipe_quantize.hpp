// Judges a recipe, and launches its tiles.
#pragma once

#include "device/ops/quantize/recipe_tile.hpp"
#include "device/ops/quantize/rowwise_recipe.hpp"
#include "device/ops/quantize/squad_tile.hpp"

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

// It may still have the Hadamard transform.
inline bool is_plain(const Recipe& recipe) {
  return recipe.block == BlockShape::row_1x16 && recipe.four_over_six == FourOverSix::off &&
         !recipe.fast_math && recipe.stochastic == Stochastic::off;
}

inline Status check_columnwise(const ConstMatrix& x, const Groups* groups, const Nvfp4Matrix& out) {
  const Status status =
      first_error({check_in_any_format(out, groups != nullptr),
                   require(out.rows == x.cols && out.cols == x.rows,
                           "the columnwise output does not have the input's shape, transposed")});
  if (!status.ok() || groups == nullptr) return status;

  return first_error(
      {require(is_compact(out), "the columnwise output of groups is compact, so it can have no row stride"),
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
       require(first.format == last.format && first.scale_rule == last.scale_rule,
               "the two outputs differ in format or scale rule"),
       require(record_of(first.format).has_global_scale || (!recipe.hadamard && is_plain(recipe)),
               "the recipe is for NVFP4"),
       out.rowwise ? check_pair(x, *out.rowwise, groups != nullptr) : Status{},
       out.columnwise ? check_columnwise(x, groups, *out.columnwise) : Status{},
       require(first.scale_type == last.scale_type && first.scales.layout == last.scales.layout &&
                   first.scale_max == last.scale_max && first.amax_per_row == last.amax_per_row,
               "the two outputs differ in scale type, scale layout, scale_max or amax_per_row")});
}

inline StagedShape staged_shape(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                                const Nvfp4Matrix& either) {
  const ScaleLayout layout = either.scales.layout;
  StagedShape shape{x, layout, out.columnwise || recipe.block == BlockShape::square_16x16,
                    1 << record_of(either.format).block_shift};
  if (out.rowwise) shape.scale_row_capacity = scale_row_capacity(*out.rowwise);
  if (out.columnwise && layout != ScaleLayout::linear && x.cols > 0) {
    shape.columnwise_block_capacity = out.columnwise->scales.bytes / round_up(x.cols, layout_rows(layout));
  }
  return shape;
}

inline bool has_aligned_data(const RecipeOutputs& out) {
  return (!out.rowwise || has_aligned_blocks(*out.rowwise)) &&
         (!out.columnwise || has_aligned_blocks(*out.columnwise));
}

inline bool runs_in_squads(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out) {
  if (!out.rowwise || !out.columnwise) return false;
  return x.type != FloatType::f32 && has_aligned_rows(x) && recipe.four_over_six == FourOverSix::off &&
         !recipe.fast_math && recipe.stochastic == Stochastic::off &&
         suits_squads(*out.rowwise, kSquadCols) && suits_squads(*out.columnwise, kSquadRows);
}

template <RecipePath kPath>
inline constexpr std::integral_constant<RecipePath, kPath> kPathTag;

// Calls run_on(path)(variant).
template <class Steps, class RunOn>
Status choose_path(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                   const Nvfp4Matrix& either, bool aligned, const RunOn& run_on) {
  const auto tuned = [&](auto path) {
    return run_with_type<OnlyNarrowTypes<Steps>, true>(x.type, run_on(path));
  };
  const bool compares = recipe.four_over_six != FourOverSix::off;
  const bool is_tuned =
      either.amax_per_row ? Steps::kTakesShortcuts && is_plain(recipe) : Steps::kTakesShortcuts || !compares;
  if (x.type == FloatType::f32 || !aligned || !is_tuned)
    return dispatch_staged<Steps>(x.type, run_on(kPathTag<RecipePath::general>));
  if constexpr (Steps::kTakesShortcuts) {
    if (either.amax_per_row) return tuned(kPathTag<RecipePath::amax_by_line>);
    if (compares) return tuned(kPathTag<RecipePath::four_over_six>);
    if (recipe.block == BlockShape::square_16x16 && !recipe.fast_math)
      return tuned(kPathTag<RecipePath::square>);
    if (!recipe.fast_math && recipe.stochastic != Stochastic::off)
      return tuned(kPathTag<RecipePath::stochastic>);
    if (is_plain(recipe)) {
      if (recipe.hadamard)
        return run_variant<Steps, FloatType::bf16, true>(run_on(kPathTag<RecipePath::hadamard>));
      if (out.rowwise && out.columnwise && either.scales.layout == ScaleLayout::linear)
        return tuned(kPathTag<RecipePath::plain_linear>);
      return tuned(kPathTag<RecipePath::plain>);
    }
  }
  return tuned(kPathTag<RecipePath::tuned>);
}

template <class Steps, class Launcher>
Status run_staged_recipe(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                         const Grouping& grouping, Stream stream) {
  const Nvfp4Matrix rowwise = out.rowwise.value_or(Nvfp4Matrix{});
  const Nvfp4Matrix columnwise = out.columnwise.value_or(Nvfp4Matrix{});
  const Nvfp4Matrix& either = out.rowwise ? rowwise : columnwise;
  const Launcher launcher{stream};
  StagedGrid grid{};
  const Status status =
      make_staged_grid<Steps>(staged_shape(x, recipe, out, either), grouping, launcher, grid);
  if (!status.ok()) return status;

  const bool aligned = has_aligned_rows(x) && has_aligned_data(out);
  return with_format<Steps>(either, [&]<class Format>(const Format& format) {
    const auto run_on = [&]<RecipePath kPath>(std::integral_constant<RecipePath, kPath>) {
      return [&]<class Variant>(Variant) {
        return launcher.for_each_team(
            grid.tiles(), RecipeTile<Steps, Variant::kType, kPath, Format>{grid, x, rowwise, columnwise,
                                                                           recipe, format, aligned});
      };
    };
    if constexpr (Format::kHasGlobalScale) {
      return choose_path<Steps>(x, recipe, out, either, aligned, run_on);
    } else {
      return dispatch_staged<Steps>(x.type, run_on(kPathTag<RecipePath::general>));
    }
  });
}

template <class Steps, class Launcher>
Status run_recipe_quantize(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out,
                           const Grouping& grouping, Stream stream) {
  if (const Status status = check(x, grouping.groups, recipe, out); !status.ok()) return status;
  const Status status = [&] {
    if constexpr (Steps::kTakesShortcuts) {
      if (runs_in_registers(x, recipe, out)) {
        return launch_quantize_tiles<Steps, Launcher>(x, *out.rowwise, format_of(*out.rowwise), grouping,
                                                      stream,
                                                      RowwiseRecipeSource<Steps>{{}, recipe.fast_math});
      }
      if (grouping.groups == nullptr && runs_in_squads(x, recipe, out) && Launcher::has_squads())
        return launch_squads<Steps>(x, recipe, *out.rowwise, *out.columnwise, Launcher{stream});
    }
    return run_staged_recipe<Steps, Launcher>(x, recipe, out, grouping, stream);
  }();
  if (!status.ok() || recipe.stochastic == Stochastic::off) return status;
  return Launcher{stream}.for_each_thread(1, AdvanceRandomState<Steps>{recipe.random_state});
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
