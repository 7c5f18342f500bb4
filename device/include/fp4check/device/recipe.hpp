// Quantize as in NVFP4 training: both orientations in one pass over x. See docs/reference/recipe.md.
// `groups` is null for one tensor, which needs no workspace; else see grouped_workspace_bytes().
#pragma once

#include <optional>

#include "fp4check/device/grouped.hpp"

namespace fp4check::device {

enum class BlockShape { row_1x16, square_16x16 };
enum class FourOverSix { off, mae, mse };
enum class Stochastic { off, te, cvt_rs };

struct Recipe {
  BlockShape block = BlockShape::row_1x16;
  bool hadamard = false;  // Of the columnwise output only. x must be BF16.
  FourOverSix four_over_six = FourOverSix::off;
  bool fast_math = false;
  Stochastic stochastic = Stochastic::off;
  std::uint64_t* random_state = nullptr;  // The seed, then the offset, to which each stochastic call adds 1.
  // If x is part of a taller matrix, its place there, so that it draws the random bits that the whole would.
  std::int64_t first_row = 0;
};

// Either may be left out. They have the same scale type, scale layout, scale_max and amax_per_row.
struct RecipeOutputs {
  std::optional<Nvfp4Matrix> rowwise;
  // [cols, rows]. With groups it is compact, and holds each group's own transpose, one after another.
  std::optional<Nvfp4Matrix> columnwise;
};

// Either pointer may be null. Each takes one value, one for each group, or one for each row of its output.
struct RecipeAmax {
  float* rowwise = nullptr;
  float* columnwise = nullptr;
  bool per_row = false;
  bool hadamard = false;                    // The columnwise amax is taken after the transform.
  BlockShape block = BlockShape::row_1x16;  // Decides only which offsets are bad.
};

// A columnwise result and 16x16 blocks need a multiple of 16 rows in each group. An offset that is not at one
// is reported as kStatusInsideARow.
Status recipe_amax(const ConstMatrix& x, const Groups* groups, const RecipeAmax& result, Workspace workspace,
                   Stream stream);

Status recipe_quantize(const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
                       const RecipeOutputs& out, Workspace workspace, Stream stream);

}  // namespace fp4check::device
