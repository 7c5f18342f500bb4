// Computes the inputs and golden results of the next cases on spare cores, while the GPU runs this one.
#pragma once

#include <future>

#include "checks/workload.hpp"
#include "runner/plan.hpp"

namespace fp4check {

class Prefetcher {
 public:
  Prefetcher(const RunPlan& plan, const std::vector<Kernel>& kernels, Backend& backend);

  // Indices must rise. What could not be computed ahead is left for the workload to compute when asked.
  std::unique_ptr<Workload> take(std::size_t index);

 private:
  struct Pending {
    std::int64_t bytes;
    std::future<std::unique_ptr<Workload>> workload;
  };

  [[nodiscard]] std::unique_ptr<Workload> empty_workload(std::size_t index) const;
  [[nodiscard]] std::unique_ptr<Workload> compute(std::size_t index) const;
  void look_ahead_of(std::size_t index);

  const RunPlan& plan_;
  const std::vector<Kernel>& kernels_;
  GpuReciprocals gpu_;
  std::int64_t multiprocessors_;
  std::int64_t most_bytes_;  // Of the cases ahead.
  int cores_;
  std::map<std::size_t, Pending> pending_;  // Last, so that its threads end before the other members do.
};

}  // namespace fp4check
