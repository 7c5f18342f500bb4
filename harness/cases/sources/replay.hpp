#pragma once

#include "cases/case.hpp"

namespace fp4check {

// The call that a dump holds, as a case.
Case replayed_case(const std::filesystem::path& dump);

}  // namespace fp4check
