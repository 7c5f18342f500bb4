// Each sample is a program whose argument names what to do. It exits 0 if the results are right.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline void expect(bool holds, const char* what, long long where = 0) {
  if (holds) return;
  std::printf("wrong: %s, at %lld\n", what, where);
  std::exit(1);
}

inline void finish_kernels() {
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  expect(error == cudaSuccess, cudaGetErrorString(error));
}

// Zeros that both sides can reach.
template <class T>
T* zeros(std::size_t count) {
  T* values = nullptr;
  expect(cudaMallocManaged(&values, count * sizeof(T)) == cudaSuccess, "an allocation");
  for (std::size_t i = 0; i < count; ++i) values[i] = {};
  return values;
}

__host__ __device__ inline u32 scrambled(u32 number) {
  number = (number + 1) * 2654435761U;
  number = (number ^ number >> 15) * 2246822519U;
  return number ^ number >> 13;
}

// E2M1
inline float element(u32 code) {
  constexpr float kMagnitudes[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  return (code & 8) != 0 ? -kMagnitudes[code & 7] : kMagnitudes[code & 7];
}

// Four E4M3 codes, each of them 1, 1.5, 2 or 3 with a sign, and the value of one.
__host__ __device__ inline u32 small_e4m3(u32 bits) { return 0x38383838 + (bits & 0x8C8C8C8C); }

inline float small_element(u32 bits) { return element(2 + (bits >> 2 & 3) + (bits >> 4 & 8)); }

__device__ inline u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

__device__ inline void start_barrier(u64* barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(shared_address(barrier))
               : "memory");
}

__device__ inline void expect_bytes(u64* barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
               "r"(bytes)
               : "memory");
}

__device__ inline void wait_on(u64* barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN; }" ::"r"(
          shared_address(barrier)),
      "r"(parity)
      : "memory");
}

__device__ inline void cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

inline int run_sample(int count, char** words, const std::map<std::string, void (*)()>& actions) {
  actions.at(count > 1 ? words[1] : "right")();
  finish_kernels();
  return 0;
}
