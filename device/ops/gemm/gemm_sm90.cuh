// The `hopper` tactic. One block stays on each multiprocessor and takes jobs in turn. Its last warpgroup
// streams weights and tokens through two rings of shared memory, and each of the others decodes a panel for
// its own wgmmas.
#pragma once

#include "device/ops/gemm/join_splits_sm90.cuh"
#include "device/ops/gemm/token_copies_sm90.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900 && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error "wgmma needs the target 90a, not 90"
#endif

namespace fp4check::device::sm90 {

template <class Rings>
struct Cursors {
  Cursor<Rings::kTokenStages> tokens;
  Cursor<Rings::kWeightStages> weights;
};

// Adds one slice. `after_first` is called once all earlier slices are done with their tokens.
// A warp waits at a wgmma until the tensor core takes it. In small batches, the others decode meanwhile.
template <class Share, int kCount, class After>
__device__ __forceinline__ void add_slice(const Share& share, std::uint64_t tokens, float (&sums)[kCount],
                                          const After& after_first) {
  constexpr int kBatchSteps = 2;
  FP4CHECK_UNROLL
  for (int first = 0; first < 4; first += kBatchSteps) {
    Words<16> fragments[kBatchSteps];
    FP4CHECK_UNROLL
    for (int i = 0; i < kBatchSteps; ++i) {
      fragments[i] = share.fragment(first + i);
      FP4CHECK_UNROLL
      for (std::uint32_t& word : fragments[i].word) pin(word);
    }
    wgmma_fence();
    FP4CHECK_UNROLL
    for (int i = 0; i < kBatchSteps; ++i) wgmma(sums, fragments[i], tokens + (first + i) * 32 / 16);
    wgmma_commit();
    wgmma_wait<1>();
    if (first == 0) after_first();
  }
}

template <class Rings, class Source>
__device__ __forceinline__ void sum_slices(const Source& source, int slices, bool is_paired, Rings& rings,
                                           Cursors<Rings>& at, float (&sums)[Rings::kHeight / 2]) {
  const unsigned lane = lane_number();
  const unsigned target = rank_in_cluster() ^ (is_paired ? lane & 1 : 0);
  const std::uint32_t first_tokens = descriptor_start(rings.tokens);
  Offsets own = source.offsets();
  pin(own.data);  // Or they are worked out anew in each turn.
  pin(own.scales);
  unsigned previous_stage = 0;
  const auto release_tokens = [&](bool has_previous) {
    Barrier& drained = rings.token_gates.drained[previous_stage];
    if constexpr (Rings::kMayPair) {
      drained.arrive_in_block_if(target, has_previous && lane < (is_paired ? 2 : 1));
    } else {
      drained.arrive_if(has_previous && lane == 0);
    }
  };
#pragma unroll 1
  for (int left = slices; left > 0; left -= kWeightSlices, at.weights.advance()) {
    rings.weight_gates.await_filled(at.weights);
    const std::uint8_t* weights = rings.weights[at.weights.stage()];
    typename Source::Share next = source.read(weights, own, 0);
    std::uint64_t tokens = 0;
    FP4CHECK_UNROLL
    for (int slice = 0; slice < kWeightSlices; ++slice) {
      if (slice == kPaddedSlices && left == kPaddedSlices) break;
      const typename Source::Share share = next;
      if (slice + 1 < kWeightSlices) next = source.read(weights, own, slice + 1);
      const int within = slice % Rings::kTokenSlices;
      if (within == 0) {
        rings.token_gates.await_filled(at.tokens);
        const std::uint32_t start = first_tokens + at.tokens.stage() * (sizeof rings.tokens[0] / 16);
        tokens = swizzled_rows_descriptor(Rings::kIsLow ? start : same_in_warp(start));
      }
      add_slice(share, tokens + within * Rings::kTokenBytes / 16, sums, [&] {
        if (within != 0) return;
        release_tokens(slice > 0 || left < slices);
        previous_stage = at.tokens.stage();
        at.tokens.advance();
      });
    }
    rings.weight_gates.drained[at.weights.stage()].arrive_if(lane == 0);
  }
  wgmma_wait<0>();
  FP4CHECK_UNROLL
  for (float& sum : sums) pin(sum);
  release_tokens(slices > 0);
}

template <class Steps, class Rings, class Source>
__device__ __forceinline__ void multiply_panels(const PackedProduct& product, const Source& source,
                                                bool is_paired, Rings& rings) {
  Cursors<Rings> at;
  const int panel = static_cast<int>(threadIdx.x / kPanelThreads);
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    const Coefficients coefficients = product.coefficients<Steps>(job);
    float sums[Rings::kHeight / 2] = {};
    FP4CHECK_UNROLL
    for (float& sum : sums) pin(sum);
    // This moves the whole loop's bookkeeping to the warp's own registers. Higher bands would spill.
    sum_slices(source, Rings::kIsLow ? same_in_warp(job.slices) : job.slices, is_paired, rings, at, sums);
    if constexpr (Steps::kTakesShortcuts) {
      if (product.tiling.joins_splits && !join_splits<Steps>(product.tiling.splits, job.split, rings, sums))
        return;
      if (store_panel_sums<Steps>(product, job, coefficients, panel, sums)) return;
    }
    deliver_panel_sums<Steps>(product, job, 0, panel, sums, rings.exchange[panel], 1 + panel);
  });
}

template <class Steps, class Rings>
inline constexpr bool kMayReorder = Steps::kTakesShortcuts && Rings::kHeight <= kHighestReorderedBand;

template <class Steps, class Rings, class Source>
__device__ __forceinline__ void fill_rings(const PackedProduct& product, const Source& source,
                                           const TensorMap& tokens, int warp, bool is_paired, Rings& rings) {
  const bool leads = threadIdx.x % 32 == 0;
  if (warp == 0 && leads) copy_weights<Steps>(product, source, rings);
  if constexpr (kMayReorder<Steps, Rings>) {
    if (product.has_plain_tokens()) {
      if (warp == 1 && leads) copy_plain_tokens<Steps>(product, tokens, rings);
      if (warp >= 2) reorder_tokens<Steps>(product, warp - 2, rings);
      return;
    }
  }
  if (warp == 1 && leads) copy_packed_tokens<Steps>(product, is_paired, rings);
}

template <class Steps, class Rings, class Source>
__global__ void __launch_bounds__(Rings::kBoundThreads, 1)
    gemm_kernel(const __grid_constant__ PackedProduct product, const __grid_constant__ Source source,
                const __grid_constant__ TensorMap tokens) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) std::uint8_t shared_bytes[];
  Rings& rings = *reinterpret_cast<Rings*>(shared_bytes);
  const int warp = same_in_warp(static_cast<int>(threadIdx.x / 32));
  const bool is_paired = Rings::kMayPair && blocks_in_cluster() > 1 && !product.tiling.joins_splits;
  if (threadIdx.x < Rings::kTokenStages) rings.landed[threadIdx.x].init(1);
  if (threadIdx.x < Rings::kPanels) rings.joined[threadIdx.x].init(1);
  rings.weight_gates.init(1, Rings::kWarps);
  rings.token_gates.init(product.has_plain_tokens() ? Rings::kTokenSlices : 1,
                         is_paired ? 2 * Rings::kWarps : Rings::kWarps);
  if (warp == 0) publish_barriers();
  __syncthreads();
  if (is_paired) meet_cluster();
  if (warp < Rings::kWarps) {
    if constexpr (Rings::kMovesRegisters) take_registers<Rings::kPanelRegisters>();
    multiply_panels<Steps>(product, source, is_paired, rings);
  } else {
    if constexpr (Rings::kMovesRegisters) give_up_registers<Rings::kCopyRegisters>();
    fill_rings<Steps>(product, source, tokens, warp - Rings::kWarps, is_paired, rings);
    if (product.tiling.joins_splits) meet_cluster();  // Every thread takes part in that of join_splits().
  }
#else
  __trap();  // Code for another target, run on Hopper, must not succeed with nothing written.
#endif
}

template <class Steps, int kHeight, int kPanels, class Source>
Status launch_with(PackedProduct& product, const ConstNvfp4Matrix* plain_b, Stream stream) {
  using Own = Rings<kHeight, kPanels>;
  const auto kernel = gemm_kernel<Steps, Own, Source>;
  // With less, two blocks would share a multiprocessor, and leave another idle.
  constexpr std::size_t kBytes = larger<std::size_t>(sizeof(Own), 114 << 10);
  // This comes first, since it gives a new thread the context that a tensor map needs.
  Status status =
      status_of(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  Source source{};
  if constexpr (std::is_base_of_v<WeightMaps, Source>) {
    if (status.ok()) status = source.describe(*plain_b, product.tiling);
  }
  if (!status.ok()) return status;
  GemmTiling& tiling = product.tiling;
  tiling.joins_splits = Steps::kTakesShortcuts && tiling.suits_clusters();
  const std::int64_t blocks =
      tiling.joins_splits
          ? tiling.most_jobs()
          : smaller<std::int64_t>(tiling.most_jobs(), device_attribute(cudaDevAttrMultiProcessorCount));
  // Neighbouring jobs share their tokens, so two blocks can each fetch half for both.
  const bool pairs = Own::kMayPair && tiling.across % 2 == 0 && blocks % 2 == 0;
  const int cluster = tiling.joins_splits ? tiling.splits : pairs ? 2 : 1;
  TensorMap tokens{};
  if (product.has_plain_tokens()) status = describe_tokens(tokens, product.plain_tokens, kHeight);
  if (!status.ok()) return status;
  return launch(kernel, {blocks, Own::kThreads, kBytes, cluster}, stream, product, source, tokens);
}

template <class Steps, int kHeight, int kPanels>
Status launch_tile(PackedProduct& product, const ConstNvfp4Matrix* plain_b, Stream stream) {
  if constexpr (Steps::kTakesShortcuts) {
    if (plain_b != nullptr)
      return launch_with<Steps, kHeight, kPanels, InPlaceSource<Steps, kPanels>>(product, plain_b, stream);
  }
  return launch_with<Steps, kHeight, kPanels, PackedSource<Steps, kPanels>>(product, nullptr, stream);
}

// The weights are the product's, or else `plain_b`. It sets the tiling's `joins_splits`.
template <class Steps, std::size_t kIndex = 0>
Status launch_gemm(PackedProduct& product, const ConstNvfp4Matrix* plain_b, Stream stream) {
  if constexpr (kIndex == std::extent_v<decltype(kGemmTiles)>) {
    return {Status::unsupported, "this build leaves out the height of tile"};
  } else {
    constexpr GemmTile kTile = kGemmTiles[kIndex];
    if constexpr (Steps::builds_band_height(kTile.height)) {
      if (product.tiling.height == kTile.height && product.tiling.panels == kTile.panels)
        return launch_tile<Steps, kTile.height, kTile.panels>(product, plain_b, stream);
    }
    return launch_gemm<Steps, kIndex + 1>(product, plain_b, stream);
  }
}

}  // namespace fp4check::device::sm90
