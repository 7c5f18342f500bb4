// Cluster launch control. Hopper starts every cluster, so a cancelled one starts, sees that it was, and ends.
//
// Clusters form teams of four. The first of a team to start runs. The others wait a little for it to cancel
// them, so that a persistent kernel makes further trips even on a small grid.
#include "cta_state.cuh"

namespace fp4check::emulator {
namespace launch_control {

constexpr u32 kTeamSize = 4;
constexpr u64 kWaitToBeCancelled = 5'000'000;  // Nanoseconds.

// A team's word, which is 0 again once all its members have left.
constexpr u64 kTaken = 0xF;  // A bit for each member that runs or is cancelled.
constexpr u64 kOneHasFinished = 0x10;
constexpr u64 kOneLeft = 0x20;  // Three bits count those that have left.
constexpr int kKeyShift = 8;

constexpr u32 kWords = 1 << 16;
static __device__ unsigned long long words[kWords];

class Team {
 public:
  __device__ Team() {
    const dim3 count = __clusterGridDimInClusters();
    const dim3 own = __clusterIdx();
    const u64 index = own.x + count.x * (own.y + u64{count.y} * own.z);
    u64 grid = 0;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid));
    member_ = index % kTeamSize;
    first_ = index - member_;
    size_ = static_cast<u32>(min(u64{count.x} * count.y * count.z - first_, u64{kTeamSize}));
    key_ = (grid << 33 | u64{1} << 32 | static_cast<u32>(index / kTeamSize)) << kKeyShift;
    word_ = &words[(index / kTeamSize + grid * 40503) % kWords];
  }

  // False if this cluster was cancelled.
  __device__ bool join(const Site* site) {
    await([&] { return is_ours(atomicCAS(word_, 0, key_)) || is_ours(fresh(*word_)); }, site,
          FP4CHECK_NOT_MODELLED("this many clusters under launch control at once"));
    const u64 own = u64{1} << member_;
    for (const u64 start = nanoseconds();; __nanosleep(200)) {
      const u64 word = fresh(*word_);
      if ((word & own) != 0) return false;
      const bool may_be_cancelled = (word & kTaken) != 0 && (word & kOneHasFinished) == 0;
      if (may_be_cancelled && nanoseconds() - start < kWaitToBeCancelled) continue;
      if (atomicCAS(word_, word, word | own) == word) return true;
    }
  }

  __device__ void leave(bool has_run) {
    if (has_run) atomicOr(word_, kOneHasFinished);
    if (atomicAdd(word_, kOneLeft) / kOneLeft % 8 + 1 == size_) atomicExch(word_, 0);
  }

  // The first CTA of the cancelled cluster, and 1. Zeros if there was none to cancel.
  __device__ uint4 cancel_one() {
    for (;;) {
      const u64 word = fresh(*word_);
      const u32 free = static_cast<u32>(~word) & ((1U << size_) - 1);
      if (!is_ours(word) || free == 0) return {};
      const int member = __ffs(static_cast<int>(free)) - 1;
      if (atomicCAS(word_, word, word | u64{1} << member) != word) continue;
      const dim3 count = __clusterGridDimInClusters();
      const dim3 shape = __clusterDim();
      const u64 index = first_ + member;
      return {static_cast<u32>(index % count.x) * shape.x,
              static_cast<u32>(index / count.x % count.y) * shape.y,
              static_cast<u32>(index / count.x / count.y) * shape.z, 1};
    }
  }

 private:
  [[nodiscard]] __device__ bool is_ours(u64 word) const { return word >> kKeyShift == key_ >> kKeyShift; }

  u32 member_;
  u32 size_;
  u64 first_;
  u64 key_;
  unsigned long long* word_;
};

}  // namespace launch_control

// False in all threads of a cluster that was cancelled.
FP4CHECK_EMULATED u32 fp4check_may_run(const Site* site) {
  if (cta_rank() == 0 && thread_index() == 0) {
    launch_control::Team team;
    if (!team.join(site)) {
      team.leave(false);
      for (u32 rank = 0; rank < __clusterSizeInBlocks(); ++rank) state_of(rank).is_cancelled = 1;
    }
  }
  __syncwarp();
  synchronize_cluster();
  return fresh(own_state().is_cancelled) == 0 ? 1 : 0;
}

FP4CHECK_EMULATED void fp4check_cta_has_run() {
  if (cta_rank() == 0) launch_control::Team().leave(true);
}

FP4CHECK_EMULATED void fp4check_try_cancel(const Site* site, u32 response, u32 barrier, u32 to_all) {
  require(response % 16 == 0, site, FP4CHECK_UNDEFINED("the response's address is not a multiple of 16"));
  require(fresh(own_state().saw_failed_cancel) == 0, site,
          FP4CHECK_UNDEFINED("try_cancel in a CTA that has already seen one fail"));
  const uint4 answer = launch_control::Team().cancel_one();
  for (u32 rank = 0; rank < __clusterSizeInBlocks(); ++rank) {
    if (to_all == 0 && rank != cta_rank()) continue;
    *shared_at<uint4>(response, rank) = answer;
    complete_bytes(in_cta(barrier, rank), sizeof answer);
  }
}

FP4CHECK_EMULATED void fp4check_saw_failed_cancel() { own_state().saw_failed_cancel = 1; }

FP4CHECK_EMULATED void fp4check_no_cancelled_cluster(const Site* site) {
  stop(site, FP4CHECK_UNDEFINED("get_first_ctaid of a try_cancel that failed"));
}

}  // namespace fp4check::emulator
