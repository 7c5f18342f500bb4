// The `hopper` kernel's shared memory, and the warps that fill it.
#pragma once

#include "device/ops/gemm/panel_sums.cuh"
#include "device/ops/gemm/weight_sources_sm90.cuh"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm90 {

template <int kStages>
struct Cursor {
  int stage = 0;
  std::uint32_t parity = 0;

  __device__ __forceinline__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

template <int kStages>
struct Gates {
  Barrier filled[kStages];
  Barrier drained[kStages];

  __device__ __forceinline__ void init(int draining_warps) {
    if (threadIdx.x >= kStages) return;
    filled[threadIdx.x].init(1);
    drained[threadIdx.x].init(draining_warps);
    publish_barriers();
  }

  __device__ __forceinline__ void await_filled(const Cursor<kStages>& at) {
    filled[at.stage].wait(at.parity);
  }

  __device__ __forceinline__ Barrier& await_drained(const Cursor<kStages>& at) {
    drained[at.stage].wait(at.parity ^ 1);
    return filled[at.stage];
  }
};

inline constexpr int kGatheringWarps = 3;

template <int kBandHeight, int kJobPanels, int kWeightSlices>
struct Rings {
  static constexpr int kHeight = kBandHeight;
  static constexpr int kPanels = kJobPanels;
  static constexpr int kWarps = kPanels * kPanelThreads / 32;
  static constexpr int kThreads = (kPanels + 1) * kPanelThreads;
  static constexpr bool kMayPair = kPanels == 2 && kHeight > kHighestGatheredBand;
  // Low bands are compiled as for more threads. That leaves registers for the small kernels before and after,
  // so that the launches overlap.
  static constexpr int kBoundThreads = kHeight <= 32 ? 768 : kThreads;
  static constexpr bool kMovesRegisters = kHeight >= 64;
  static constexpr int kCopyRegisters = kPanels == 2 ? 40 : 32;
  static constexpr int kPanelRegisters = kPanels == 2 ? 232 : 112;

  static constexpr int kTokenSlices = kHeight < kHighestBand ? kPaddedSlices : 1;  // In a stage.
  static constexpr int kTokenBytes = kHeight * kTokenRowBytes;
  static constexpr int kTokenStages = kHeight == 256 ? 5 : kHeight < 128 ? 6 : kPanels == 2 ? 4 : 3;
  static constexpr int kWeightBytes = kWeightSlices * kPanels * kPanelBytes;
  // The smallest tile takes half a multiprocessor, so that the next launch can start beside it.
  static constexpr int kRoom = (kHeight == 16 && kPanels == 2 ? 112 : 224) * 1024;
  static constexpr int kWeightStages = smaller<int>(
      8, (kRoom - kPanels * sizeof(SumsExchange) - kTokenStages * kTokenSlices * kTokenBytes) / kWeightBytes);

  alignas(1024) std::uint8_t tokens[kTokenStages][kTokenSlices][kTokenBytes];
  std::uint8_t weights[kWeightStages][kWeightBytes];
  SumsExchange exchange[kPanels];
  Gates<kTokenStages> token_gates;
  Gates<kWeightStages> weight_gates;
};

// Without groups, the first job is worked out while the kernel before this one still runs. before_wait(job)
// must read no memory that a kernel may write.
template <class Steps, class Work, class BeforeWait>
__device__ __forceinline__ void for_each_job(const PackedProduct& product, const Work& work,
                                             const BeforeWait& before_wait) {
  const bool has_groups = product.tiling.axis != GroupAxis::none;
  if (has_groups) begin_kernel<Steps>();
  const std::uint32_t jobs = product.tiling.jobs();
  for (std::uint32_t index = blockIdx.x; index < jobs; index += gridDim.x) {
    const GemmJob job = product.tiling.job<Steps>(index);
    if (!has_groups && index == blockIdx.x) {
      before_wait(job);
      begin_kernel<Steps>();
    }
    work(job);
  }
}

template <class Steps, class Work>
__device__ __forceinline__ void for_each_job(const PackedProduct& product, const Work& work) {
  for_each_job<Steps>(product, work, [](const GemmJob& /*first*/) {});
}

template <class Steps, class Rings, class Source>
__device__ __forceinline__ void copy_weights(const PackedProduct& product, const Source& source,
                                             Rings& rings) {
  Cursor<Rings::kWeightStages> at;
  const bool is_read_once = product.tiling.bands == 1 || product.tiling.axis == GroupAxis::m;
  const CachePolicy policy = is_read_once ? dropping_policy() : keeping_policy();
  for_each_job<Steps>(
      product,
      [&](const GemmJob& job) {
        for (int slice = 0; slice < job.slices; slice += Source::kSlices, at.advance()) {
          Barrier& filled = rings.weight_gates.await_drained(at);
          source.copy(product, job, slice, rings.weights[at.stage], policy, filled);
        }
      },
      [&](const GemmJob& first) {
        // L2 is coherent, so this is safe even while an earlier kernel still writes the weights.
        constexpr int kPrefetchedSlices = 8;  // More would delay the kernel before.
        for (int slice = 0; slice < smaller(first.slices, kPrefetchedSlices); slice += Source::kSlices)
          source.prefetch(product, first, slice);
      });
}

template <class Steps, class Rings>
__device__ __forceinline__ void copy_tokens(const PackedProduct& product, bool is_paired, Rings& rings) {
  Cursor<Rings::kTokenStages> at;
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    const int bytes = job.rows * kTokenRowBytes;
    const int own_half = is_paired ? static_cast<int>(blockIdx.x % 2) * bytes / 2 : 0;
    const std::uint8_t* tokens = product.tokens + job.tokens_offset + own_half;
    for (int slice = 0; slice < job.slices; slice += Rings::kTokenSlices, at.advance()) {
      Barrier& filled = rings.token_gates.await_drained(at);
      const int count = smaller(Rings::kTokenSlices, job.slices - slice);
      filled.arrive_expecting(count * bytes);
      for (int i = 0; i < count; ++i, tokens += Rings::kTokenBytes) {
        if (is_paired) {
          bulk_copy_to_both(rings.tokens[at.stage][i] + own_half, tokens, bytes / 2, filled);
        } else {
          bulk_copy(rings.tokens[at.stage][i], tokens, bytes, keeping_policy(), filled);
        }
      }
    }
  });
}

// Packs BF16 tokens on their way, which saves a launch. The warps take turns at the stages, and a lane moves
// one pair of each row.
template <class Steps, class Rings>
__device__ __forceinline__ void gather_tokens(const PackedProduct& product, int own_turn, Rings& rings) {
  static_assert(Rings::kTokenStages % kGatheringWarps == 0, "a warp must see every phase of its stages");
  const ConstMatrix& a = product.plain_tokens;
  const int lane = static_cast<int>(threadIdx.x % 32);
  Cursor<Rings::kTokenStages> at;
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    for (int slice = 0; slice < job.slices; slice += Rings::kTokenSlices, at.advance()) {
      if (at.stage % kGatheringWarps != own_turn) continue;
      Barrier& filled = rings.token_gates.await_drained(at);
      FP4CHECK_NO_UNROLL
      for (int i = 0; i < Rings::kTokenSlices; ++i) {
        const std::int64_t col = std::int64_t{job.first_slice + slice + i} * kSliceLength + 2 * lane;
        const bool is_inside = col < a.cols;
        const auto* pair =
            static_cast<const std::uint16_t*>(a.data) + job.first_row * a.row_stride + (is_inside ? col : 0);
        std::uint8_t* target = rings.tokens[at.stage][i] + lane / 8 * 4;
#pragma unroll 8
        for (int row = 0; row < job.rows; ++row, pair += a.row_stride)
          start_word_copy(target + token_chunk_offset(row, lane % 8), pair, is_inside);
      }
      publish_word_copies();
      __syncwarp();
      filled.arrive_if(lane == 0);
    }
  });
}

template <class Steps, class Rings, class Source>
__device__ __forceinline__ void fill_rings(const PackedProduct& product, const Source& source, int warp,
                                           bool is_paired, Rings& rings) {
  if constexpr (Steps::kTakesShortcuts && Rings::kHeight <= kHighestGatheredBand) {
    if (product.tokens == nullptr && warp > 0) return gather_tokens<Steps>(product, warp - 1, rings);
  }
  if (threadIdx.x % 32 != 0) return;
  if (warp == 0) copy_weights<Steps>(product, source, rings);
  if (warp == 1) copy_tokens<Steps>(product, is_paired, rings);
}

}  // namespace fp4check::device::sm90
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
