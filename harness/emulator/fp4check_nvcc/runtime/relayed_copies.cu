// Tensor copies that Hopper cannot finish alone: those with cta_group::2, which may signal a barrier in the
// other CTA of a pair, and those with a swizzle of 32-byte atoms.
//
// The thread copies to its own CTA and waits on a barrier of the emulation's. Then it swizzles the data,
// passes it on and gives the signals itself.
#include <cstddef>

#include "cta_state.cuh"
#include "tensor_maps.cuh"

namespace fp4check::emulator {
namespace relayed_copies {

// In global memory, so that a kernel needs no set-up. CTAs that share one merely take turns.
static __device__ u32 locks[1024];

__device__ __forceinline__ u32& own_lock() { return locks[(blockIdx.x + gridDim.x * blockIdx.y) % 1024]; }

__device__ __forceinline__ u32 own_barrier() {
  return in_cta(kStateAddress + offsetof(CtaState, copy_barrier), cta_rank());
}

__device__ __forceinline__ bool has_arrived() {
  u32 done = 0;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(own_barrier())
               : "memory");
  return done != 0;
}

// In each line of 128 bytes, atom i trades places with atom i ^ (line % 4).
__device__ inline void swizzle_atoms(u32 destination, u32 bytes) {
  for (u32 address = destination; address < destination + bytes; address += 16) {
    const u32 other = address ^ (address >> 2 & 0x60);
    if (other <= address) continue;
    uint4& first = *shared_at<uint4>(address, cta_rank());
    uint4& second = *shared_at<uint4>(other, cta_rank());
    const uint4 kept = first;
    first = second;
    second = kept;
  }
}

}  // namespace relayed_copies

FP4CHECK_EMULATED u32 fp4check_has_wide_atoms(char* map) { return has(map, Note::kWideAtoms) ? 1 : 0; }

// Returns the barrier for the copy itself. `receivers` is 0 without multicast.
FP4CHECK_EMULATED u32 fp4check_begin_relay(const Site* site, char* map, u32 destination, u32 receivers) {
  using namespace relayed_copies;
  const Note* note = note_of(map);
  require(note != nullptr && fresh(note->box_bytes) != 0, site,
          FP4CHECK_NOT_MODELLED(
              "this copy through a tensor map whose box the kernel has changed, or that was made by "
              "code which another compiler built"));
  require(receivers != 0 ? (receivers >> cta_rank() & 1) != 0 : rank_of(destination) == cta_rank(), site,
          FP4CHECK_NOT_MODELLED("this copy in a CTA that does not get the data itself"));
  require(receivers >> __clusterSizeInBlocks() == 0, site,
          FP4CHECK_UNDEFINED("the mask names a CTA outside the cluster"));
  while (atomicCAS(&own_lock(), 0, 1) != 0) __nanosleep(100);
  __threadfence();
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], 1;\n"
      "fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(own_barrier()),
      "r"(fresh(note->box_bytes))
      : "memory");
  return own_barrier();
}

FP4CHECK_EMULATED void fp4check_finish_relay(const Site* site, char* map, u32 destination, u32 receivers,
                                             u32 barrier, u32 ctas) {
  using namespace relayed_copies;
  await([] { return has_arrived(); }, site,
        FP4CHECK_NOT_MODELLED("a copy of fewer bytes than the tensor map's box"));
  asm volatile("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(own_barrier()) : "memory");
  __threadfence();
  atomicExch(&own_lock(), 0);

  const u32 bytes = fresh(note_of(map)->box_bytes);
  if (has(map, Note::kWideAtoms)) swizzle_atoms(destination, bytes);
  if (receivers == 0) {
    require(rank_of(barrier) / ctas == cta_rank() / ctas, site,
            FP4CHECK_UNDEFINED("the barrier is not in this group of CTAs"));
    return complete_bytes(barrier, bytes);
  }
  const uint4* data = shared_at<uint4>(destination, cta_rank());
  // No signal goes out before the last copy, since it may let this CTA's data be overwritten.
  for (u32 rank = 0; receivers >> rank != 0; ++rank) {
    if ((receivers >> rank & 1) == 0 || rank == cta_rank()) continue;
    auto* copy = shared_at<uint4>(destination, rank);
    for (u32 i = 0; i < bytes / 16; ++i) copy[i] = data[i];
  }
  for (u32 rank = 0; receivers >> rank != 0; ++rank) {
    if ((receivers >> rank & 1) != 0)
      complete_bytes(in_cta(barrier, rank / ctas * ctas + rank_of(barrier) % ctas), bytes);
  }
}

}  // namespace fp4check::emulator
