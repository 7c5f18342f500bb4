// Hands a panel's sums to the epilogue. mma.sync and wgmma leave them in the same registers.
#pragma once

#include "device/ops/gemm/gemm_epilogue.hpp"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device {

// Where a panel's threads turn 16 rows of sums into runs, so that stores fill whole cache lines.
struct alignas(16) SumsExchange {
  static constexpr int kRows = 16;
  float sums[kRows][kPanelRows + 4];  // The padding spreads the rows over the banks.
};

__device__ __forceinline__ void sync_panel_threads(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kPanelThreads) : "memory");
}

// Register 4j + i of thread t holds row 8j + 2(t % 4) + i % 2, and column 2(t / 4) + i / 2.
// Only constants may index registers, and `asm` keeps the compiler from merging the turns into one that does
// not.
template <int kCount>
__device__ __forceinline__ void write_turn(int turn, int thread, const float (&sums)[kCount],
                                           SumsExchange& exchange) {
  const auto first =
      static_cast<unsigned>(__cvta_generic_to_shared(&exchange.sums[thread % 4 * 2][thread / 4 * 2]));
  FP4CHECK_UNROLL
  for (int known = 0; known < kCount / 8; ++known) {
    if (known != turn) continue;
    FP4CHECK_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int index = 8 * known + i / 2 * 4 + i % 2;
      const unsigned target = first + (i / 2 * 8 + i % 2) * sizeof exchange.sums[0];
      asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(target), "f"(sums[index]), "f"(sums[index + 2])
                   : "memory");
    }
  }
}

template <class Steps, int kCount>
__device__ __forceinline__ void deliver_panel_sums(const PackedProduct& product, const GemmJob& job,
                                                   int first_row, int panel, const float (&sums)[kCount],
                                                   SumsExchange& exchange, int barrier) {
  constexpr int kRunsInRow = kPanelRows / kRunLength;
  const int thread = static_cast<int>(threadIdx.x % kPanelThreads);
  const int col = thread % kRunsInRow * kRunLength;
  const Coefficients coefficients = product.coefficients<Steps>(job);
  // The loop stays rolled, so that the epilogue is not compiled once for each turn.
#pragma unroll 1
  for (int turn = 0; turn < kCount / 8 && first_row < job.rows; ++turn, first_row += SumsExchange::kRows) {
    sync_panel_threads(barrier);
    write_turn(turn, thread, sums, exchange);
    sync_panel_threads(barrier);
    FP4CHECK_UNROLL
    for (int i = 0; i < 8 / kRunLength; ++i) {
      const int row = (i * kPanelThreads + thread) / kRunsInRow;
      product.deliver<Steps>(job, coefficients, first_row + row, panel * kPanelRows + col,
                             load<Run, 16>(&exchange.sums[row][col]));
    }
  }
}

}  // namespace fp4check::device
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
