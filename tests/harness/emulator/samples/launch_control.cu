// A persistent kernel on clusters of two CTAs, which makes at most a given number of trips.
#include "sample.cuh"

__global__ void __cluster_dims__(2) visit_tiles(u32* visits, u32* later_trips, u32 most_trips, bool goes_on) {
  __shared__ uint4 response;
  __shared__ u64 barrier;
  if (threadIdx.x == 0) start_barrier(&barrier);
  u32 x = blockIdx.x;
  u32 y = blockIdx.y;
  for (u32 trip = 0;; ++trip) {
    if (threadIdx.x == 0) {
      atomicAdd(&visits[y * gridDim.x + x], 1);
      atomicAdd(later_trips, trip > 0 ? 1 : 0);
    }
    if (trip + 1 == most_trips) return;
    if (threadIdx.x == 0) expect_bytes(&barrier, sizeof response);
    cluster_barrier();
    if (threadIdx.x == 0 && blockIdx.x % 2 == 0) {
      asm volatile(
          "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster:"
          ":all.b128 [%0], [%1];" ::"r"(shared_address(&response)),
          "r"(shared_address(&barrier))
          : "memory");
    }
    wait_on(&barrier, trip % 2);
    u32 has_more = 0;
    asm volatile(
        "{ .reg .b128 r; .reg .pred p; ld.shared.b128 r, [%3];\n"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.u32 %0, 1, 0, p;\n"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%1, %2, _, _}, r; }"
        : "=r"(has_more), "+r"(x), "+r"(y)
        : "r"(shared_address(&response))
        : "memory");
    cluster_barrier();
    if (has_more == 0 && !goes_on) return;
    x = x / 2 * 2 + blockIdx.x % 2;
  }
}

void right() {
  for (const dim3 grid : {dim3(2), dim3(6, 3), dim3(200, 37)}) {
    for (const u32 most_trips : {1, 2, 1000}) {
      const u32 tiles = grid.x * grid.y;
      u32* visits = zeros<u32>(tiles + 1);
      for (int launch = 0; launch < 3; ++launch)
        visit_tiles<<<grid, 64>>>(visits, visits + tiles, most_trips, false);
      finish_kernels();
      for (u32 i = 0; i < tiles; ++i) expect(visits[i] == 3, "the visits to a tile", i);
      expect((visits[tiles] > 0) == (tiles > 2 && most_trips > 1), "further trips", tiles);
    }
  }
}

void after_failure() { visit_tiles<<<2, 64>>>(zeros<u32>(2), zeros<u32>(1), 3, true); }

int main(int count, char** words) {
  return run_sample(count, words, {{"right", right}, {"after_failure", after_failure}});
}
