// Hopper's barriers, bulk copies and warpgroup matrix instructions.
#pragma once

#include "device/steps/memory.hpp"

namespace fp4check::device::sm90 {

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

struct Barrier {
  std::uint64_t state;

  __device__ __forceinline__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
  }

  // These two are predicated, since a branch costs more than they do.
  __device__ __forceinline__ void arrive_if(bool arrives) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                     shared_address(this)),
                 "r"(int{arrives})
                 : "memory");
  }

  // At this barrier's twin in a block of the cluster.
  __device__ __forceinline__ void arrive_in_block_if(unsigned rank, bool arrives) {
    asm volatile(
        "{ .reg .pred p; .reg .b32 twin; setp.ne.b32 p, %2, 0;\n"
        "mapa.shared::cluster.u32 twin, %0, %1;\n"
        "@p mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_address(this)),
        "r"(rank), "r"(int{arrives})
        : "memory");
  }

  __device__ __forceinline__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // Until the phase of this parity is complete.
  __device__ __forceinline__ void wait(std::uint32_t parity) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }

  // The same, for what other blocks have written.
  __device__ __forceinline__ void wait_for_cluster(std::uint32_t parity) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

// Makes initialised barriers visible to the copy engine.
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Tells the compiler that a warp has only one value.
template <class Integer>
__device__ __forceinline__ Integer same_in_warp(Integer value) {
  return __shfl_sync(~0U, value, 0);
}

// Volatile, so that the compiler keeps it and does not read it again in a loop.
__device__ __forceinline__ unsigned lane_number() {
  unsigned lane = 0;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

__device__ __forceinline__ unsigned blocks_in_cluster() {
  unsigned blocks = 0;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
  return blocks;
}

__device__ __forceinline__ unsigned rank_in_cluster() {
  unsigned rank = 0;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// It orders only accesses to the block's own shared memory. A full fence would take a trip to L2.
__device__ __forceinline__ void meet_cluster() {
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster;\n"
      "barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
          : "memory");
}

// To the twin of `shared` in a block of the cluster. The twin of `arrived` counts the bytes. That block must
// wait for them, but this one may end, as they come from registers.
__device__ __forceinline__ void send_to_block(unsigned rank, void* shared, const Words<16>& value,
                                              Barrier& arrived) {
  asm volatile(
      "{ .reg .b32 twin, counter;\n"
      "mapa.shared::cluster.u32 twin, %0, %1;\n"
      "mapa.shared::cluster.u32 counter, %6, %1;\n"
      "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [twin], {%2, %3, %4, %5}, [counter]; }" ::
          "r"(shared_address(shared)),
      "r"(rank), "r"(value.word[0]), "r"(value.word[1]), "r"(value.word[2]), "r"(value.word[3]),
      "r"(shared_address(&arrived))
      : "memory");
}

enum class CachePolicy : std::uint64_t {};

// For bytes that nothing reads again, which L2 then drops first.
__device__ __forceinline__ CachePolicy dropping_policy() {
  std::uint64_t policy = 0;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return CachePolicy{policy};
}

__device__ __forceinline__ CachePolicy keeping_policy() {
  std::uint64_t policy = 0;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
  return CachePolicy{policy};
}

// Addresses and size are multiples of 16.
__device__ __forceinline__ void bulk_copy(void* shared, const void* global, int bytes, CachePolicy policy,
                                          Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, "
      "[%3], "
      "%4;" ::"r"(shared_address(shared)),
      "l"(global), "r"(bytes), "r"(shared_address(&arrived)), "l"(static_cast<std::uint64_t>(policy))
      : "memory");
}

// To the same place in a cluster's two blocks.
__device__ __forceinline__ void bulk_copy_to_both(void* shared, const void* global, int bytes,
                                                  Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], %2, "
      "[%3], %4;" ::"r"(shared_address(shared)),
      "l"(global), "r"(bytes), "r"(shared_address(&arrived)), "h"(std::uint16_t{3})
      : "memory");
}

__device__ __forceinline__ void tensor_copy(void* shared, const void* map, int3 corner, CachePolicy policy,
                                            Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], "
      "[%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(shared)),
      "l"(map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(shared_address(&arrived)),
      "l"(static_cast<std::uint64_t>(policy))
      : "memory");
}

__device__ __forceinline__ void prefetch_to_l2(const void* global, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
}

__device__ __forceinline__ void prefetch_to_l2(const void* map, int3 corner) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(map), "r"(corner.x),
               "r"(corner.y), "r"(corner.z));
}

// Lane 8m + r names the 16 bytes of row r of matrix m. Word m of lane 4r + w is then word w of that row.
__device__ __forceinline__ Words<16> load_four_matrices(const void* shared) {
  Words<16> words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.word[0]), "=r"(words.word[1]), "=r"(words.word[2]), "=r"(words.word[3])
               : "r"(shared_address(shared))
               : "memory");
  return words;
}

// Makes this thread's visible to wgmma and to the copy engine.
__device__ __forceinline__ void publish_shared_writes() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// These set the registers of each thread in a warpgroup.
template <int kCount>
__device__ __forceinline__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

template <int kCount>
__device__ __forceinline__ void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}

// The low word of a descriptor. It counts 16 bytes.
__device__ __forceinline__ std::uint32_t descriptor_start(const void* shared) {
  return 1 << 16 | shared_address(shared) / 16;
}

// Rows of 128 swizzled bytes, whose groups of eight are 1024 bytes apart.
__device__ __forceinline__ std::uint64_t swizzled_rows_descriptor(std::uint32_t start) {
  return std::uint64_t{1} << 62 | std::uint64_t{1024 / 16} << 32 | start;
}

__device__ __forceinline__ void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int kStillRunning>
__device__ __forceinline__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kStillRunning) : "memory");
}

// These keep the compiler from moving a register's other uses across a fence or a wait.
__device__ __forceinline__ void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
__device__ __forceinline__ void pin(std::uint32_t& value) { asm volatile("" : "+r"(value)::"memory"); }

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and numbers.
#define FP4CHECK_SUMS_8(i) \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define FP4CHECK_SUMS_16(i) FP4CHECK_SUMS_8(i), FP4CHECK_SUMS_8(i + 8)
#define FP4CHECK_SUMS_32(i) FP4CHECK_SUMS_16(i), FP4CHECK_SUMS_16(i + 16)
#define FP4CHECK_SUMS_64(i) FP4CHECK_SUMS_32(i), FP4CHECK_SUMS_32(i + 32)
#define FP4CHECK_SUMS_128(i) FP4CHECK_SUMS_64(i), FP4CHECK_SUMS_64(i + 64)
#define FP4CHECK_TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define FP4CHECK_NAMES_8 "%0,%1,%2,%3,%4,%5,%6,%7"
#define FP4CHECK_NAMES_16 FP4CHECK_NAMES_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define FP4CHECK_NAMES_32 FP4CHECK_NAMES_16 ",%16,%17,%18,%19" FP4CHECK_TEN(2) ",%30,%31"
#define FP4CHECK_NAMES_64 \
  FP4CHECK_NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39" FP4CHECK_TEN(4) FP4CHECK_TEN(5) ",%60,%61,%62,%63"
#define FP4CHECK_NAMES_128 \
  FP4CHECK_NAMES_64 ",%64,%65,%66,%67,%68,%69" FP4CHECK_TEN(7) FP4CHECK_TEN(8) FP4CHECK_TEN(9) FP4CHECK_TEN(10) \
  FP4CHECK_TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127"
// NOLINTEND(bugprone-macro-parentheses)

// d [64,n] += a [64,16], from registers, times b [n,16] transposed, from shared memory. Both are BF16.
#define FP4CHECK_WGMMA(n, sums, inputs)                                                               \
  __device__ __forceinline__ void wgmma(float (&d)[sums], const Words<16>& a, std::uint64_t b) {      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 {" FP4CHECK_NAMES_##sums   \
                 "}, " inputs ", 1, 1, 1, 0;"                                                         \
                 : FP4CHECK_SUMS_##sums(0)                                                            \
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "l"(b));           \
  }
FP4CHECK_WGMMA(16, 8, "{%8,%9,%10,%11}, %12")
FP4CHECK_WGMMA(32, 16, "{%16,%17,%18,%19}, %20")
FP4CHECK_WGMMA(64, 32, "{%32,%33,%34,%35}, %36")
FP4CHECK_WGMMA(128, 64, "{%64,%65,%66,%67}, %68")
FP4CHECK_WGMMA(256, 128, "{%128,%129,%130,%131}, %132")
// clang-format on

}  // namespace fp4check::device::sm90
