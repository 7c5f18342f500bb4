// Golden models of TransformerEngine's training recipe. See docs/reference/recipe.md.
// The columnwise output is quantize() of each group's matrix in columnwise_values().
#pragma once

#include "fp4check/reference/groups.hpp"
#include "fp4check/reference/quantize.hpp"
#include "fp4check/reference/stochastic.hpp"

namespace fp4check::reference {

enum class BlockShape { row_1x16, square_16x16 };
enum class FourOverSix { off, mae, mse };

// Which random bits each block gets.
struct RandomSource {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  bool columnwise = false;     // The matrix being quantized is a transpose.
  std::int64_t first_row = 0;  // Of its group, in the whole matrix before any transpose.
};

struct Recipe {
  BlockShape block = BlockShape::row_1x16;
  FourOverSix four_over_six = FourOverSix::off;
  bool fast_math = false;
  Stochastic stochastic = Stochastic::off;
  RandomSource random;
  bool propagates_nan = false;  // As the kernel that is fused with the Hadamard transform does.
};

// Throws std::invalid_argument, with the reason, for a combination that makes no sense.
Quantized quantize(const FloatMatrix& x, const QuantizeOptions& options, const Recipe& recipe);

// The FP32 values that quantize() rounds to E2M1.
std::vector<float> scaled_elements(const FloatMatrix& x, const QuantizeOptions& options,
                                   const Recipe& recipe);

std::vector<float> row_amax(const FloatMatrix& x);

// How the random Hadamard transform adds its 16 terms.
enum class HadamardSum {
  butterfly,  // In FP32: terms 1, 2, 4 and then 8 apart.
  hopper,     // As one step of the tensor cores of that name.
};

// Each group as a [cols, rows] matrix of x's type, one after another, after the transform if there is one.
// Groups have a multiple of 16 rows. The transform takes BF16.
std::vector<std::uint8_t> columnwise_values(const FloatMatrix& x, const Groups& groups,
                                            std::optional<HadamardSum> hadamard);

// The byte at which each group's columnwise scales start, and last, the one at which they all end.
std::vector<std::int64_t> columnwise_scale_offsets(const Groups& groups, std::int64_t cols,
                                                   ScaleLayout layout);

}  // namespace fp4check::reference
