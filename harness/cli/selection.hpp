#pragma once

#include "cases/sources/expansion.hpp"
#include "cli/commands.hpp"
#include "conformance/must_pass.hpp"

namespace fp4check {

struct Selected {
  std::vector<Case> cases;
  std::vector<LeftOut> left_out;
  Requirements required;
};

// Throws if a filter selects nothing: a mistyped one must not shrink a run unseen.
Selected selected_cases(const CaseSelection& selection);

}  // namespace fp4check
