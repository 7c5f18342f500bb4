// Where kernels run: memory with unmapped pages around it, and on a GPU, a stream.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "fp4check/plugin.h"

namespace fp4check {

class Link;

// The device is lost to this process, as after an illegal access.
struct DeviceFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Nothing is mapped for this many bytes before and after a region.
inline constexpr std::int64_t kUnmappedGap = 64 << 20;

struct Region {
  std::shared_ptr<std::uint8_t> memory;
  std::int64_t size = 0;
};

// `rows` runs of `width` bytes, between the backend's memory and the host's.
struct RowCopy {
  void* to;
  std::int64_t to_pitch;
  const void* from;
  std::int64_t from_pitch;
  std::int64_t width;
  std::int64_t rows;
};

// For two sides that are both in the host's memory.
void copy_rows(const RowCopy& copy);

struct Fill {
  void* to;
  std::int64_t bytes;
  std::uint8_t value;
};

// Within the backend's memory, between addresses that are aligned to 16 bytes.
struct Transfer {
  void* to;
  const void* from;
  std::int64_t bytes;
};

// Of each item of a period, over all the periods, as unsigned numbers.
struct Extremes {
  std::vector<std::uint32_t> least;
  std::vector<std::uint32_t> greatest;
};

class Streams {
 public:
  virtual ~Streams() = default;

  // Enqueues a kernel that lets its successor launch at once, and copies only after `delay`.
  virtual void copy_late(std::span<const Transfer> transfers, std::chrono::nanoseconds delay) = 0;
  // The successor is enqueued, so that kernel need wait only as long as it takes to start one.
  virtual void cut_delay_short() = 0;

  // Records what `enqueue` puts on the stream. The result replays it. Throws CaptureFailure.
  virtual std::function<void()> capture(const std::function<void()>& enqueue) = 0;

  // The kernels that come next find `pattern` in the shared memory of every multiprocessor, and in memory
  // that they allocate.
  virtual void leave_garbage(std::uint32_t pattern) = 0;
  // A second stream, which nothing else here uses.
  [[nodiscard]] virtual void* other_stream() const = 0;
  // Until release(), or for a few milliseconds: both streams wait, or a kernel on a third takes part of the
  // GPU and of its bandwidth.
  virtual void hold_both() = 0;
  virtual void crowd(bool takes_whole_multiprocessors) = 0;
  virtual void wait_for_stream() = 0;
  virtual void release() = 0;
};

struct CaptureFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Facts = std::map<std::string, std::string>;

class Backend {
 public:
  const Link* link = nullptr;  // To the other ranks, if there are any.

  virtual ~Backend() = default;

  [[nodiscard]] virtual fp4check_backend kind() const = 0;
  [[nodiscard]] virtual Facts facts() const = 0;
  // 0 on the host.
  [[nodiscard]] virtual std::int64_t multiprocessors() const { return 0; }
  // The same for two processes only if they share a GPU.
  [[nodiscard]] virtual std::string device_identity() const { return {}; }
  // Null on the host.
  [[nodiscard]] virtual void* stream() const = 0;
  virtual Streams* streams() = 0;
  // Under a sanitizer, a region has exactly the size asked for, and the sanitizer guards its ends.
  [[nodiscard]] virtual bool has_exact_sizes() const = 0;

  // At least `bytes`, aligned to a page. Throws std::bad_alloc.
  Region allocate(std::int64_t bytes);
  // Of `bytes`, with memory of their own only for these stretches. Each is a start and a size, and they rise.
  using Stretches = std::vector<std::pair<std::int64_t, std::int64_t>>;
  virtual Region map_only(std::int64_t bytes, const Stretches& stretches) = 0;
  // Makes this GPU the thread's current one: on a new thread, and after a kernel, which may have chosen
  // another.
  virtual void attach_thread() {}
  // After a kernel's last call, so that a fault of its work is not charged to the next kernel.
  void settle() {
    attach_thread();
    synchronize();
  }

  // These are ordered on the stream. The host's side of a copy is complete, or may be reused, on return.
  virtual void fill(std::span<const Fill> fills) = 0;
  virtual void write(std::span<const RowCopy> copies) = 0;
  virtual void read(std::span<const RowCopy> copies) = 0;
  virtual void copy(const Transfer& transfer) = 0;
  // `items` have 1, 2 or 4 bytes each, and the last period may be cut short.
  virtual Extremes extremes(const void* data, std::int64_t item_bytes, std::int64_t period,
                            std::int64_t items) = 0;
  // Waits for the work of every stream.
  virtual void synchronize() = 0;

  // Replaces each value by the GPU's approximate reciprocal of it. False on the host.
  virtual bool approximate_reciprocals(std::span<float> /*values*/) { return false; }

 protected:
  // The region may be larger, by up to the unit in which memory is mapped.
  virtual Region map(std::int64_t bytes) = 0;

 private:
  std::multimap<std::int64_t, Region> pool_;
};

struct ChosenBackend {
  std::unique_ptr<Backend> backend;
  std::string why_not_cuda;  // Set if `auto` chose the host.
};

// `name` is auto, host or cuda. Throws if cuda is asked for and absent, or if a GPU is present but unusable.
// It takes the GPU that is `further` on from `device`, starting over after the last.
ChosenBackend open_backend(const std::string& name, int device, int further = 0);

std::function<bool(std::span<float>)> gpu_reciprocals(Backend& backend);
// The backend `name` is opened only if they are asked for.
std::function<bool(std::span<float>)> gpu_reciprocals(const std::string& name);

}  // namespace fp4check
