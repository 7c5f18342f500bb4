#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <utility>
#include <vector>

#include "backends/cuda_memory.hpp"
#include "backends/extremes.hpp"
#include "backends/implementations.hpp"
#include "backends/late_copy.hpp"
#include "backends/neighbours.hpp"
#include "backends/reciprocal.hpp"
#include "backends/small_copies.hpp"
#include "build_info.hpp"
#include "util/errors.hpp"
#include "util/text.hpp"

namespace fp4check {
namespace {

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  if (error == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw DeviceFault(cudaGetErrorString(error));
}

bool is_under_sanitizer() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("libsanitizer-") != std::string::npos) return true;
  }
  return false;
}

std::string cuda_version(cudaError_t (*get)(int*)) {
  int version = 0;
  check(get(&version));
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string driver_release() {
  std::ifstream banner("/proc/driver/nvidia/version");
  for (std::string word; banner >> word;) {
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos)
      return word;
  }
  return "unknown";
}

class CudaBackend : public Backend, public Streams {
 public:
  explicit CudaBackend(int device) : device_(device) {
    check(cudaSetDevice(device));
    for (auto* stream : {&stream_, &other_stream_, &crowd_stream_}) *stream = open_stream();
    check(cudaDeviceGetAttribute(&multiprocessors_.count, cudaDevAttrMultiProcessorCount, device));
    check(cudaDeviceGetAttribute(&multiprocessors_.most_shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                 device));
    // The pool would otherwise give its memory back, and the garbage with it, at each wait.
    if (cudaMemPool_t pool = nullptr; cudaDeviceGetDefaultMemPool(&pool, device) == cudaSuccess) {
      std::uint64_t kept = 64 << 20;
      check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    }
    cudaGetLastError();
    void* pinned = nullptr;
    check(cudaMallocHost(&pinned, kStagingBytes + 2 * sizeof(int)));
    staging_ = {pinned, cudaFreeHost};
    *released() = 0;
    sanitized_ = is_under_sanitizer();
    // Shows now, not as the first kernel's crash, that this build has code for the GPU and can map its
    // memory.
    check(launch_late_copy({}, {}, stream_.get()));
    check(cudaDeviceSynchronize());
    map_between_gaps(device_, 1, {{0, 1}});
  }

  [[nodiscard]] fp4check_backend kind() const override { return FP4CHECK_CUDA; }

  [[nodiscard]] Facts facts() const override {
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, device_));
    Facts facts{
        {"backend", "cuda"},
        {"gpu", gpu.name},
        {"multiprocessors", std::to_string(gpu.multiProcessorCount)},
        {"capability", fmt::format("{}.{}", gpu.major, gpu.minor)},
        {"driver", fmt::format("{} (CUDA {})", driver_release(), cuda_version(cudaDriverGetVersion))}};
    if (sanitized_) facts["sanitizer"] = "compute-sanitizer, with allocations of exact size";
    return facts;
  }

  [[nodiscard]] std::string device_identity() const override {
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, device_));
    return {gpu.uuid.bytes, sizeof gpu.uuid.bytes};
  }

  [[nodiscard]] void* stream() const override { return stream_.get(); }
  Streams* streams() override { return this; }
  [[nodiscard]] bool has_exact_sizes() const override { return sanitized_; }

  void fill(std::span<const Fill> fills) override {
    std::vector<Fill> small;
    for (const Fill& fill : fills) {
      if (fill.bytes == 0) continue;
      if (goes_in_a_batch(fill.bytes)) {
        small.push_back(fill);
      } else {
        check(cudaMemsetAsync(fill.to, fill.value, fill.bytes, stream_.get()));
      }
    }
    check(launch_fills(small, stream_.get()));
  }

  void write(std::span<const RowCopy> copies) override { copy_all(copies, Toward::gpu); }
  void read(std::span<const RowCopy> copies) override { copy_all(copies, Toward::host); }

  void copy(const Transfer& transfer) override {
    check(
        cudaMemcpyAsync(transfer.to, transfer.from, transfer.bytes, cudaMemcpyDeviceToDevice, stream_.get()));
  }

  void synchronize() override { check(cudaDeviceSynchronize()); }

  [[nodiscard]] std::int64_t multiprocessors() const override { return multiprocessors_.count; }
  void attach_thread() override {
    thread_local void* own_context = nullptr;
    // Asking is allowed while a graph is captured.
    if (own_context != nullptr && current_context() == own_context) return;
    check(cudaSetDevice(device_));
    own_context = current_context();
  }
  Region map_only(std::int64_t bytes, const Stretches& stretches) override {
    return map_between_gaps(device_, bytes, stretches);
  }

  Extremes extremes(const void* data, std::int64_t item_bytes, std::int64_t period,
                    std::int64_t items) override {
    const std::int64_t bytes = period * std::int64_t{sizeof(std::uint32_t)};
    const Region both = allocate(2 * bytes);
    check(launch_extremes(data, item_bytes, period, items,
                          reinterpret_cast<std::uint32_t*>(both.memory.get()), stream_.get()));
    Extremes found{std::vector<std::uint32_t>(period), std::vector<std::uint32_t>(period)};
    read(std::array{RowCopy{found.least.data(), 0, both.memory.get(), 0, bytes, 1},
                    RowCopy{found.greatest.data(), 0, both.memory.get() + bytes, 0, bytes, 1}});
    return found;
  }

  void leave_garbage(std::uint32_t pattern) override {
    constexpr std::size_t kFreedBytes = 8 << 20;
    void* freed = nullptr;
    if (cudaMallocAsync(&freed, kFreedBytes, stream_.get()) == cudaSuccess) {
      check(cudaMemsetAsync(freed, static_cast<std::uint8_t>(pattern), kFreedBytes, stream_.get()));
      check(cudaFreeAsync(freed, stream_.get()));
    }
    cudaGetLastError();
    check(launch_shared_garbage(pattern, multiprocessors_, stream_.get()));
  }

  [[nodiscard]] void* other_stream() const override { return other_stream_.get(); }

  void hold_both() override {
    for (cudaStream_t stream : {stream_.get(), other_stream_.get()})
      check(launch_gate(released(), turn_ + 1, stream));
  }

  void crowd(bool takes_whole_multiprocessors) override {
    constexpr std::int64_t kCrowdedBytes = 128 << 20;
    if (!crowded_memory_.memory) crowded_memory_ = allocate(kCrowdedBytes);
    check(launch_crowd(released(), turn_ + 1, crowded_memory_.memory.get(), kCrowdedBytes,
                       takes_whole_multiprocessors, multiprocessors_, crowd_stream_.get()));
  }

  void wait_for_stream() override { check(cudaStreamSynchronize(stream_.get())); }
  void release() override { *released() = ++turn_; }

  // The GPU works in the pinned memory itself.
  bool approximate_reciprocals(std::span<float> values) override {
    auto* staged = static_cast<float*>(staging_.get());
    std::ranges::copy(values, staged);
    check(launch_reciprocal(staged, static_cast<int>(values.size()), stream_.get()));
    check(cudaStreamSynchronize(stream_.get()));
    std::copy_n(staged, values.size(), values.begin());
    return true;
  }

  void copy_late(std::span<const Transfer> transfers, std::chrono::nanoseconds delay) override {
    if (delay.count() > 0) *cut_short() = 0;
    check(launch_late_copy(transfers, {delay, cut_short()}, stream_.get()));
  }

  void cut_delay_short() override { *cut_short() = 1; }

  std::function<void()> capture(const std::function<void()>& enqueue) override {
    // The global mode makes an allocation or a synchronization an error.
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
    std::string refusal;
    try {
      enqueue();
    } catch (const std::exception& error) {
      refusal = error.what();
    }
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaError_t error = cudaStreamEndCapture(stream_.get(), &graph);
    if (error == cudaSuccess && refusal.empty()) error = cudaGraphInstantiate(&executable, graph);
    if (graph != nullptr) cudaGraphDestroy(graph);
    if (executable == nullptr) {
      cudaGetLastError();
      throw CaptureFailure(refusal.empty() ? cudaGetErrorString(error) : refusal);
    }
    return [this, owned = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
      check(cudaGraphLaunch(owned.get(), stream_.get()));
    };
  }

 protected:
  Region map(std::int64_t bytes) override {
    if (!sanitized_) return map_only(bytes, {{0, bytes}});
    void* memory = nullptr;
    check(cudaMalloc(&memory, std::max<std::int64_t>(bytes, 1)));
    return {{static_cast<std::uint8_t*>(memory), cudaFree}, bytes};
  }

 private:
  static constexpr std::int64_t kStagingBytes = 4 << 20;
  static constexpr std::int64_t kLongestPitch = INT_MAX;

  [[nodiscard]] volatile int* cut_short() const {
    return reinterpret_cast<volatile int*>(static_cast<char*>(staging_.get()) + kStagingBytes);
  }

  [[nodiscard]] volatile int* released() const { return cut_short() + 1; }

  // A sanitizer would judge the batch's kernel too.
  [[nodiscard]] bool goes_in_a_batch(std::int64_t bytes) const {
    return !sanitized_ && bytes <= kStagingBytes;
  }

  // Small copies pass through pinned memory, so that all of them take one launch and one wait.
  void copy_all(std::span<const RowCopy> copies, Toward toward) const {
    std::int64_t used = 0;
    std::vector<StagedRows> batch;
    std::vector<RowCopy> from_staging;
    for (const RowCopy& copy : copies) {
      const std::int64_t bytes = copy.rows * copy.width;
      if (bytes == 0) continue;
      if (!goes_in_a_batch(used + bytes)) {
        enqueue(copy);
        continue;
      }
      void* staged = static_cast<char*>(staging_.get()) + std::exchange(used, used + (bytes + 15) / 16 * 16);
      if (toward == Toward::gpu) {
        copy_rows({staged, copy.width, copy.from, copy.from_pitch, copy.width, copy.rows});
        batch.push_back({copy.to, staged, copy.to_pitch, copy.width, bytes});
      } else {
        from_staging.push_back({copy.to, copy.to_pitch, staged, copy.width, copy.width, copy.rows});
        batch.push_back({const_cast<void*>(copy.from), staged, copy.from_pitch, copy.width, bytes});
      }
    }
    check(launch_staged_copies(batch, toward, stream_.get()));
    check(cudaStreamSynchronize(stream_.get()));
    for (const RowCopy& copy : from_staging) copy_rows(copy);
  }

  void enqueue(const RowCopy& copy) const {
    if (copy.rows == 1 || (copy.to_pitch == copy.width && copy.from_pitch == copy.width)) {
      check(cudaMemcpyAsync(copy.to, copy.from, copy.rows * copy.width, cudaMemcpyDefault, stream_.get()));
    } else if (std::max(copy.to_pitch, copy.from_pitch) > kLongestPitch) {
      for (std::int64_t row = 0; row < copy.rows; ++row)
        enqueue({static_cast<char*>(copy.to) + row * copy.to_pitch, 0,
                 static_cast<const char*>(copy.from) + row * copy.from_pitch, 0, copy.width, 1});
    } else {
      check(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.width, copy.rows,
                              cudaMemcpyDefault, stream_.get()));
    }
  }

  // Work that strays onto the default stream is not ordered with a non-blocking one.
  static std::shared_ptr<CUstream_st> open_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
  }

  int device_;
  bool sanitized_ = false;
  Multiprocessors multiprocessors_{};
  int turn_ = 0;  // Of release().
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUstream_st> other_stream_;
  std::shared_ptr<CUstream_st> crowd_stream_;
  Region crowded_memory_;
  std::shared_ptr<void> staging_;
};

}  // namespace

ChosenBackend open_cuda_backend(int device, int further) {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return {nullptr, "no NVIDIA driver is installed"};
  if (error != cudaSuccess) return {nullptr, cudaGetErrorString(error)};
  if (device >= count) reject("--device is {}, but CUDA finds {} GPUs, numbered from 0", device, count);
  device = (device + further) % count;
  try {
    return {std::make_unique<CudaBackend>(device)};
  } catch (const std::exception& failure) {
    throw Error(Exit::incomplete, fmt::format("GPU {} is present but unusable: {}. This build is for sm_{}",
                                              device, failure.what(), kBuiltArchitectures));
  }
}

}  // namespace fp4check
