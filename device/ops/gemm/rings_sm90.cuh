// The `hopper` kernel's shared memory, and the warp that fills it with weights.
#pragma once

#include <bit>

#include "device/ops/gemm/panel_sums.cuh"
#include "device/ops/gemm/weight_sources_sm90.cuh"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm90 {

// One counter takes fewer instructions than a stage and a parity.
template <unsigned kStages>
class Cursor {
 public:
  [[nodiscard]] __device__ __forceinline__ unsigned stage() const { return turn_ % kStages; }
  [[nodiscard]] __device__ __forceinline__ unsigned parity() const { return turn_ / kStages % 2; }

  __device__ __forceinline__ void advance() {
    if (++turn_ == 2 * kStages && !std::has_single_bit(kStages)) turn_ = 0;
  }

 private:
  unsigned turn_ = 0;
};

template <unsigned kStages>
struct Gates {
  Barrier filled[kStages];
  Barrier drained[kStages];

  __device__ __forceinline__ void init(int filling_warps, int draining_warps) {
    if (threadIdx.x >= kStages) return;
    filled[threadIdx.x].init(filling_warps);
    drained[threadIdx.x].init(draining_warps);
  }

  __device__ __forceinline__ void await_filled(const Cursor<kStages>& at) {
    filled[at.stage()].wait(at.parity());
  }

  __device__ __forceinline__ Barrier& await_drained(const Cursor<kStages>& at) {
    drained[at.stage()].wait(at.parity() ^ 1);
    return filled[at.stage()];
  }
};

template <int kBandHeight, int kJobPanels>
struct Rings {
  static constexpr int kHeight = kBandHeight;
  static constexpr int kPanels = kJobPanels;
  static constexpr int kWarps = kPanels * kPanelThreads / 32;
  static constexpr int kThreads = (kPanels + 1) * kPanelThreads;
  static constexpr bool kIsLow = kHeight <= 64;  // Then instructions bound it, not the tensor cores.
  static constexpr bool kMayPair = kPanels == 2 && kHeight > kHighestReorderedBand;
  // The lowest bands are compiled as for more threads. That leaves registers for the small kernels before and
  // after, so that the launches overlap.
  static constexpr int kBoundThreads = kHeight <= 32 ? 768 : kThreads;
  static constexpr bool kMovesRegisters = kHeight >= 64;
  static constexpr int kCopyRegisters = kPanels == 2 ? 40 : 32;
  static constexpr int kPanelRegisters = kPanels == 2 ? 232 : 112;

  static constexpr int kTokenSlices = kHeight < kHighestBand ? kPaddedSlices : 1;  // In a stage.
  static constexpr int kTokenBytes = kHeight * kTokenRowBytes;
  static constexpr int kWeightBytes = kWeightSlices * kPanels * kPanelBytes;
  // Weights that run further ahead than the tokens only delay them, and full rings leave no room for the
  // small kernels.
  static constexpr int kTokenStages = kHeight <= 32                    ? 6
                                      : kHeight == 256                 ? 5
                                      : kHeight == 128 && kPanels == 4 ? 3
                                                                       : 4;
  static constexpr int kWeightStages = kPanels == 2 && (kHeight == 64 || kHeight == 128) ? 4 : 3;

  alignas(1024) std::uint8_t tokens[kTokenStages][kTokenSlices][kTokenBytes];
  std::uint8_t weights[kWeightStages][kWeightBytes];
  SumsExchange exchange[kPanels];
  Gates<kTokenStages> token_gates;
  Gates<kWeightStages> weight_gates;
  Barrier landed[kTokenStages];  // Of tokens that have yet to be reordered.
  Barrier joined[kPanels];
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
        for (int slice = 0; slice < job.slices; slice += kWeightSlices, at.advance()) {
          Barrier& filled = rings.weight_gates.await_drained(at);
          source.copy(product, job, slice, rings.weights[at.stage()], policy, filled);
        }
      },
      [&](const GemmJob& first) {
        // L2 is coherent, so this is safe even while an earlier kernel still writes the weights.
        constexpr int kPrefetchedSlices = 8;  // More would delay the kernel before.
        for (int slice = 0; slice < smaller(first.slices, kPrefetchedSlices); slice += kWeightSlices)
          source.prefetch(product, first, slice);
      });
}

}  // namespace fp4check::device::sm90
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
