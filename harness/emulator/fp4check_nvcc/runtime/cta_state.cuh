// What the emulation keeps for each CTA, and how it reaches the other CTAs of a cluster.
#pragma once

#include "stop.cuh"

namespace fp4check::emulator {

// One tcgen05.mma, as it was issued.
struct MmaJob {
  u64 a;  // A descriptor, or an address in tensor memory.
  u64 b;
  u32 d;
  u32 descriptor;
  u32 a_scales;
  u32 b_scales;
  u32 form;
  u32 adds_to_d;
};

struct CtaState {
  u64 copy_barrier;
  u32 threads_gone;

  u32 is_cancelled;
  u32 saw_failed_cancel;

  u32 slots[2];  // Which tensor memory, from 1, this CTA and its peer have: the even CTA's comes first.
  u32 slot_lock;
  u32 allocated;          // A bit for each 32 columns.
  u32 allocation_starts;  // Likewise.
  u32 last_allocation;
  u32 has_relinquished;
  u32 pair_steps;
  u32 peer_steps;
  const Site* allocation_site;

  u64 last_progress;  // When a wait last ended, or an MMA began.
  u32 mma_lock;
  int items_free;
  int items_unfinished;
  MmaJob job;
};

__device__ __forceinline__ u32 cta_rank() { return __clusterRelativeBlockRank(); }

__device__ __forceinline__ u32 thread_index() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// `address` is in the window of shared memory, and so is the result.
__device__ __forceinline__ u32 in_cta(u32 address, u32 rank) {
  u32 mapped = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

__device__ __forceinline__ u32 rank_of(u32 address) {
  u32 rank = 0;
  asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(rank) : "r"(address));
  return rank;
}

template <class T>
__device__ __forceinline__ T* shared_at(u32 address, u32 rank) {
  T* generic = nullptr;
  asm("cvta.shared::cluster.u64 %0, %1;" : "=l"(generic) : "l"(u64{in_cta(address, rank)}));
  return generic;
}

// A kernel may take all the shared memory that it can have, so the state lies at the end of the kilobyte that
// CUDA reserves before it. Cooperative groups use only the start of that.
constexpr u32 kStateAddress = 0x300;
static_assert(kStateAddress + sizeof(CtaState) <= 0x400);

__device__ __forceinline__ CtaState& state_of(u32 rank) { return *shared_at<CtaState>(kStateAddress, rank); }
__device__ __forceinline__ CtaState& own_state() { return state_of(cta_rank()); }

class Lock {
 public:
  __device__ explicit Lock(u32& word) : word_(word) {
    while (atomicCAS(&word_, 0, 1) != 0) __nanosleep(100);
    __threadfence_block();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  __device__ ~Lock() {
    __threadfence_block();
    atomicExch(&word_, 0);
  }

 private:
  u32& word_;
};

__device__ __forceinline__ void synchronize_cluster() {
  if (__clusterSizeInBlocks() == 1) return __syncthreads();
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

// Tells a barrier in any CTA of the cluster that this thread has written `bytes`.
__device__ __forceinline__ void complete_bytes(u32 barrier, u32 bytes) {
  __threadfence();
  asm volatile("fence.proxy.async;" ::: "memory");
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
  if (rank_of(barrier) == cta_rank()) {
    asm volatile("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
  } else {
    asm volatile("mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%0], %1;" ::"r"(barrier),
                 "r"(bytes)
                 : "memory");
  }
}

}  // namespace fp4check::emulator
