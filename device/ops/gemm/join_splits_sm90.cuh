// Adds the splits of K within the `hopper` kernel, through the shared memory of a cluster.
#pragma once

#include "device/ops/gemm/rings_sm90.cuh"

namespace fp4check::device::sm90 {

// Where the blocks of a cluster have the splits of one tile, each panel's sums go to one of them, and are
// added in order of K. It says whether this block has the panel's. The rings are free, as each block has one
// job.
template <class Steps, class Rings, int kCount>
__device__ __forceinline__ bool join_splits(int splits, int own_split, Rings& rings, float (&sums)[kCount]) {
  using Part = Words<16>[kCount / 4][kPanelThreads];
  // Four panels in three splits take six parts.
  static_assert(larger(smaller(kMostJoinedRows / Rings::kHeight, kMostJoinedSplits), 2 * Rings::kPanels - 2) *
                    sizeof(Part) <=
                offsetof(Rings, exchange));
  const int panel = static_cast<int>(threadIdx.x / kPanelThreads);
  const unsigned thread = threadIdx.x % kPanelThreads;
  const int owner = panel % splits;
  Part* parts = reinterpret_cast<Part*>(&rings) + (panel - owner);
  const auto four = [&](int i) {
    return Words<16>{
        {bits_of(sums[4 * i]), bits_of(sums[4 * i + 1]), bits_of(sums[4 * i + 2]), bits_of(sums[4 * i + 3])}};
  };
  Barrier& joined = rings.joined[panel];
  meet_cluster();
  if (own_split != owner) {
    FP4CHECK_UNROLL
    for (int i = 0; i < kCount / 4; ++i) send_to_block(owner, &parts[own_split][i][thread], four(i), joined);
    return false;
  }
  if (thread == 0) joined.arrive_expecting((splits - 1) * static_cast<int>(sizeof(Part)));
  FP4CHECK_UNROLL
  for (int i = 0; i < kCount / 4; ++i) parts[own_split][i][thread] = four(i);
  joined.wait_for_cluster(0);
  FP4CHECK_UNROLL
  for (int i = 0; i < kCount / 4; ++i) std::memcpy(&sums[4 * i], &parts[0][i][thread], sizeof(Words<16>));
  FP4CHECK_NO_UNROLL
  for (int split = 1; split < splits; ++split) {
    FP4CHECK_UNROLL
    for (int i = 0; i < kCount / 4; ++i) {
      const Words<16> part = parts[split][i][thread];
      FP4CHECK_UNROLL
      for (int j = 0; j < 4; ++j) sums[4 * i + j] = Steps::add_split(sums[4 * i + j], float_of(part.word[j]));
    }
  }
  return true;
}

}  // namespace fp4check::device::sm90
