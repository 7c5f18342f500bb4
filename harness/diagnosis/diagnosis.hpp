// Says why outputs are wrong: which known faults reproduce them, or else what the wrong elements have in
// common.
#pragma once

#include "op/compare.hpp"

namespace fp4check {

struct Diagnosis {
  Strings causes;  // Ids.
  Strings lines;
};

// Empty if the outputs are right.
Diagnosis diagnose(const Evidence& evidence, const CompareRule& rule);

}  // namespace fp4check
