// The `portable` tactic: the jobs of `hopper`, in the same order of K, through mma.sync.
// A block takes up to 64 rows of a job for one panel, and loads each slice while it multiplies the last.
#pragma once

#include "device/cuda/launch.cuh"
#include "device/cuda/ptx_sm80.cuh"
#include "device/ops/gemm/panel_sums.cuh"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm80 {

inline constexpr int kBlockRows = 64;
inline constexpr int kChunksPerThread = kBlockRows * 8 / kPanelThreads;

FP4CHECK_STEP constexpr int blocks_per_job(const GemmTiling& tiling) {
  return tiling.panels * static_cast<int>(ceil_div(tiling.height, kBlockRows));
}

// One thread's share of a slice.
struct SliceShare {
  WeightPiece weights;
  Words<16> chunks[kChunksPerThread];
};

__device__ __forceinline__ SliceShare load_share(const std::uint8_t* panel, const std::uint8_t* tokens,
                                                 int rows) {
  SliceShare share{load_piece(panel, static_cast<int>(threadIdx.x))};
  FP4CHECK_UNROLL
  for (int i = 0; i < kChunksPerThread; ++i) {
    const int chunk = i * kPanelThreads + static_cast<int>(threadIdx.x);
    if (chunk / 8 < rows) share.chunks[i] = load<Words<16>>(tokens + 16 * chunk);
  }
  return share;
}

template <class Steps>
__device__ __forceinline__ void add_slice(const WeightPiece& piece, const std::uint8_t* tokens, int rows,
                                          float (&sums)[kBlockRows / 2]) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  const std::uint32_t scales = Steps::widen_scales(piece.scales);
  FP4CHECK_UNROLL
  for (int step = 0; step < 4; step += 2) {
    const Words<16> first = weight_fragment<Steps>(piece, scales, step);
    const Words<16> second = weight_fragment<Steps>(piece, scales, step + 1);
    FP4CHECK_UNROLL
    for (int row = 0; row < kBlockRows; row += 8) {
      if (row >= rows) break;
      const Words<16> chunks =
          load_matrices(tokens + token_chunk_offset(row + lane % 8, 2 * step + lane / 8));
      mma_k16<FloatType::bf16>(sums + row / 2, first, chunks.word[0], chunks.word[1]);
      mma_k16<FloatType::bf16>(sums + row / 2, second, chunks.word[2], chunks.word[3]);
    }
  }
}

template <class Steps>
__global__ void __launch_bounds__(kPanelThreads) gemm_kernel(const __grid_constant__ PackedProduct product) {
  __shared__ Words<16> staged[2][kBlockRows * 8];
  __shared__ SumsExchange exchange;
  begin_kernel<Steps>();
  const int height = product.tiling.height;
  const std::uint32_t index = blockIdx.x / blocks_per_job(product.tiling);
  if (index >= product.tiling.jobs()) return;
  const GemmJob job = product.tiling.job<Steps>(index);
  const int part = static_cast<int>(blockIdx.x % blocks_per_job(product.tiling));
  const int panel = part % product.tiling.panels;
  const int first_row = part / product.tiling.panels * kBlockRows;
  const int rows = job.rows - first_row;
  if (rows <= 0 || panel * kPanelRows >= product.tiling.n - job.first_col) return;

  const std::uint8_t* weights = product.weights + job.weights_offset + panel * kPanelBytes;
  const std::uint8_t* tokens = product.tokens + job.tokens_offset + first_row * kTokenRowBytes;
  float sums[kBlockRows / 2] = {};
  SliceShare next = job.slices > 0 ? load_share(weights, tokens, rows) : SliceShare{};
  for (int slice = 0; slice < job.slices; ++slice) {
    const WeightPiece piece = next.weights;
    FP4CHECK_UNROLL
    for (int i = 0; i < kChunksPerThread; ++i)
      staged[slice % 2][i * kPanelThreads + threadIdx.x] = next.chunks[i];
    weights += kWeightSliceBytes;
    tokens += height * kTokenRowBytes;
    if (slice + 1 < job.slices) next = load_share(weights, tokens, rows);
    __syncthreads();
    add_slice<Steps>(piece, reinterpret_cast<const std::uint8_t*>(staged[slice % 2]), rows, sums);
  }
  deliver_panel_sums<Steps>(product, job, first_row, panel, sums, exchange, 0);
}

template <class Steps>
Status launch_gemm(const PackedProduct& product, Stream stream) {
  const std::int64_t blocks = product.tiling.most_jobs() * blocks_per_job(product.tiling);
  return launch(gemm_kernel<Steps>, {blocks, kPanelThreads}, stream, product);
}

}  // namespace fp4check::device::sm80
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
