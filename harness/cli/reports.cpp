// The commands on reports: diff and merge.
#include <utility>

#include "cli/commands.hpp"
#include "cli/conclusion.hpp"
#include "reports/changes.hpp"
#include "reports/formats.hpp"
#include "reports/merge.hpp"
#include "runner/failure_dumps.hpp"
#include "util/files.hpp"

namespace fp4check {
namespace {

constexpr std::size_t kMostLinesShown = 40;

void print_section(const char* title, const Strings& lines, bool in_full) {
  if (lines.empty()) return;
  fmt::print("{} ({}):\n", title, lines.size());
  const std::size_t shown = in_full ? lines.size() : std::min(lines.size(), kMostLinesShown);
  for (std::size_t i = 0; i < shown; ++i) fmt::print("  {}\n", printable(lines[i]));
  if (shown < lines.size()) fmt::print("  and {} more, which --all shows\n", lines.size() - shown);
}

// A report may come from anywhere, so only a plain file in its own failures/ is taken for its dump.
void bring_dumps(NamedReport& part, const std::filesystem::path& out) {
  std::error_code ignored;
  const std::filesystem::path given = part.name;
  const std::filesystem::path folder =
      std::filesystem::is_directory(given, ignored) ? given : given.parent_path();
  for (Result& result : part.report.results) {
    if (result.dump.empty()) continue;
    const std::filesystem::path dump = result.dump;
    const bool is_there =
        dump.parent_path() == "failures" &&
        std::filesystem::is_regular_file(std::filesystem::symlink_status(folder / dump, ignored));
    if (!is_there) {
      result.lines.push_back("its dump did not come with the shard's report: " +
                             std::exchange(result.dump, ""));
    } else if (!std::filesystem::equivalent(folder / dump, out / dump, ignored)) {
      write_file(out / dump, {read_text_file(folder / dump, 2 * FailureDumps::kLargest)});
    }
  }
}

}  // namespace

Exit diff_command(const std::filesystem::path& before, const std::filesystem::path& after, bool in_full,
                  bool is_strict) {
  const Changes changes = changes_between(read_report(before), read_report(after));
  print_section("the runs differ in", changes.conditions, in_full);
  print_section("REGRESSIONS", changes.regressions, in_full);
  print_section("newly waived", changes.newly_waived, in_full);
  print_section("fixes", changes.fixes, in_full);
  print_section("lost coverage", changes.coverage_lost, in_full);
  print_section("lost conformance", changes.claims_lost, in_full);
  print_section("judged by another rule", changes.rules_changed, in_full);
  fmt::print("{} regressions, {} fixes, {} losses of coverage; {} checks still fail, and {} more pass\n",
             changes.regressions.size(), changes.fixes.size(), changes.coverage_lost.size(),
             changes.still_failing, changes.newly_passing);
  const bool checks_less =
      !(changes.coverage_lost.empty() && changes.newly_waived.empty() && changes.claims_lost.empty());
  return changes.regressions.empty() && !(is_strict && checks_less) ? Exit::conforming : Exit::nonconforming;
}

void set_aside_for_merge(const Strings& files, const std::filesystem::path& out) {
  std::error_code ignored;
  std::string in_the_way;
  for (const std::string& file : files) {
    const std::filesystem::path inner = std::filesystem::relative(file, out, ignored);
    if (inner == "." || inner == "report.json") return;
    if (!inner.empty() && contains({"previous", "again"}, inner.begin()->string())) in_the_way = file;
  }
  if (!in_the_way.empty())
    reject("writing to {} would move or replace {}; give another --out", out.string(), in_the_way);
  set_report_aside(out);
}

Exit merge_command(const Strings& files, const std::filesystem::path& out) {
  set_aside_for_merge(files, out);
  std::vector<NamedReport> parts;
  for (const std::string& file : files) parts.push_back({file, read_report(file)});
  merged(parts);  // Nothing is copied for reports that do not belong together.
  for (NamedReport& part : parts) bring_dumps(part, out);
  return conclude(merged(parts), out);
}

}  // namespace fp4check
