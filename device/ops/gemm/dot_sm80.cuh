// Dot products that go through nothing but the tensor cores.
#pragma once

#include "device/cuda/launch.cuh"
#include "device/cuda/ptx_sm80.cuh"
#include "device/ops/common/arguments.hpp"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm80 {

// A warp multiplies eight rows of `a` by the same rows of `b`, and keeps the diagonal.
template <class Steps, FloatType kType>
__global__ void __launch_bounds__(kTileThreads)
    dot_kernel(ConstMatrix a, ConstMatrix b, const float* c, float* d) {
  begin_kernel<Steps>();
  const std::int64_t row = (std::int64_t{blockIdx.x} * kTileThreads + threadIdx.x) / 4;
  const int pair = static_cast<int>(threadIdx.x % 4);
  // Zeros fill up the last instruction. They take no part in a sum.
  const auto pair_at = [&](const ConstMatrix& matrix, std::int64_t col) -> std::uint32_t {
    if (row >= matrix.rows || col >= matrix.cols) return 0;
    const std::int64_t offset = Steps::element_offset(row, matrix.row_stride, col + 2 * pair);
    return load<std::uint32_t, 2>(static_cast<const std::uint16_t*>(matrix.data) + offset);
  };
  const float start = row < a.rows ? c[row] : 0;
  float sums[4] = {start, start, 0, 0};
  for (std::int64_t col = 0; col < a.cols; col += 16) {
    mma_k16<kType>(sums, {pair_at(a, col), 0, pair_at(a, col + 8), 0}, pair_at(b, col), pair_at(b, col + 8));
  }
  if (row < a.rows && pair == row % 8 / 2) d[row] = row % 2 == 0 ? sums[0] : sums[1];
}

template <class Steps>
Status launch_dot(const ConstMatrix& a, const ConstMatrix& b, const float* c, float* d, Stream stream) {
  const Status status = first_error(
      {require(a.rows >= 0 && a.cols >= 0 && a.cols % 8 == 0, "a row's length is not a multiple of 8"),
       require(a.rows == b.rows && a.cols == b.cols, "the operands differ in shape"),
       require(a.type == b.type && a.type != FloatType::f32, "the operands are not both BF16 or both FP16"),
       check_storage(a), check_storage(b),
       require(a.rows == 0 || (c != nullptr && d != nullptr && is_aligned(c, 0, 4) && is_aligned(d, 0, 4)),
               "c or d is null, or not aligned FP32 values")});
  if (!status.ok()) return status;
  const auto kernel =
      a.type == FloatType::bf16 ? dot_kernel<Steps, FloatType::bf16> : dot_kernel<Steps, FloatType::f16>;
  return launch(kernel, {ceil_div(a.rows, kTileThreads / 4), kTileThreads}, stream, a, b, c, d);
}

}  // namespace fp4check::device::sm80
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
