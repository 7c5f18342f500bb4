// A GEMM whose operands have an amax for each row. Any tactic leaves its plain sums in the workspace, and
// one more pass gives each its own factor.
#pragma once

#include "device/ops/gemm/gemm_epilogue.hpp"

namespace fp4check::device {

inline SplitSums take_unscaled_sums(WorkspaceParts& parts, const GemmProblem& p) {
  return take_split_sums(parts, p.has_row_amax() ? 1 : 0, p.m(), p.n());
}

inline GemmProblem without_epilogue(GemmProblem p) {
  p.alpha = nullptr;
  p.beta = nullptr;
  p.bias = {};
  p.unscaled = true;
  return p;
}

template <class Steps>
struct ScaleRowsTile {
  SplitSums sums;
  Epilogue epilogue;

  [[nodiscard]] std::int64_t tiles() const {
    return ceil_div(sums.rows * sums.pitch / kRunLength, kTileThreads);
  }

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const std::int64_t first = (std::int64_t{tile} * kTileThreads + thread) * kRunLength;
    const std::int64_t row = first / sums.pitch;
    const std::int64_t col = first - row * sums.pitch;
    if (row >= sums.rows) return;
    const float alpha = epilogue.alpha != nullptr ? *epilogue.alpha : 1;
    const GlobalScale of_a = epilogue.a.of_row<Steps>(row);
    const auto factor_of = [&](int i) {
      return Steps::global_factor(alpha, of_a,
                                  epilogue.b.of_row<Steps>(smaller(col + i, epilogue.d.cols - 1)));
    };
    epilogue.finish<Steps>(epilogue.coefficients<Steps>(0), row, col, load<Run, 16>(sums.at(0, row, col)),
                           factor_of);
  }
};

}  // namespace fp4check::device
