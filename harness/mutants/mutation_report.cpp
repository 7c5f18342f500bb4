#include "mutants/mutation_report.hpp"

#include <algorithm>
#include <set>

#include "reports/formats.hpp"
#include "reports/markdown.hpp"
#include "util/files.hpp"
#include "util/json.hpp"

namespace fp4check {
namespace {

constexpr int kFormat = 1;

Json json_of(const MutantResult& mutant) {
  const device::mutants::Bug& bug = mutant.planted->bug;
  Json json{{"id", bug.id},
            {"class", bug.fault_class},
            {"status", name_of(mutant.fate)},
            {"op", mutant.planted->op},
            {"what", bug.what},
            {"check", bug.check},
            {"killed_by", Json::array()},
            {"groups", Json::object()}};
  if (!mutant.reason.empty()) json["reason"] = mutant.reason;
  for (const auto& [name, group] : mutant.groups) {
    if (group.caught > 0) json["killed_by"].push_back(group.first_catch);
    json["groups"][name] = {group.caught, group.ran};
  }
  return json;
}

std::string as_json(const MutationReport& report) {
  const Verdict verdict = verdict_of(report);
  Json mutants = Json::array();
  for (const MutantResult& mutant : report.mutants) mutants.push_back(json_of(mutant));
  return json_document({{"fp4check_mutants", kFormat},
                        {"verdict", verdict.word},
                        {"summary", verdict.sentence},
                        {"machine", report.clean.machine},
                        {"run", report.clean.run},
                        {"clean", tally_of(report.clean.results).in_words()},
                        {"mutants", mutants}});
}

// `mutants` are those of one op.
std::string matrix_of(std::span<const MutantResult> mutants) {
  std::set<std::string> groups;
  for (const MutantResult& mutant : mutants) {
    for (const auto& [name, group] : mutant.groups) groups.insert(name);
  }
  Strings titles{"bug", "class", "check", "status"};
  for (const std::string& name : groups) titles.push_back(name.substr(name.find('.') + 1));
  std::string text =
      fmt::format("\n## {}\n\n{}", markdown_text(mutants.front().planted->op), markdown_header(titles));
  for (const MutantResult& mutant : mutants) {
    const device::mutants::Bug& bug = mutant.planted->bug;
    Strings cells{bug.id, bug.fault_class, bug.check, name_of(mutant.fate)};
    for (const std::string& name : groups) {
      const GroupScore group = mutant.groups.contains(name) ? mutant.groups.at(name) : GroupScore{};
      cells.push_back(group.ran == 0      ? ""
                      : group.caught == 0 ? "-"
                                          : fmt::format("{}/{}", group.caught, group.ran));
    }
    text += markdown_row(cells);
  }
  return text;
}

std::string as_markdown(const MutationReport& report) {
  const Verdict verdict = verdict_of(report);
  std::string text = fmt::format("# fp4check: planted bugs\n\n{}.\n\n{}", markdown_text(verdict.sentence),
                                 facts_table(report.clean));
  text +=
      "\nEach table has a column for each group of cases: how many of those that ran caught the bug, - if "
      "none "
      "did, and nothing if none ran.\n";
  for (auto first = report.mutants.begin(); first != report.mutants.end();) {
    const auto end = std::find_if(first, report.mutants.end(), [&](const MutantResult& mutant) {
      return mutant.planted->op != first->planted->op;
    });
    text += matrix_of({first, end});
    first = end;
  }
  return text;
}

}  // namespace

std::string name_of(Fate fate) {
  return Strings{"killed", "survived", "miscaught", "not run"}[static_cast<std::size_t>(fate)];
}

Verdict verdict_of(const MutationReport& report) {
  if (const std::int64_t failures = tally_of(report.clean.results).failures(); failures > 0) {
    return {Exit::nonconforming, "failed",
            fmt::format("the clean kernels failed {} checks, so no bug was run", failures)};
  }
  std::map<Fate, int> counts;
  for (const MutantResult& mutant : report.mutants) ++counts[mutant.fate];
  Strings parts;
  for (const auto& [fate, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(fate)));
  const std::string sentence = fmt::format("{} planted bugs: {}", report.mutants.size(), join(parts, ", "));
  if (counts[Fate::survived] + counts[Fate::miscaught] > 0) return {Exit::nonconforming, "failed", sentence};
  const bool one_is_left = std::ranges::any_of(report.mutants, [](const MutantResult& mutant) {
    return mutant.fate == Fate::not_run && mutant.could_run;
  });
  if (one_is_left || counts[Fate::killed] == 0) return {Exit::incomplete, "incomplete", sentence};
  return {Exit::conforming, "passed", sentence};
}

void write_reports(const MutationReport& report, const std::filesystem::path& folder) {
  write_files(folder, {{"mutants.json", as_json(report)}, {"mutants.md", as_markdown(report)}});
  refresh_page(folder);
}

}  // namespace fp4check
