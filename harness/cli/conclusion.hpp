#pragma once

#include "reports/report.hpp"
#include "util/errors.hpp"

namespace fp4check {

// Prints the verdict, and writes the report's files unless `folder` is empty.
Exit conclude(const Report& report, const std::filesystem::path& folder);

}  // namespace fp4check
