#include "runner/plan.hpp"

namespace fp4check {

Strings checks_of(const RunPlan& plan, const Case& test) {
  if (!plan.only_step.empty()) return {plan.only_step};
  if (!plan.sanitizer_log.empty()) return {"exact"};
  if (plan.measures_speed) return {"exact", "stream", "speed"};
  Strings checks = kCheckNames;
  std::erase_if(checks, [&](const std::string& check) {
    // One that is asked for by name is not left to other cases.
    const bool is_asked_for = !test.names_checks && plan.checks.size() < kCheckNames.size();
    return !contains(plan.checks, check) || !(contains(test.checks, check) || is_asked_for);
  });
  return checks;
}

}  // namespace fp4check
