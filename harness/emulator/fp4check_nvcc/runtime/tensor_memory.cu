// tcgen05's allocation, loads, stores and commits.
#include "tensor_memory.cuh"

namespace fp4check::emulator {
namespace tensor_memory {

constexpr u32 kPoison = 0x7FFF7FFF;  // NaN as an accumulator and as a scale.

__device__ __forceinline__ u32 warp_lane() { return thread_index() % 32; }

__device__ __forceinline__ void require_whole_warp(const Site* site, u32 operand) {
  require_one_instruction(site);
  require(__shfl_sync(kWarp, operand, 0) == operand, site,
          FP4CHECK_UNDEFINED("the warp's threads give different operands"));
}

__device__ __forceinline__ void require_column_count(const Site* site, u32 columns) {
  require(columns >= 32 && columns <= kColumns && __popc(columns) == 1, site,
          FP4CHECK_UNDEFINED("the number of columns is not a power of two from 32 to 512"));
}

// Each tells the other and waits for its word, so neither touches a CTA that may have ended.
__device__ inline void meet_peer(const Site* site) {
  CtaState& state = own_state();
  const u32 step = ++state.pair_steps;
  __threadfence();
  atomicAdd(&state_of(cta_rank() ^ 1).peer_steps, 1);
  await([&] { return fresh(state.peer_steps) >= step; }, site,
        FP4CHECK_UNDEFINED("the peer CTA does not execute it too"));
  __threadfence();
}

__device__ inline void take_memory(const Site* site, u32 ctas) {
  const Lock lock(own_state().slot_lock);
  const u32 own = cta_rank() % 2;
  if (fresh(own_state().slots[own]) != 0) return;
  u32 slot = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(slot));
  await([&] { return atomicCAS(&tensor_memories[++slot % kTensorMemories].is_taken, 0, 1) == 0; }, site,
        FP4CHECK_NOT_MODELLED("this many CTAs that hold tensor memory at once"));
  TensorMemory& memory = tensor_memories[slot % kTensorMemories];
  atomicExch(&memory.progress.awaited, fresh(memory.progress.issued));
  for (auto& quarter : memory.storing) {
    for (u32& unit : quarter) __stcg(&unit, 0);
  }
  __threadfence();
  own_state().slots[own] = slot % kTensorMemories + 1;
  if (ctas == 2) state_of(cta_rank() ^ 1).slots[own] = slot % kTensorMemories + 1;
}

// The first free columns, once there are any.
__device__ inline u32 take_columns(const Site* site, u32 columns) {
  CtaState& state = own_state();
  u32 first = 0;
  const auto take = [&] {
    const u32 before = fresh(state.allocated);
    for (first = 0; first < kColumns; first += columns) {
      const u32 units = units_of(first, columns);
      if ((before & units) == 0) return atomicCAS(&state.allocated, before, before | units) == before;
    }
    return false;
  };
  await(take, site, FP4CHECK_UNDEFINED("the CTA waits for more than 512 columns"));
  return first;
}

}  // namespace tensor_memory

FP4CHECK_EMULATED void fp4check_allocate(const Site* site, u32 ctas, u32 destination, u32 columns) {
  using namespace tensor_memory;
  require_whole_warp(site, columns);
  require_column_count(site, columns);
  first_of_group(site, ctas);
  u32 first = 0;
  if (warp_lane() == 0) {
    CtaState& state = own_state();
    require(fresh(state.has_relinquished) == 0, site,
            FP4CHECK_UNDEFINED("an allocation after relinquish_alloc_permit"));
    const u32 before = atomicExch(&state.last_allocation, columns);
    require(before == 0 || columns <= before, site,
            FP4CHECK_UNDEFINED("an allocation is larger than the one before it"));
    state.allocation_site = site;
    take_memory(site, ctas);
    first = take_columns(site, columns);
    atomicOr(&state.allocation_starts, units_of(first, 1));
  }
  __syncwarp();
  first = __shfl_sync(kWarp, first, 0);
  for (auto& lane : tensor_memory_of(cta_rank()).cells) {
    for (u32 column = first + 4 * warp_lane(); column < first + columns; column += 128)
      __stcg(reinterpret_cast<uint4*>(&lane[column]), uint4{kPoison, kPoison, kPoison, kPoison});
  }
  __threadfence();
  __syncwarp();
  if (warp_lane() == 0) {
    if (ctas == 2) meet_peer(site);
    *shared_at<u32>(destination, cta_rank()) = first;
  }
  __syncwarp();
}

FP4CHECK_EMULATED void fp4check_free(const Site* site, u32 ctas, u32 address, u32 columns) {
  using namespace tensor_memory;
  require_whole_warp(site, columns);
  require_column_count(site, columns);
  if (warp_lane() == 0) {
    require(
        address % 32 == 0 && address < kColumns &&
            (atomicAnd(&own_state().allocation_starts, ~units_of(address, 1)) & units_of(address, 1)) != 0,
        site, FP4CHECK_UNDEFINED("the address is not that of an allocation"));
    require_allocated(site, address, columns);
    if (ctas == 2) meet_peer(site);
    atomicAnd(&own_state().allocated, ~units_of(address, columns));
  }
  __syncwarp();
}

FP4CHECK_EMULATED void fp4check_relinquish() { own_state().has_relinquished = 1; }

// When the CTA's last thread ends.
FP4CHECK_EMULATED void fp4check_return_tensor_memory() {
  const CtaState& state = own_state();
  require(fresh(state.allocated) == 0, fresh(state.allocation_site),
          FP4CHECK_UNDEFINED("this tensor memory is never freed"));
  if (fresh(state.slots[cta_rank() % 2]) != 0) atomicExch(&tensor_memory_of(cta_rank()).is_taken, 0);
}

// Checks a warp's load or store of `lanes` by `columns`, and returns its first cell.
FP4CHECK_EMULATED u32* fp4check_access(const Site* site, u32 address, u32 lanes, u32 columns, u32 stores) {
  using namespace tensor_memory;
  require_whole_warp(site, address);
  const u32 lane = lane_of(address);
  const u32 column = column_of(address);
  const u32 quarter = thread_index() / 32 % 4;
  require(lane >= 32 * quarter && lane + lanes <= 32 * quarter + 32, site,
          FP4CHECK_UNDEFINED("a warp uses lanes of tensor memory outside its own quarter"));
  require(lane % 16 == 0, site, FP4CHECK_NOT_MODELLED("a first lane that is not a multiple of 16"));
  require_allocated(site, column, columns);
  TensorMemory& memory = tensor_memory_of(cta_rank());
  const Progress& progress = *own_progress();
  if (stores == 0) require_stored(site, memory, quarter, column, columns);
  for (u32 each = column + warp_lane(); each < column + columns; each += 32) {
    for (u32 half = lane / 16 % 2; half < lane / 16 % 2 + lanes / 16; ++half) {
      const u32 writer = fresh(progress.last_writer[half][each]);
      require(
          static_cast<int>(writer - fresh(progress.awaited)) <= 0, site,
          FP4CHECK_UNDEFINED(
              "tensor memory is used before a wait on the tcgen05.commit of the mma or cp that writes it"));
    }
    if (stores != 0) atomicOr(&memory.storing[quarter][each / 32], 1U << each % 32);
  }
  __syncwarp();
  return &memory.cells[lane][column];
}

FP4CHECK_EMULATED void fp4check_wait_for_stores() {
  using namespace tensor_memory;
  __threadfence();
  __syncwarp();
  if (fresh(own_state().allocated) != 0 && warp_lane() < kColumns / 32)
    atomicExch(&tensor_memory_of(cta_rank()).storing[thread_index() / 32 % 4][warp_lane()], 0);
  __threadfence();
  __syncwarp();
}

__device__ __forceinline__ u32& committed_at(Progress& progress, u32 barrier) {
  return progress.committed[barrier % 0x40000 / 8];
}

// `receivers` is 0 without multicast.
FP4CHECK_EMULATED void fp4check_commit(const Site* site, u32 barrier, u32 receivers) {
  require(receivers >> __clusterSizeInBlocks() == 0, site,
          FP4CHECK_UNDEFINED("the mask names a CTA outside the cluster"));
  if (Progress* progress = own_progress())
    atomicMax(&committed_at(*progress, barrier), fresh(progress->latest[cta_rank() % 2][thread_index()]));
  __threadfence();
  if (receivers == 0) receivers = 1U << rank_of(barrier);
  for (u32 rank = 0; receivers >> rank != 0; ++rank) {
    if ((receivers >> rank & 1) == 0) continue;
    const u32 target = in_cta(barrier, rank);
    // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
    if (rank == cta_rank()) {
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(target) : "memory");
    } else {
      asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(target) : "memory");
    }
  }
}

// After a thread has seen a barrier's phase complete.
FP4CHECK_EMULATED void fp4check_waited(u32 barrier) {
  own_state().last_progress = nanoseconds();
  Progress* progress = own_progress();
  if (progress == nullptr) return;
  const u32 committed = fresh(committed_at(*progress, barrier));
  if (committed > fresh(progress->awaited)) atomicMax(&progress->awaited, committed);
  __threadfence();
}

}  // namespace fp4check::emulator
