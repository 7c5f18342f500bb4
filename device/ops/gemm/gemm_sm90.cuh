// The `hopper` tactic. One block stays on each multiprocessor and takes jobs in turn: one thread streams the
// packed operands through a ring of shared memory, and each warpgroup decodes a panel for its own wgmmas.
#pragma once

#include "device/cuda/launch.cuh"
#include "device/cuda/ptx_sm90.cuh"
#include "device/ops/gemm/panel_sums.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900 && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error "wgmma needs the target 90a, not 90"
#endif

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm90 {

template <int kBandHeight>
struct Ring {
  static constexpr int kHeight = kBandHeight;
  static constexpr int kSlices = kHeight <= 64 ? kPaddedSlices : 1;  // In a stage.
  static constexpr int kMostStages = 8;
  static constexpr int kPanels = job_panels(kHeight);
  static constexpr int kWarps = kPanels * kPanelThreads / 32;
  static constexpr int kThreads = (kPanels + 1) * kPanelThreads;  // The last warpgroup copies.
  static constexpr int kCopyRegisters = 32;
  static constexpr int kPanelRegisters = kPanels == 2 ? 232 : 112;
  static constexpr int kTokenBytes = kHeight * kTokenRowBytes;
  static constexpr int kWeightBytes = kPanels * kPanelBytes;
  static constexpr int kStages = smaller<int>(
      kMostStages, (226 * 1024 - kPanels * sizeof(SumsExchange)) / (kSlices * (kTokenBytes + kWeightBytes)));
  static_assert(kSlices == 1 || kPanels == kTilePanels, "a stage's weights must be contiguous");

  alignas(1024) std::uint8_t tokens[kStages][kSlices][kTokenBytes];
  std::uint8_t weights[kStages][kSlices][kWeightBytes];
  SumsExchange exchange[kPanels];
  Barrier filled[kStages];
  Barrier drained[kStages];
};

template <int kStages>
struct RingCursor {
  int stage = 0;
  std::uint32_t parity = 0;

  __device__ __forceinline__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

// L2 is coherent, so this is safe even while an earlier kernel still writes the weights.
template <class Steps, class Ring>
__device__ __forceinline__ void prefetch_first_weights(const PackedProduct& product) {
  constexpr int kPrefetchedSlices = Ring::kHeight <= 64 ? 24 : 8;
  if (product.tiling.axis != GroupAxis::none) return;  // The jobs are not known yet.
  const GemmJob job = product.tiling.job<Steps>(blockIdx.x);
  const int slice = static_cast<int>(threadIdx.x % 32);
  if (slice < smaller(job.slices, kPrefetchedSlices)) {
    prefetch_to_l2(product.weights + job.weights_offset + slice * kWeightSliceBytes, Ring::kWeightBytes);
  }
}

template <class Steps, class Ring>
__device__ __forceinline__ void copy_operands(const PackedProduct& product, Ring& ring) {
  RingCursor<Ring::kStages> cursor;
  const std::uint32_t jobs = product.tiling.jobs();
  const bool reads_weights_once = product.tiling.bands == 1 || product.tiling.axis == GroupAxis::m;
  for (std::uint32_t index = blockIdx.x; index < jobs; index += gridDim.x) {
    const GemmJob job = product.tiling.job<Steps>(index);
    const std::uint8_t* tokens = product.tokens + job.tokens_offset;
    const std::uint8_t* weights = product.weights + job.weights_offset;
    const int token_bytes = job.rows * kTokenRowBytes;
    for (int slice = 0; slice < job.slices; slice += Ring::kSlices, cursor.advance()) {
      Barrier& filled = ring.filled[cursor.stage];
      ring.drained[cursor.stage].wait(cursor.parity ^ 1);
      filled.arrive_expecting(Ring::kSlices * (token_bytes + Ring::kWeightBytes));
      if (reads_weights_once) {
        bulk_copy_once(ring.weights[cursor.stage], weights, Ring::kSlices * Ring::kWeightBytes, filled);
      } else {
        bulk_copy(ring.weights[cursor.stage], weights, Ring::kSlices * Ring::kWeightBytes, filled);
      }
      weights += Ring::kSlices * kWeightSliceBytes;
      FP4CHECK_UNROLL
      for (int i = 0; i < Ring::kSlices; ++i, tokens += Ring::kTokenBytes) {
        bulk_copy(ring.tokens[cursor.stage][i], tokens, token_bytes, filled);
      }
    }
  }
}

// A stage's wgmmas go in two batches, so that one is decoded while the other runs.
template <class Steps, class Ring>
__device__ __forceinline__ void sum_slices(int slices, Ring& ring, RingCursor<Ring::kStages>& cursor,
                                           float (&sums)[Ring::kHeight / 2]) {
  constexpr int kBatchSteps = 2 * Ring::kSlices;
  const int panel = static_cast<int>(threadIdx.x / kPanelThreads);
  const bool leads_warp = threadIdx.x % 32 == 0;
  int previous_stage = 0;
#pragma unroll 1
  for (int slice = 0; slice < slices; slice += Ring::kSlices, cursor.advance()) {
    ring.filled[cursor.stage].wait(cursor.parity);
    WeightPiece pieces[Ring::kSlices];
    std::uint32_t scales[Ring::kSlices];
    FP4CHECK_UNROLL
    for (int i = 0; i < Ring::kSlices; ++i) {
      pieces[i] =
          load_piece(ring.weights[cursor.stage][i] + panel * kPanelBytes, threadIdx.x % kPanelThreads);
      scales[i] = Steps::widen_scales(pieces[i].scales);
    }
    const std::uint64_t tokens = swizzled_rows_descriptor(ring.tokens[cursor.stage]);
    FP4CHECK_UNROLL
    for (int first = 0; first < 4 * Ring::kSlices; first += kBatchSteps) {
      Words<16> fragments[kBatchSteps];
      FP4CHECK_UNROLL
      for (int i = 0; i < kBatchSteps; ++i) {
        const int step = first + i;
        fragments[i] = weight_fragment<Steps>(pieces[step / 4], scales[step / 4], step % 4);
        FP4CHECK_UNROLL
        for (std::uint32_t& word : fragments[i].word) pin(word);
      }
      wgmma_fence();
      FP4CHECK_UNROLL
      for (int i = 0; i < kBatchSteps; ++i) {
        const int step = first + i;
        wgmma(sums, fragments[i], tokens + (step / 4 * Ring::kTokenBytes + step % 4 * 32) / 16);
      }
      wgmma_commit();
      wgmma_wait<1>();
      if (first == 0 && slice > 0 && leads_warp) ring.drained[previous_stage].arrive();
    }
    previous_stage = cursor.stage;
  }
  wgmma_wait<0>();
  FP4CHECK_UNROLL
  for (float& sum : sums) pin(sum);
  if (slices > 0 && leads_warp) ring.drained[previous_stage].arrive();
}

template <class Steps, class Ring>
__device__ __forceinline__ void multiply_panels(const PackedProduct& product, Ring& ring) {
  RingCursor<Ring::kStages> cursor;
  const int panel = static_cast<int>(threadIdx.x / kPanelThreads);
  const std::uint32_t jobs = product.tiling.jobs();
  for (std::uint32_t index = blockIdx.x; index < jobs; index += gridDim.x) {
    float sums[Ring::kHeight / 2] = {};
    FP4CHECK_UNROLL
    for (float& sum : sums) pin(sum);
    const GemmJob job = product.tiling.job<Steps>(index);
    sum_slices<Steps>(job.slices, ring, cursor, sums);
    deliver_panel_sums<Steps>(product, job, 0, panel, sums, ring.exchange[panel], 1 + panel);
  }
}

template <class Steps, class Ring>
__global__ void __launch_bounds__(Ring::kThreads, 1)
    gemm_kernel(const __grid_constant__ PackedProduct product) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) std::uint8_t shared_bytes[];
  Ring& ring = *reinterpret_cast<Ring*>(shared_bytes);
  // The shuffle tells the compiler that whole warps take each branch.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  if (warp == Ring::kWarps) prefetch_first_weights<Steps, Ring>(product);
  if (threadIdx.x < Ring::kStages) {
    ring.filled[threadIdx.x].init(1);
    ring.drained[threadIdx.x].init(Ring::kWarps);
    publish_barriers();
  }
  __syncthreads();
  begin_kernel<Steps>();
  if (warp < Ring::kWarps) {
    take_registers<Ring::kPanelRegisters>();
    multiply_panels<Steps>(product, ring);
  } else {
    give_up_registers<Ring::kCopyRegisters>();
    if (threadIdx.x == 32 * Ring::kWarps) copy_operands<Steps>(product, ring);
  }
#endif
}

template <class Steps, class Ring>
Status launch_ring(const PackedProduct& product, Stream stream) {
  const auto kernel = gemm_kernel<Steps, Ring>;
  const Status status =
      status_of(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Ring)));
  if (!status.ok()) return status;
  const auto blocks =
      smaller<std::int64_t>(product.tiling.most_jobs(), device_attribute(cudaDevAttrMultiProcessorCount));
  return launch(kernel, {blocks, Ring::kThreads, sizeof(Ring)}, stream, product);
}

template <class Steps, int kHeight = 16>
Status launch_gemm(const PackedProduct& product, Stream stream) {
  if constexpr (Steps::builds_band_height(kHeight)) {
    if (product.tiling.height == kHeight) return launch_ring<Steps, Ring<kHeight>>(product, stream);
  }
  if constexpr (kHeight < 256) {
    return launch_gemm<Steps, 2 * kHeight>(product, stream);
  } else {
    return {Status::unsupported, "this build leaves out the height of tile"};
  }
}

}  // namespace fp4check::device::sm90
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
