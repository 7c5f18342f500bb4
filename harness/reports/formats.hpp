// A report's files.
#pragma once

#include "reports/report.hpp"

namespace fp4check {

std::string as_json(const Report& report);
std::string as_junit(const Report& report);
std::string as_markdown(const Report& report);

// `path` is a report.json, or its folder. Errors name it.
Report read_report(const std::filesystem::path& path);

// All four, or none. report.html also shows the folder's mutants.json and bench.json.
void write_reports(const Report& report, const std::filesystem::path& folder);

// Moves the report and its dumps into previous/, so that they cannot pass for those of a run that does not
// finish. The dump `in_use` stays too.
void set_report_aside(const std::filesystem::path& folder, const std::filesystem::path& in_use = {});
// Only these files.
void set_aside(const std::filesystem::path& folder, const Strings& names);
// After one of those two has changed. It does nothing where there is no report.
void refresh_page(const std::filesystem::path& folder);

}  // namespace fp4check
