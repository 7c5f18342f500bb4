#include "runner/prefetch.hpp"

#include <omp.h>

#include <algorithm>

#include "cases/sources/drawn.hpp"
#include "checks/changed_inputs.hpp"
#include "runner/fitting.hpp"
#include "util/machine.hpp"

namespace fp4check {
namespace {

constexpr int kMostCasesAhead = 24;  // One that takes `isolation` costs as much as many others.

// A call to CUDA from another thread would break a graph's capture.
GpuReciprocals on_this_thread_only(GpuReciprocals gpu) {
  return [gpu = std::move(gpu), owner = std::this_thread::get_id()](std::span<float> values) {
    if (std::this_thread::get_id() != owner) throw std::runtime_error("only the GPU can tell");
    return gpu(values);
  };
}

// The check meets an error again, and reports it.
void if_it_can_be(const std::function<void()>& compute) try { compute(); } catch (const std::exception&) {
  return;
}

}  // namespace

Prefetcher::Prefetcher(const RunPlan& plan, const std::vector<Kernel>& kernels, Backend& backend)
    : plan_(plan),
      kernels_(kernels),
      gpu_(on_this_thread_only(gpu_reciprocals(backend))),
      multiprocessors_(backend.multiprocessors()),
      // A case's tensors are held many times over: for two sets of inputs, and for each kernel.
      most_bytes_(std::min<std::int64_t>(available_memory() / 64, 1 << 30)),
      // The host backend's kernels need the cores themselves.
      cores_(backend.kind() == FP4CHECK_HOST && omp_get_max_threads() < 4
                 ? 0
                 : omp_get_max_threads() / plan.ranks.size) {}

std::unique_ptr<Workload> Prefetcher::take(std::size_t index) {
  auto ready = pending_.extract(index);
  look_ahead_of(index);
  return ready ? ready.mapped().workload.get() : empty_workload(index);
}

std::unique_ptr<Workload> Prefetcher::empty_workload(std::size_t index) const {
  return std::make_unique<Workload>(plan_.cases[index], plan_.seed, gpu_);
}

std::unique_ptr<Workload> Prefetcher::compute(std::size_t index) const {
  omp_set_num_threads(std::max(cores_ / 2, 1));
  const Case& test = plan_.cases[index];
  std::unique_ptr<Workload> workload = empty_workload(index);
  for (const Kernel& kernel : kernels_) {
    if (kernel.op != test.op) continue;
    if_it_can_be([&] {
      auto [options, changes, changed_features, exclusion] = fit(plan_, test, kernel, multiprocessors_);
      if (exclusion || bytes_of(test.op->with(options)->tensors()) > most_bytes_) return;
      kernel.claims.set_traits(options);
      for (const InputSet set : {InputSet::first, InputSet::second}) workload->expected(options, set);
      if (!contains(checks_of(plan_, test), "isolation")) return;
      for (const ChangedInputs& step : change_one_at_a_time(*workload, options, kernel.claims))
        if_it_can_be([&] { step.workload->expected(options, InputSet::first); });
      for (const Options& other : neighbours_of(kernel.claims, options))
        if_it_can_be([&] { workload->beside().expected(other, InputSet::first); });
    });
  }
  return workload;
}

void Prefetcher::look_ahead_of(std::size_t index) try {
  const std::size_t last =
      std::min(index + std::min(cores_ / 2 * 3, kMostCasesAhead), plan_.cases.size() - 1);
  std::int64_t ahead = 0;
  for (const auto& [number, pending] : pending_) ahead += pending.bytes;
  for (std::size_t next = index + 1; next <= last; ++next) {
    if (pending_.contains(next)) continue;
    const Case& test = plan_.cases[next];
    const std::int64_t bytes = bytes_of(test.op->with(test.options)->tensors());
    if (bytes > most_bytes_ - ahead) continue;
    pending_[next] = {bytes, std::async(std::launch::async, &Prefetcher::compute, this, next)};
    ahead += bytes;
  }
} catch (const std::system_error&) {
  cores_ = 0;  // No thread can be started.
}

}  // namespace fp4check
