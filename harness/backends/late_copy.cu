#include <algorithm>

#include "backends/late_copy.hpp"
#include "backends/timer.cuh"

namespace fp4check {
namespace {

constexpr int kMostTransfers = 64;
// Few enough to leave room on every multiprocessor for the kernel that launches early.
constexpr int kBlocksThatWait = 64;
constexpr int kBlocks = 512;  // Both are powers of two.
constexpr int kThreads = 256;
constexpr std::int64_t kNanosecondsToStartAKernel = 50'000;  // About five times what it takes.

struct TransferList {
  Transfer transfers[kMostTransfers];
  int count;
};

// Reads of the host's memory take turns, so the first block alone asks it, and tells the others the time.
__device__ void wait_for(std::int64_t delay, const volatile int* cut_short) {
  static volatile std::int64_t cut_short_at;
  const std::int64_t start = nanoseconds_now();
  const bool asks = blockIdx.x == 0;
  std::int64_t now = start;
  while (now < start + delay && (asks ? *cut_short == 0 : cut_short_at <= start)) now = nanoseconds_now();
  for (const std::int64_t end = min(start + delay, now + kNanosecondsToStartAKernel); now < end;
       now = nanoseconds_now()) {
    if (asks) cut_short_at = now;
    __nanosleep(500);
  }
}

__global__ void late_copy(const __grid_constant__ TransferList list, std::int64_t delay,
                          const volatile int* cut_short) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (delay > 0) asm volatile("griddepcontrol.launch_dependents;");
#endif
  if (delay > 0 && threadIdx.x == 0) wait_for(delay, cut_short);
  __syncthreads();
  const std::int64_t threads = std::int64_t{gridDim.x} * kThreads;
  std::int64_t thread = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  for (int i = 0; i < list.count; ++i) {
    const Transfer& transfer = list.transfers[i];
    const std::int64_t vectors = transfer.bytes / 16;
#pragma unroll 4
    for (std::int64_t at = thread; at < vectors; at += threads) {
      static_cast<uint4*>(transfer.to)[at] = __ldcg(static_cast<const uint4*>(transfer.from) + at);
    }
    const std::int64_t tail = 16 * vectors + threads - 1 - thread;
    if (tail < transfer.bytes)
      static_cast<char*>(transfer.to)[tail] = static_cast<const char*>(transfer.from)[tail];
    // The next transfer starts at the threads that this one left idle.
    thread = (thread - (vectors + kThreads - 1) / kThreads * kThreads) & (threads - 1);
  }
}

}  // namespace

cudaError_t launch_late_copy(std::span<const Transfer> transfers, Delay delay, cudaStream_t stream) {
  if (transfers.size() > kMostTransfers)
    throw std::logic_error("an op has too many tensors for one producer");
  TransferList list{{}, static_cast<int>(transfers.size())};
  std::copy(transfers.begin(), transfers.end(), list.transfers);
  std::int64_t nanoseconds = delay.longest.count();
  void* arguments[] = {&list, &nanoseconds, static_cast<void*>(&delay.cut_short)};
  return cudaLaunchKernel(late_copy, nanoseconds > 0 ? kBlocksThatWait : kBlocks, kThreads, arguments, 0,
                          stream);
}

}  // namespace fp4check
