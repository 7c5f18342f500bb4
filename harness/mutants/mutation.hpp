// Runs the planted bugs, and judges whether the suite caught each as it should.
#pragma once

#include "device/mutants/catalogue.hpp"
#include "reports/report.hpp"

namespace fp4check {

enum class Fate {
  killed,
  survived,
  miscaught,  // By a crash, a refusal, or a check or case that was not meant to catch it.
  not_run,
};

struct GroupScore {
  std::int64_t ran = 0;
  std::int64_t caught = 0;
  std::string first_catch;  // A case's id.
};

struct MutantResult {
  const device::mutants::PlantedBug* planted;
  Fate fate = Fate::not_run;
  std::string reason;     // Why it is not run or miscaught.
  bool could_run = true;  // False if this backend or GPU cannot show the bug.
  std::map<std::string, GroupScore> groups;
};

struct MutationReport {
  Report clean;  // The kernels that the bugs are planted in, without them. If they fail, no bug is run.
  std::vector<MutantResult> mutants;
};

struct MutationPlan {
  RunPlan run;  // Its cases are those for the bugs that need no huge tensor.
  std::vector<Case> huge_cases;
  Strings bug_globs;
};

// `progress` is told the stage, and how far it has come, from 0 to 1.
MutationReport run_mutants(const MutationPlan& plan,
                           const std::function<void(double, const std::string&)>& progress);

}  // namespace fp4check
