// Tensor memory, kept in global memory, and the record of which work on it the kernel has waited for.
#pragma once

#include "cta_state.cuh"

#if defined(__clang__) && defined(__CUDA__)
#define __stcg __stwt  // NOLINT(bugprone-reserved-identifier): the linter's CUDA headers lack it.
#endif

namespace fp4check::emulator {

constexpr u32 kLanes = 128;
constexpr u32 kColumns = 512;

// Emulated work is finished when its instruction returns, which would hide a missing wait. So each mma and cp
// gets a number, and a commit leaves its thread's latest number at its barrier. Numbers go on from one CTA to
// the next.
struct Progress {
  u32 issued;
  u32 awaited;
  u32 latest[2][1024];           // Of each thread of the pair.
  u32 last_writer[2][kColumns];  // For each half of a warp's lanes, since an MMA of 64 rows takes only one.
  u32 committed[0x40000 / 8];    // By the barrier's place in shared memory.
};

struct alignas(16) TensorMemory {
  u32 cells[kLanes][kColumns];
  u32 storing[kLanes / 32]
             [kColumns / 32];  // A bit for each column with a tcgen05.st that nobody has waited for.
  u32 is_taken;
  Progress progress;  // A pair of CTAs uses that of the even one.
};

// More than a Hopper GPU has multiprocessors. A CTA takes one with its first allocation.
constexpr u32 kTensorMemories = 160;
static __device__ TensorMemory tensor_memories[kTensorMemories];

__device__ __forceinline__ TensorMemory& tensor_memory_of(u32 rank) {
  return tensor_memories[fresh(own_state().slots[rank % 2]) - 1];
}

// Null before the first allocation.
__device__ __forceinline__ Progress* own_progress() {
  const CtaState& state = own_state();
  const u32 even = fresh(state.slots[0]);
  const u32 slot = even != 0 ? even : fresh(state.slots[1]);
  return slot != 0 ? &tensor_memories[slot - 1].progress : nullptr;
}

__device__ __forceinline__ u32 lane_of(u32 address) { return address >> 16; }
__device__ __forceinline__ u32 column_of(u32 address) { return address & 0xFFFF; }

// A bit for each 32 columns that these touch.
__device__ __forceinline__ u32 units_of(u32 column, u32 count) {
  return (2U << (column + count - 1) / 32) - (1U << column / 32);
}

__device__ __forceinline__ void require_allocated(const Site* site, u32 column, u32 count) {
  require(column + count <= kColumns && (units_of(column, count) & ~fresh(own_state().allocated)) == 0, site,
          FP4CHECK_UNDEFINED("tensor memory is used outside its allocation"));
}

__device__ inline void require_stored(const Site* site, const TensorMemory& memory, u32 quarter, u32 column,
                                      u32 count) {
  for (u32 unit = column / 32; unit <= (column + count - 1) / 32; ++unit) {
    const u32 first = max(column, 32 * unit) % 32;
    const u32 last = min(column + count - 1, 32 * unit + 31) % 32;
    require((fresh(memory.storing[quarter][unit]) & ((2U << last) - (1U << first))) == 0, site,
            FP4CHECK_UNDEFINED("tensor memory is read before tcgen05.wait::st has ended the store to it"));
  }
}

// `halves` has a bit for lanes 0 to 15 of each warp, and one for the rest.
__device__ inline void note_writer(u32 column, u32 count, u32 halves) {
  Progress& progress = *own_progress();
  const u32 number = atomicAdd(&progress.issued, 1) + 1;
  __stcg(&progress.latest[cta_rank() % 2][thread_index()], number);
  for (u32 half = 0; half < 2; ++half) {
    for (u32 i = 0; i < count && (halves >> half & 1) != 0; ++i)
      __stcg(&progress.last_writer[half][column + i], number);
  }
}

// The lowest rank of the CTAs that an instruction works on.
__device__ __forceinline__ u32 first_of_group(const Site* site, u32 ctas) {
  require(ctas == 1 || (cta_rank() | 1) < __clusterSizeInBlocks(), site,
          FP4CHECK_UNDEFINED("cta_group::2 in a CTA without a peer"));
  return cta_rank() / ctas * ctas;
}

}  // namespace fp4check::emulator
