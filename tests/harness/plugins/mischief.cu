#include <cuda_runtime.h>

#include "harness/plugins/mischief.hpp"

namespace fp4check::test {
namespace {

__global__ void merge_byte(volatile std::uint8_t* to, const volatile std::uint8_t* from) {
  const std::uint8_t value = *from;
  if (to != nullptr) *to = *to | value;
}

__global__ void write_byte(std::uint8_t* address, std::uint8_t value) { *address = value; }

__global__ void stall() {
  constexpr std::int64_t kCyclesPerSecond = 1'500'000'000;
  for (const std::int64_t start = clock64(); clock64() - start < kStallSeconds * kCyclesPerSecond;)
    __nanosleep(1000);
}

template <class... Arguments>
void enqueue(void (*kernel)(Arguments...), void* stream, std::type_identity_t<Arguments>... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)..., nullptr};
  cudaLaunchKernel(kernel, 1, 1, pointers, 0, static_cast<cudaStream_t>(stream));
}

void merge(void* stream, void* to, const void* from) {
  enqueue(merge_byte, stream, static_cast<std::uint8_t*>(to), static_cast<const std::uint8_t*>(from));
}

}  // namespace

const Mischief& gpu_mischief() {
  static constexpr Mischief kMischief{
      [](void* stream, void* address, std::uint8_t value) {
        enqueue(write_byte, stream, static_cast<std::uint8_t*>(address), value);
      },
      [](void* stream, const void* address) { merge(stream, nullptr, address); },
      merge,
      [](void* stream, void* to, const void* from, std::int64_t bytes) {
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(stream));
      },
      [](void* stream) { enqueue(stall, stream); },
      [](void* stream) { cudaStreamSynchronize(static_cast<cudaStream_t>(stream)); }};
  return kMischief;
}

}  // namespace fp4check::test
