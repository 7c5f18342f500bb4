// Multiplies packed operands in plain loops, for the host backend.
#pragma once

#include <vector>

#include "device/ops/gemm/gemm_epilogue.hpp"

namespace fp4check::device {

// For each place of a job, the weights of the run of columns from `col` on.
template <class Steps>
void decode_weight_run(const std::uint8_t* weights, int col, std::vector<Run>& places) {
  for (std::size_t slice = 0; slice < places.size() / kSliceLength; ++slice) {
    const std::uint8_t* panel = weights + slice * kWeightSliceBytes + panel_offset(col);
    for (int thread = 0; thread < 2 * kRunLength; ++thread) {
      const WeightPiece piece = load_piece(panel, col % kPanelRows * 2 + thread);
      const std::uint32_t scales = Steps::widen_scales(piece.scales);
      for (int step = 0; step < 4; ++step) {
        const Words<16> fragment = weight_fragment<Steps>(piece, scales, step);
        FP4CHECK_UNROLL_ON_HOST
        for (int i = 0; i < 8; ++i) {
          const int place = 16 * step + i / 4 * 8 + thread % 4 * 2 + i % 2;
          places[slice * kSliceLength + place].value[thread / 4 * 2 + i / 2 % 2] =
              element_of<FloatType::bf16>(fragment.word, i);
        }
      }
    }
  }
}

// A product of two BF16 values is exact in FP32, so only the additions round.
inline Run sum_row(const std::uint8_t* tokens, int height, int row, const std::vector<Run>& weights) {
  Run sums{};
  for (std::size_t chunk = 0; chunk < weights.size() / 8; ++chunk) {
    const auto words = load<Words<16>>(tokens + chunk / 8 * height * kTokenRowBytes +
                                       token_chunk_offset(row, static_cast<int>(chunk % 8)));
    FP4CHECK_UNROLL_ON_HOST
    for (int place = 0; place < 8; ++place) {
      const float token = element_of<FloatType::bf16>(words.word, place);
      for (int i = 0; i < kRunLength; ++i) sums.value[i] += token * weights[8 * chunk + place].value[i];
    }
  }
  return sums;
}

template <class Steps>
void multiply_in_loops(const PackedProduct& product) {
  const GemmTiling& tiling = product.tiling;
  std::vector<Run> weights;
  for (std::uint32_t index = 0; index < tiling.jobs(); ++index) {
    const GemmJob job = tiling.job<Steps>(index);
    const Coefficients coefficients = product.coefficients<Steps>(job);
    weights.resize(static_cast<std::size_t>(job.slices) * kSliceLength);
    const auto cols =
        smaller<std::int64_t>(std::int64_t{tiling.panels} * kPanelRows, tiling.n - job.first_col);
    for (int col = 0; col < cols; col += kRunLength) {
      decode_weight_run<Steps>(product.weights + job.weights_offset, col, weights);
      for (int row = 0; row < tiling.height && Steps::stores_row(row, job.rows); ++row) {
        product.deliver<Steps>(job, coefficients, row, col,
                               sum_row(product.tokens + job.tokens_offset, tiling.height, row, weights));
      }
    }
  }
}

}  // namespace fp4check::device
