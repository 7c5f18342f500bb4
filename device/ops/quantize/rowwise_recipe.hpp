// A recipe that has only the rowwise output, and 1x16 blocks, runs in the plain quantizer's registers.
#pragma once

#include "device/ops/quantize/quantize.hpp"
#include "device/steps/recipe.hpp"

namespace fp4check::device {

// Other tensors take the staged tiles.
struct AlignedNarrowTypes {
  static constexpr bool builds(FloatType type, bool aligned) { return type != FloatType::f32 && aligned; }
};

// Instruction issue bounds these kernels, so each is compiled without what it does not need.
enum class RowwiseRecipe { nearest, stochastic, four_over_six };

template <class Steps, RowwiseRecipe kKind>
struct RecipeSource : PlainSource<Steps> {
  using Built = AlignedNarrowTypes;

  Recipe requested;

  // Gives what quantizes the thread's block of each turn.
  template <FloatType kType>
  [[nodiscard]] FP4CHECK_STEP auto quantizer(const Nvfp4Matrix& out, const ThreadPlace& place,
                                             const ScaleFormat& format) const {
    const std::int64_t first_row = place.band.first_row + place.row;
    const float amax = amax_at<Steps>(out.amax, place.band.amax_index, format);
    const Scaling of_tensor{format, amax, Steps::global_encode(amax, format)};
    // Drawn together, the turns share Philox's keys.
    Words<16> random[PlainSource<Steps>::kTile.rows_per_thread] = {};
    if constexpr (kKind == RowwiseRecipe::stochastic) {
      const RandomState state = Steps::read_random_state(requested.random_state);
      std::int64_t row = requested.first_row + first_row;
      FP4CHECK_UNROLL
      for (Words<16>& words : random)
        words = philox<Steps>(state, Steps::block_number(false, row++, place.col * kBlockSize, out.cols));
    }
    return [this, &out, first_row, of_tensor, random](const Block<kType>& block, int turn) {
      Scaling scaling = of_tensor;
      if (kKind == RowwiseRecipe::nearest && out.amax_per_row) {
        scaling.amax = out.amax[Steps::row_amax_index(first_row + turn)];
        scaling.global = Steps::global_encode(scaling.amax, scaling.format);
      }
      const float block_amax = Steps::template block_amax<kType>(block);
      const auto error_under = [&](float scale) {
        return row_error<Steps, kType>(block, block_amax, scale, scaling, requested.four_over_six);
      };
      const std::uint32_t code =
          kKind == RowwiseRecipe::four_over_six
              ? four_or_six<Steps>(block_amax, scaling, error_under)
              : Steps::encode_scale(Steps::block_scale(block_amax, scaling.global), scaling.format);
      const float multiplier = recipe_multiplier<Steps>(code, scaling, block_amax, recipe().fast_math);
      return QuantizedBlock<>{
          encode_block<Steps, kType>(block, multiplier, recipe(), [&] { return random[turn]; }), code};
    };
  }

 private:
  [[nodiscard]] FP4CHECK_STEP Recipe recipe() const {
    Recipe known;
    known.fast_math = kKind != RowwiseRecipe::four_over_six && requested.fast_math;
    if (kKind == RowwiseRecipe::stochastic)
      known.stochastic = requested.stochastic == Stochastic::te ? Stochastic::te : Stochastic::cvt_rs;
    return known;
  }
};

inline RowwiseRecipe rowwise_kind(const Recipe& recipe) {
  if (recipe.four_over_six != FourOverSix::off) return RowwiseRecipe::four_over_six;
  return recipe.stochastic != Stochastic::off ? RowwiseRecipe::stochastic : RowwiseRecipe::nearest;
}

inline bool runs_in_registers(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out) {
  return out.rowwise && !out.columnwise && recipe.block == BlockShape::row_1x16 && x.rows > 0 &&
         record_of(out.rowwise->format).has_global_scale &&
         (!out.rowwise->amax_per_row || rowwise_kind(recipe) == RowwiseRecipe::nearest) &&
         AlignedNarrowTypes::builds(x.type, has_aligned_rows(x) && has_aligned_blocks(*out.rowwise));
}

template <class Steps, class Launcher>
Status run_rowwise_recipe(const ConstMatrix& x, const Recipe& recipe, const Nvfp4Matrix& out,
                          const Grouping& grouping, Stream stream) {
  const auto run = [&](const auto& source) {
    return launch_quantize_tiles<Steps, Launcher>(x, out, format_of(out), grouping, stream, source);
  };
  const RowwiseRecipe kind = rowwise_kind(recipe);
  if (kind == RowwiseRecipe::nearest) return run(RecipeSource<Steps, RowwiseRecipe::nearest>{{}, recipe});
  if (kind == RowwiseRecipe::stochastic)
    return run(RecipeSource<Steps, RowwiseRecipe::stochastic>{{}, recipe});
  return run(RecipeSource<Steps, RowwiseRecipe::four_over_six>{{}, recipe});
}

}  // namespace fp4check::device
