// Races a kernel against a copy of as many bytes, or against cuBLASLt on the same products in BF16.
#include "checks/trial.hpp"
#include "speed/race.hpp"
#include "util/errors.hpp"

#ifdef FP4CHECK_HAVE_CUDA
#include "speed/gpu.hpp"
#endif
#ifdef FP4CHECK_HAVE_CUBLASLT
#include <cublasLt.h>

#include "speed/bf16_baseline.hpp"
#endif

namespace fp4check {
namespace {

using speed::Work;

// Launches take turns on copies of smaller tensors, so that none finds its own in the cache.
int copies_for(std::int64_t bytes) {
  constexpr std::int64_t kWellPastTheCache = 400 << 20;
  return static_cast<int>(std::min<std::int64_t>(kWellPastTheCache / (bytes + 1) + 1, 32));
}

Work copy_baseline(Backend& backend, std::int64_t bytes, int copies) {
  std::vector<Region> regions(2 * static_cast<std::size_t>(copies));
  for (Region& region : regions) region = backend.allocate(bytes / 2 + 1);
  return [&backend, regions, bytes](device::Stream /*stream*/) {
    for (std::size_t i = 0; i < regions.size(); i += 2)
      backend.copy({regions[i].memory.get(), regions[i + 1].memory.get(), bytes / 2});
  };
}

Work product_baseline([[maybe_unused]] const Backend& backend,
                      [[maybe_unused]] const std::vector<Indices>& products, [[maybe_unused]] int copies) {
#ifdef FP4CHECK_HAVE_CUBLASLT
  if (backend.kind() == FP4CHECK_CUDA && cublasLtGetVersion() != 0)
    return speed::bf16_products(products, copies);
#endif
  throw NoVerdict("the baseline of a GEMM needs a GPU and cuBLASLt");
}

speed::Stopwatch stopwatch_for([[maybe_unused]] const Backend& backend) {
#ifdef FP4CHECK_HAVE_CUDA
  if (backend.kind() == FP4CHECK_CUDA)
    return speed::gpu_stopwatch(static_cast<cudaStream_t>(backend.stream()));
#endif
  return speed::host_stopwatch();
}

// In a graph where that is possible, so that slow host code, such as Python, does not count.
std::function<void()> fastest_form(const Trial& trial, const std::function<void()>& launches) {
  launches();
  trial.backend.synchronize();
  if (trial.backend.streams() == nullptr || trial.instance.claims().allocates()) return launches;
  try {
    return trial.backend.streams()->capture(launches);
  } catch (const CaptureFailure&) {
    return launches;
  }
}

}  // namespace

Outcome check_speed(const Trial& trial) {
  const Problem& problem = trial.instance.problem();
  const Call call{trial.instance.options(), trial.inputs(InputSet::first)};
  const std::int64_t bytes = bytes_of(problem.tensors());
  const int copies = copies_for(bytes);
  const auto* multiplies = problem.as<MatrixProducts>();
  const std::vector<Indices> products =
      multiplies != nullptr ? multiplies->products(call.inputs) : std::vector<Indices>{};
  const Work baseline = products.empty() ? copy_baseline(trial.backend, bytes, copies)
                                         : product_baseline(trial.backend, products, copies);
  // Each has its own instance, in which a kernel may keep what it prepared.
  std::vector<TimedInstance> instances;
  std::vector<BufferedKernel> copies_of_kernel;
  instances.reserve(copies);
  copies_of_kernel.reserve(copies);
  for (int i = 0; i < copies; ++i) {
    instances.push_back(make_instance(trial.instance.kernel(), call.options, trial.backend, trial.activity));
    copies_of_kernel.emplace_back(trial.backend, *instances.back(), trial.activity).load(call.inputs, 0);
  }

  const Activity::Timed timed(trial.activity);
  const std::function<void()> launches = fastest_form(trial, [&] {
    for (BufferedKernel& kernel : copies_of_kernel) kernel.launch();
  });
  const Work ours = [&](device::Stream /*stream*/) { launches(); };
  const speed::Stopwatch microseconds = stopwatch_for(trial.backend);
  // Turns of about 5 ms.
  const int runs = static_cast<int>(std::clamp(5000 / (microseconds(ours, 1) + 1), 1.0, 20.0));
  trial.findings.figures = speed::figures_of(
      {.ours = ours, .baseline = baseline, .runs_per_turn = runs, .least_seconds = 0.3}, microseconds);
  for (const char* time : {"us", "baseline_us"}) trial.findings.figures[time] /= copies;
  trial.findings.rule = products.empty() ? "a copy" : "cuBLASLt in BF16";
  return std::nullopt;
}

}  // namespace fp4check
