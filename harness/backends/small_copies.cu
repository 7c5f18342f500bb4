#include <algorithm>

#include "backends/small_copies.hpp"

namespace fp4check {
namespace {

constexpr std::size_t kItemsInALaunch = 32;
constexpr int kThreadsForAnItem = 256;

template <class Item>
struct Items {
  Item items[kItemsInALaunch];
};

// Calls work(first) for each 16 bytes.
template <class Work>
__device__ void for_each_vector(std::int64_t bytes, const Work& work) {
  for (std::int64_t first = 16 * (std::int64_t{blockIdx.x} * kThreadsForAnItem + threadIdx.x); first < bytes;
       first += std::int64_t{16} * gridDim.x * kThreadsForAnItem)
    work(first);
}

__device__ bool holds_a_vector(const void* address, std::int64_t bytes_left) {
  return reinterpret_cast<std::uintptr_t>(address) % 16 == 0 && bytes_left >= 16;
}

__global__ void fill_items(const __grid_constant__ Items<Fill> list) {
  const Fill& fill = list.items[blockIdx.y];
  const unsigned word = fill.value * 0x01010101U;
  for_each_vector(fill.bytes, [&](std::int64_t first) {
    std::uint8_t* to = static_cast<std::uint8_t*>(fill.to) + first;
    if (holds_a_vector(to, fill.bytes - first)) {
      *reinterpret_cast<uint4*>(to) = {word, word, word, word};
      return;
    }
    for (int i = 0; i < 16 && first + i < fill.bytes; ++i) to[i] = fill.value;
  });
}

template <Toward kToward>
__global__ void copy_items(const __grid_constant__ Items<StagedRows> list) {
  const StagedRows& copy = list.items[blockIdx.y];
  const auto move = [](auto& on_gpu, auto& held) { kToward == Toward::gpu ? on_gpu = held : held = on_gpu; };
  for_each_vector(copy.bytes, [&](std::int64_t first) {
    uint4& staged = static_cast<uint4*>(copy.staged)[first / 16];
    uint4 vector = kToward == Toward::gpu ? staged : uint4{};
    std::uint8_t* row = static_cast<std::uint8_t*>(copy.rows) + first / copy.width * copy.pitch;
    std::int64_t col = first % copy.width;
    if (holds_a_vector(row + col, copy.width - col)) {
      move(*reinterpret_cast<uint4*>(row + col), vector);
    } else {
      for (int i = 0; i < 16 && first + i < copy.bytes; ++i) {
        move(row[col], reinterpret_cast<std::uint8_t*>(&vector)[i]);
        if (++col < copy.width) continue;
        col = 0;
        row += copy.pitch;
      }
    }
    if (kToward == Toward::host) staged = vector;
  });
}

template <class Item>
cudaError_t launch_items(void (*kernel)(Items<Item>), std::span<const Item> items, cudaStream_t stream) {
  while (!items.empty()) {
    const std::span<const Item> taken = items.first(std::min(items.size(), kItemsInALaunch));
    items = items.subspan(taken.size());
    Items<Item> list{};
    std::ranges::copy(taken, list.items);
    const std::int64_t most_bytes = std::ranges::max(taken, {}, &Item::bytes).bytes;
    const dim3 grid(std::min<std::int64_t>(most_bytes / 16 / kThreadsForAnItem + 1, 256), taken.size());
    void* arguments[] = {&list};
    const cudaError_t error = cudaLaunchKernel(kernel, grid, kThreadsForAnItem, arguments, 0, stream);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t launch_fills(std::span<const Fill> fills, cudaStream_t stream) {
  return launch_items(fill_items, fills, stream);
}

cudaError_t launch_staged_copies(std::span<const StagedRows> copies, Toward toward, cudaStream_t stream) {
  return launch_items(toward == Toward::gpu ? copy_items<Toward::gpu> : copy_items<Toward::host>, copies,
                      stream);
}

}  // namespace fp4check
