// Fast math and an amax for each row need no staged tile, if there is only the rowwise output.
#pragma once

#include "device/ops/quantize/quantize.hpp"
#include "device/steps/recipe.hpp"

namespace fp4check::device {

// Other tensors take the staged tiles.
struct AlignedNarrowTypes {
  static constexpr bool builds(FloatType type, bool aligned) { return type != FloatType::f32 && aligned; }
};

template <class Steps>
struct RowwiseRecipeSource : PlainSource<Steps> {
  using Built = AlignedNarrowTypes;

  bool fast_math;

  template <FloatType kType>
  [[nodiscard]] FP4CHECK_STEP auto quantizer(const Nvfp4Matrix& out, const ThreadPlace& place,
                                             const ScaleFormat& format) const {
    return [&](const Block<kType>& block, int turn) {
      const float amax = out.amax_per_row
                             ? out.amax[Steps::row_amax_index(place.band.first_row + place.row + turn)]
                             : amax_at<Steps>(out.amax, place.band.amax_index, format);
      const Scaling scaling{format, amax, Steps::global_encode(amax, format)};
      const float block_amax = Steps::template block_amax<kType>(block);
      const std::uint32_t code = Steps::encode_scale(Steps::block_scale(block_amax, scaling.global), format);
      const float multiplier = recipe_multiplier<Steps>(code, scaling, block_amax, fast_math);
      Recipe recipe;
      recipe.fast_math = fast_math;
      return QuantizedBlock<>{
          encode_block<Steps, kType>(block, multiplier, recipe, [] { return Words<16>{}; }), code};
    };
  }
};

inline bool runs_in_registers(const ConstMatrix& x, const Recipe& recipe, const RecipeOutputs& out) {
  return out.rowwise && !out.columnwise && recipe.block == BlockShape::row_1x16 &&
         recipe.four_over_six == FourOverSix::off && recipe.stochastic == Stochastic::off &&
         record_of(out.rowwise->format).has_global_scale &&
         AlignedNarrowTypes::builds(x.type, has_aligned_rows(x) && has_aligned_blocks(*out.rowwise));
}

}  // namespace fp4check::device
