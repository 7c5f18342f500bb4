#pragma once

#include "runner/failure_dumps.hpp"

namespace fp4check {

// Follows up a run's failures: names their cause, shrinks them and saves them.
class FailureInvestigator {
 public:
  FailureInvestigator(const RunPlan& plan, RunObserver& observer)
      : plan_(plan), observer_(observer), dumps_(plan) {}

  // Adds to `result`, which is that of `failure`.
  void follow_up(const Kernel& kernel, const Trial& trial, const Failure& failure, Result& result);

 private:
  void shrink_and_save(const Kernel& kernel, const Trial& trial, const Failure& failure, Result& result);
  [[nodiscard]] Outcome retry(const Kernel& kernel, const Trial& original, const std::string& check,
                              const Call& call) const;

  const RunPlan& plan_;
  RunObserver& observer_;
  FailureDumps dumps_;
  // Apart, since shrinking a kernel that compiles for each shape is slow.
  Activity::Clock::duration diagnosing_{};
  Activity::Clock::duration shrinking_{};
  std::map<const Kernel*, int> failures_;
  int maps_drawn_ = 0;
};

}  // namespace fp4check
