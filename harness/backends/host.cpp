#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backends/implementations.hpp"

namespace fp4check {
namespace {

class HostBackend : public Backend {
 public:
  [[nodiscard]] fp4check_backend kind() const override { return FP4CHECK_HOST; }
  [[nodiscard]] Facts facts() const override { return {{"backend", "host"}}; }
  [[nodiscard]] void* stream() const override { return nullptr; }
  Streams* streams() override { return nullptr; }
  [[nodiscard]] bool has_exact_sizes() const override { return false; }

  void fill(std::span<const Fill> fills) override {
    for (const auto& [to, bytes, value] : fills) std::memset(to, value, bytes);
  }

  void write(std::span<const RowCopy> copies) override { read(copies); }
  void read(std::span<const RowCopy> copies) override {
    for (const RowCopy& copy : copies) copy_rows(copy);
  }

  void copy(const Transfer& transfer) override { std::memcpy(transfer.to, transfer.from, transfer.bytes); }

  void synchronize() override {}

  Extremes extremes(const void* data, std::int64_t item_bytes, std::int64_t period,
                    std::int64_t items) override {
    Extremes found{std::vector(period, UINT32_MAX), std::vector(period, 0U)};
    for (std::int64_t i = 0; i < items; ++i) {
      std::uint32_t item = 0;
      std::memcpy(&item, static_cast<const char*>(data) + i * item_bytes, item_bytes);
      found.least[i % period] = std::min(found.least[i % period], item);
      found.greatest[i % period] = std::max(found.greatest[i % period], item);
    }
    return found;
  }

  Region map_only(std::int64_t bytes, const Stretches& stretches) override {
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const std::int64_t size = (bytes + page - 1) / page * page;
    const std::int64_t span = size + 2 * kUnmappedGap;
    void* start = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    Region region{
        {static_cast<std::uint8_t*>(start) + kUnmappedGap, [=](void* /*inner*/) { munmap(start, span); }},
        size};
    for (const auto& [first, length] : stretches) {
      if (mprotect(region.memory.get() + first / page * page, first % page + length,
                   PROT_READ | PROT_WRITE) != 0)
        throw std::bad_alloc();
    }
    return region;
  }

 protected:
  Region map(std::int64_t bytes) override { return map_only(bytes, {{0, bytes}}); }
};

}  // namespace

std::unique_ptr<Backend> open_host_backend() { return std::make_unique<HostBackend>(); }

}  // namespace fp4check
