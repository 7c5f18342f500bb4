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

// Calls store_pair(address, left, right) for each two neighbouring sums of the thread's in a row.
template <class Steps, int kCount, class Element, class StorePair>
__device__ __forceinline__ void for_each_pair(const float (&sums)[kCount], int rows, Element* first,
                                              std::int64_t row_stride, const StorePair& store_pair) {
  const int own_row = static_cast<int>(threadIdx.x % 4 * 2);
  first += own_row * row_stride;
  FP4CHECK_UNROLL
  for (int j = 0; j < kCount / 4; ++j, first += 8 * row_stride) {
    FP4CHECK_UNROLL
    for (int i = 0; i < 2; ++i) {
      if (Steps::stores_row(own_row + 8 * j + i, rows))
        store_pair(first + i * row_stride, sums[4 * j + i], sums[4 * j + i + 2]);
    }
  }
}

// The usual results go straight from the registers, so that the next job starts sooner. False for the others.
template <class Steps, int kCount>
__device__ __forceinline__ bool store_panel_sums(const PackedProduct& product, const GemmJob& job,
                                                 const Coefficients& given, int panel,
                                                 const float (&sums)[kCount]) {
  const std::int64_t first_col = std::int64_t{job.first_col} + panel * kPanelRows;
  if (first_col + kPanelRows > product.tiling.n) return false;
  const std::int64_t col = first_col + threadIdx.x % kPanelThreads / 4 * 2;
  if (product.tiling.leaves_splits()) {
    for_each_pair<Steps>(sums, job.rows, product.split_sums.at(job.split, job.first_row, col),
                         product.split_sums.pitch, [](float* target, float left, float right) {
                           store<8>(target, Words<8>{{bits_of(left), bits_of(right)}});
                         });
    return true;
  }
  const Epilogue& epilogue = product.epilogue;
  const Matrix& d = epilogue.d;
  if (epilogue.beta != nullptr || !epilogue.aligned || d.type == FloatType::f32) return false;
  // Adding -0 changes nothing, not even a zero's sign.
  const Run bias = epilogue.bias.data != nullptr
                       ? Epilogue::load_run<Steps>(epilogue.bias, given.bias_row, col, 2)
                       : Run{{-0.0F, -0.0F}};
  const auto store_as = [&]<FloatType kType>(std::integral_constant<FloatType, kType>) {
    for_each_pair<Steps>(
        sums, job.rows, static_cast<std::uint16_t*>(d.data) + job.first_row * d.row_stride + col,
        d.row_stride, [&](std::uint16_t* target, float left, float right) {
          store<4>(target,
                   Steps::template round_pair<kType>(
                       Steps::add_bias(Steps::scale_sum(given.factor, left), bias.value[0], given.factor),
                       Steps::add_bias(Steps::scale_sum(given.factor, right), bias.value[1], given.factor)));
        });
  };
  d.type == FloatType::bf16 ? store_as(std::integral_constant<FloatType, FloatType::bf16>{})
                            : store_as(std::integral_constant<FloatType, FloatType::f16>{});
  return true;
}

}  // namespace fp4check::device
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
