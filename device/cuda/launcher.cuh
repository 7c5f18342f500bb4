// Runs the bodies of ops/ on a GPU.
#pragma once

#include "device/cuda/launch.cuh"
#include "device/cuda/ptx_sm90.cuh"
#include "device/ops/gemm/dot_sm80.cuh"
#include "device/ops/gemm/gemm_sm80.cuh"
#include "device/ops/gemm/gemm_sm90.cuh"
#include "device/steps/memory.hpp"
#include "fp4check/device/grouped.hpp"

namespace fp4check::device {

// A kernel that runs beside our GEMM lets the next one start at once, since the GEMM has waited for all
// earlier work, or will. Its body waits for itself, once it knows its place.
template <class Body>
concept WaitsLate = Body::kWaitsLate;

template <class Steps, class Body>
__global__ void __launch_bounds__(kTileThreads) tile_kernel(const __grid_constant__ Body body) {
  if constexpr (WaitsLate<Body>) {
    release_successor();
  } else {
    begin_kernel<Steps>();
  }
  body(blockIdx.x, static_cast<int>(threadIdx.x));
}

template <class Sums>
__device__ __forceinline__ Sums shuffle_up(const Sums& sums, unsigned distance) {
  Words<sizeof(Sums)> words;
  std::memcpy(&words, &sums, sizeof sums);
  FP4CHECK_UNROLL
  for (std::uint32_t& word : words.word) word = __shfl_up_sync(~0U, word, distance);
  Sums shifted;
  std::memcpy(&shifted, &words, sizeof shifted);
  return shifted;
}

template <class Sums>
__device__ __forceinline__ Sums warp_inclusive_sum(Sums sums) {
  FP4CHECK_UNROLL
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const Sums earlier = shuffle_up(sums, distance);
    if (threadIdx.x % 32 >= distance) sums = sums + earlier;
  }
  return sums;
}

struct CudaTeam {
  template <class Work>
  __device__ __forceinline__ void each(const Work& work, Wait wait = Wait::yes) const {
    work(static_cast<int>(threadIdx.x));
    if (wait == Wait::yes) __syncthreads();
  }

  template <class Body>
  __device__ __forceinline__ void scan(int count, const Body& body) const {
    using Sums = decltype(body.read(0));
    __shared__ Sums through_warp[kMostGroups / 32];
    const int index = static_cast<int>(threadIdx.x);
    const int warps = static_cast<int>(blockDim.x / 32);
    const Sums own = index < count ? body.read(index) : Sums{};
    const Sums through_lane = warp_inclusive_sum(own);
    if (index % 32 == 31) through_warp[index / 32] = through_lane;
    __syncthreads();
    if (index < 32) through_warp[index] = warp_inclusive_sum(index < warps ? through_warp[index] : Sums{});
    __syncthreads();
    Sums before = shuffle_up(through_lane, 1);
    if (index % 32 == 0) before = {};
    if (index >= 32) before = before + through_warp[index / 32 - 1];
    if (index < count) body.write(index, before, own, through_warp[warps - 1]);
    __syncthreads();
  }
};

template <class Steps, class Body>
__global__ void __launch_bounds__(Body::kThreads, Body::kTilesPerMultiprocessor)
    team_kernel(const __grid_constant__ Body body) {
  __shared__ typename Body::Shared shared;
  begin_kernel<Steps>();
  body(blockIdx.x, shared, CudaTeam{});
}

// A squad is a cluster. No block ends before all that is sent to it has landed.
template <class Steps, class Body>
__global__ void __launch_bounds__(Body::kThreads, Body::kTilesPerMultiprocessor)
    squad_kernel(const __grid_constant__ Body body) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  __shared__ typename Body::Shared shared;
  __shared__ sm90::Barrier received;
  if (threadIdx.x == 0) {
    received.init(1);
    received.arrive_expecting(Body::kReceivedBytes);
    sm90::publish_barriers();
  }
  begin_kernel<Steps>();
  body(blockIdx.x, shared, CudaTeam{});
  __syncthreads();
  sm90::meet_cluster();  // What is sent may land on what the body has used.
  body.send(blockIdx.x, shared, threadIdx.x, [&](unsigned member, void* at, const Words<16>& words) {
    sm90::send_to_block(member, at, words, received);
  });
  if (threadIdx.x >= kFinishingThreads) return;
  received.wait_for_cluster(0);
  body.finish(blockIdx.x, shared, threadIdx.x);
#else
  __trap();  // Older PTX on a newer GPU must not succeed with nothing written.
#endif
}

template <class Steps>
struct CudaLauncher {
  static constexpr bool kHasCublasLt = true;

  Stream stream;

  static int generation() { return device_attribute(cudaDevAttrComputeCapabilityMajor); }

  template <class Body>
  Status for_each_thread(std::int64_t tiles, const Body& body) const {
    return launch(tile_kernel<Steps, Body>, {tiles, kTileThreads}, stream, body);
  }

  template <class Body>
  Status for_each_team(std::int64_t tiles, const Body& body, int threads = Body::kThreads) const {
    return launch(team_kernel<Steps, Body>, {tiles, threads}, stream, body);
  }

  static bool has_squads() { return generation() >= 9; }

  template <class Body>
  Status for_each_squad(std::int64_t tiles, const Body& body) const {
    return launch(squad_kernel<Steps, Body>, {tiles, Body::kThreads, 0, Body::kTeams}, stream, body);
  }

  static bool reads_in_place(const auto& operand) { return sm90::can_copy_in_place(operand); }

  template <class KernelSteps>
  Status multiply(GemmTactic tactic, PackedProduct& product, const ConstNvfp4Matrix* plain_b) const {
    return tactic == GemmTactic::hopper ? sm90::launch_gemm<KernelSteps>(product, plain_b, stream)
                                        : sm80::launch_gemm<KernelSteps>(product, stream);
  }

  Status dot(const ConstMatrix& a, const ConstMatrix& b, const float* c, float* d) const {
    return sm80::launch_dot<Steps>(a, b, c, d, stream);
  }
};

}  // namespace fp4check::device
