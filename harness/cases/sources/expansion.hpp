// Multiplies axes into cases.
#pragma once

#include "cases/sources/case_file.hpp"

namespace fp4check {

// A case whose input is `checkpoint` comes once for each suitable tensor of that file, if one is given.
CaseList expand_cases(const std::vector<CaseGroup>& groups, const std::filesystem::path& checkpoint = {});

}  // namespace fp4check
