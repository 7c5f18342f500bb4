#include "backends/backend.hpp"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "backends/implementations.hpp"
#include "build_info.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

// Mapping is slow on a GPU, so regions up to this size are kept for reuse.
constexpr std::int64_t kLargestPooled = 128 << 20;

bool has_gpu_device_file() {
  // Users hide their GPUs on purpose with this.
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && (*visible == 0 || *visible == '-')) return false;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev", ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("nvidia") && name.size() > 6 &&
        name.find_first_not_of("0123456789", 6) == std::string::npos) {
      return true;
    }
  }
  return false;
}

ChosenBackend try_cuda([[maybe_unused]] int device, [[maybe_unused]] int further) {
#ifdef FP4CHECK_HAVE_CUDA
  return open_cuda_backend(device, further);
#else
  return {nullptr, fmt::format("this build has no CUDA backend, since {}", kNoCudaReason)};
#endif
}

}  // namespace

void copy_rows(const RowCopy& copy) {
  if (copy.rows > 1 && copy.to_pitch == copy.width && copy.from_pitch == copy.width)
    return copy_rows({copy.to, 0, copy.from, 0, copy.rows * copy.width, 1});
  for (std::int64_t row = 0; row < copy.rows && copy.width > 0; ++row) {
    std::memcpy(static_cast<char*>(copy.to) + row * copy.to_pitch,
                static_cast<const char*>(copy.from) + row * copy.from_pitch, copy.width);
  }
}

Region Backend::allocate(std::int64_t bytes) {
  if (bytes > kLargestPooled || has_exact_sizes()) return map(bytes);
  const auto size = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(bytes, 1 << 16))));
  for (auto pooled = pool_.lower_bound(size); pooled != pool_.end(); ++pooled) {
    if (pooled->second.memory.use_count() == 1) return pooled->second;
  }
  const Region region = map(size);
  pool_.insert({region.size, region});
  return region;
}

ChosenBackend open_backend(const std::string& name, int device, int further) {
  if (name == "host") return {open_host_backend()};
  ChosenBackend chosen = try_cuda(device, further);
  if (chosen.backend) return chosen;
  if (has_gpu_device_file()) {
    throw Error(Exit::incomplete,
                fmt::format("a GPU is present but unusable: {}. Pass --backend host to run without it",
                            chosen.why_not_cuda));
  }
  if (name == "cuda") throw Error(Exit::incomplete, "the cuda backend found no GPU: " + chosen.why_not_cuda);
  return {open_host_backend(), chosen.why_not_cuda};
}

std::function<bool(std::span<float>)> gpu_reciprocals(Backend& backend) {
  return [&backend](std::span<float> values) { return backend.approximate_reciprocals(values); };
}

std::function<bool(std::span<float>)> gpu_reciprocals(const std::string& name) {
  return [name, chosen = std::make_shared<ChosenBackend>()](std::span<float> values) {
    if (!chosen->backend) *chosen = open_backend(name, 0);
    return chosen->backend->approximate_reciprocals(values);
  };
}

}  // namespace fp4check
