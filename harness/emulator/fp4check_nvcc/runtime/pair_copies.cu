// Tensor copies with cta_group::2, which may signal a barrier in the other CTA of a pair.
#include <cstddef>

#include "cta_state.cuh"
#include "tensor_maps.cuh"

namespace fp4check::emulator {

// Hopper signals only a barrier in the CTA that gets the data. So the thread copies to its own CTA, waits on
// a barrier of the emulation's, and then passes on the data and the signal itself. This returns that barrier.
FP4CHECK_EMULATED u32 fp4check_begin_pair_copy(const Site* site, char* map, u32 destination, u32 receivers) {
  const Note* note = note_of(map);
  require(note != nullptr && fresh(note->box_bytes) != 0, site,
          FP4CHECK_NOT_MODELLED(
              "cta_group::2 with a tensor map whose box the kernel has changed, or that was made by "
              "code which another compiler built"));
  require(receivers != 0 ? (receivers >> cta_rank() & 1) != 0 : rank_of(destination) == cta_rank(), site,
          FP4CHECK_NOT_MODELLED("cta_group::2 in a CTA that does not get the data itself"));
  while (atomicCAS(&own_state().copy_lock, 0, 1) != 0) __nanosleep(100);
  const u32 barrier = in_cta(kStateAddress + offsetof(CtaState, copy_barrier), cta_rank());
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], 1;\n"
      "fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
      "r"(fresh(note->box_bytes))
      : "memory");
  return barrier;
}

// `receivers` is 0 without multicast.
FP4CHECK_EMULATED void fp4check_finish_pair_copy(const Site* site, char* map, u32 destination, u32 receivers,
                                                 u32 barrier) {
  const u32 own_barrier = in_cta(kStateAddress + offsetof(CtaState, copy_barrier), cta_rank());
  const auto has_arrived = [&] {
    u32 done = 0;
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(own_barrier)
        : "memory");
    return done != 0;
  };
  await(has_arrived, site, FP4CHECK_NOT_MODELLED("a copy of fewer bytes than the tensor map's box"));
  asm volatile("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(own_barrier) : "memory");
  __threadfence_block();
  atomicExch(&own_state().copy_lock, 0);

  const u32 bytes = fresh(note_of(map)->box_bytes);
  if (receivers == 0) {
    require(rank_of(barrier) / 2 == cta_rank() / 2, site,
            FP4CHECK_UNDEFINED("the barrier is not in this pair of CTAs"));
    return complete_bytes(barrier, bytes);
  }
  require(receivers >> __clusterSizeInBlocks() == 0, site,
          FP4CHECK_UNDEFINED("the mask names a CTA outside the cluster"));
  const uint4* data = shared_at<uint4>(destination, cta_rank());
  // No signal goes out before the last copy, since it may let this CTA's data be overwritten.
  for (u32 rank = 0; receivers >> rank != 0; ++rank) {
    if ((receivers >> rank & 1) == 0 || rank == cta_rank()) continue;
    auto* copy = shared_at<uint4>(destination, rank);
    for (u32 i = 0; i < bytes / 16; ++i) copy[i] = data[i];
  }
  for (u32 rank = 0; receivers >> rank != 0; ++rank) {
    if ((receivers >> rank & 1) != 0)
      complete_bytes(in_cta(barrier, (rank & ~1U) | (rank_of(barrier) & 1)), bytes);
  }
}

}  // namespace fp4check::emulator
