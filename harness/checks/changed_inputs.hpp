// The way from a case's first inputs to its second, one tensor at a time.
#pragma once

#include "checks/workload.hpp"
#include "kernels/claims.hpp"

namespace fp4check {

struct ChangedInputs {
  std::string last_changed;
  Tensors inputs;
  Workload* workload;  // It has their golden results, and lives as long as the case's own.
};

std::vector<ChangedInputs> change_one_at_a_time(Workload& workload, const Options& options,
                                                const Claims& claims);

}  // namespace fp4check
