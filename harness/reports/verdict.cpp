#include "reports/verdict.hpp"

#include <algorithm>
#include <set>

#include "cases/case.hpp"
#include "reports/conformance_level.hpp"

namespace fp4check {
namespace {

struct CaseCounts {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t waived = 0;

  [[nodiscard]] std::size_t ran() const { return passed + failed + waived; }
};

CaseCounts count_cases(const Report& report) {
  CaseCounts counts;
  for (const std::span<const Result> of_case : by_case(report.results)) {
    const Tally own = tally_of(of_case);
    if (own.failures() > 0) {
      ++counts.failed;
    } else if (own[Status::waived] > 0) {
      ++counts.waived;
    } else if (own[Status::pass] > 0) {
      ++counts.passed;
    }
  }
  return counts;
}

// Why a pass would say too little of a kernel, if it would. Drawn cases do not count: they always lie within
// its claims.
std::string thinness(const Report& report) {
  // Each of our own kernels has tactics for a few shapes, which a filter may well leave out.
  if (report.run.contains("replay") || report.run.contains("shard") || report.run.contains("explored") ||
      (report.run.contains("filter") && !report.run.contains("plugin_digest")))
    return "";
  std::map<KernelName, std::pair<std::int64_t, std::int64_t>> counts;
  std::set<KernelName> active;
  for (const std::span<const Result> results : by_case_and_kernel(report.results)) {
    const bool has_run = std::ranges::any_of(results, [](const Result& result) {
      return result.status == Status::pass || went_wrong(result.status);
    });
    const KernelName kernel{op_of(results.front()), results.front().kernel};
    if (has_run) active.insert(kernel);
    auto& [selected, ran] = counts[kernel];
    if (results.front().test.find(".drawn") != std::string::npos) continue;
    ++selected;
    ran += has_run ? 1 : 0;
  }
  for (const auto& [kernel, count] : counts) {
    const auto [selected, ran] = count;
    if (active.contains(kernel) && ran < std::min<std::int64_t>(selected / 5, 12))
      return fmt::format("too few cases: the {} kernel {} ran {} of the {} selected for its op", kernel.op,
                         kernel.label, ran, selected);
  }
  return "";
}

// Whether the run has left out none of the op's cases in its tier.
bool takes_whole_op(const Report& report, const std::string& op) {
  if (report.run.contains("shard") || report.run.contains("replay")) return false;
  if (!report.run.contains("filter") || report.run.contains("explored")) return true;
  return std::ranges::any_of(split(report.run.at("filter"), " "), [&](const std::string& glob) {
    return glob.ends_with('*') && matches_any(op + ".", {glob});
  });
}

// For each kernel that failed no case, the first call that was wrong beside one.
Strings unexplained_wrong_calls(const Report& report, bool only_in_whole_ops = false) {
  std::set<KernelName> accounted;
  for (const Result& result : report.results) {
    if (went_wrong(result.status)) accounted.insert({op_of(result), result.kernel});
  }
  Strings calls;
  for (const Result& result : report.results) {
    if (result.wrong_beside.empty() || (only_in_whole_ops && !takes_whole_op(report, op_of(result))))
      continue;
    if (accounted.insert({op_of(result), result.kernel}).second)
      calls.push_back(fmt::format(
          "the {} kernel {} is wrong in a call like {}, but {}; `fp4check explore` looks for such calls",
          op_of(result), result.kernel, result.test, result.wrong_beside));
  }
  return calls;
}

// For a run in which nothing failed, and nothing is missing.
Verdict claim_of(const Report& report, const std::string& sentence) {
  std::size_t ran = 0;
  std::size_t conforming = 0;
  std::set<std::string> ops;
  for (const KernelConformance& conformance : conformance_of(report)) {
    ran += conformance.overall.state != ConformanceLevel::State::not_run ? 1 : 0;
    if (conformance.overall.state != ConformanceLevel::State::conforms) continue;
    ++conforming;
    ops.insert(conformance.kernel.op);
  }
  if (conforming == 0) return {Exit::conforming, "passed", sentence + "; no kernel is shown to conform"};
  return {
      Exit::conforming, conforming == ran ? "conforming" : "passed",
      fmt::format("{}; {} of the {} kernels that ran conform within their claims, in {}", sentence,
                  conforming, ran,
                  ops.size() > 3 ? fmt::format("{} ops", ops.size()) : join({ops.begin(), ops.end()}, ", "))};
}

void add_observations(const Report& report, Strings& notes) {
  std::map<std::string, Strings> fitting;
  for (const Result& result : report.results) {
    for (const auto& observation : result.observations) {
      const Strings& values = observation.second;
      const std::string subject =
          fmt::format("{}, by the {} kernel {}", observation.first, op_of(result), result.kernel);
      std::erase_if(fitting.insert({subject, values}).first->second,
                    [&](const std::string& value) { return !contains(values, value); });
    }
  }
  for (const auto& [subject, values] : fitting)
    notes.push_back(fmt::format("observed {}: {}", subject,
                                values.empty() ? "none that is known" : join(values, " or ")));
}

void add_idle_kernels(const Report& report, Strings& notes) {
  std::map<KernelName, std::string> first_reason;
  std::set<KernelName> active;
  for (const Result& result : report.results) {
    const KernelName kernel{op_of(result), result.kernel};
    if (result.status == Status::pass || went_wrong(result.status)) active.insert(kernel);
    if (!first_reason.contains(kernel)) first_reason[kernel] = join(result.lines, "; ");
  }
  for (const auto& [kernel, reason] : first_reason) {
    if (!active.contains(kernel))
      notes.push_back(fmt::format("the {} kernel {} ran no case: {}", kernel.op, kernel.label, reason));
  }
}

void add_lone_callers(const Report& report, Strings& notes) {
  for (const KernelName& kernel : report.kernels) {
    if (contains(split(kernel.claims, " "), "reentrant=no"))
      notes.push_back(fmt::format("the {} kernel {} claims not to be re-entrant, so no two calls ran at once",
                                  kernel.op, kernel.label));
  }
}

void add_caveats(const Report& report, Strings& notes) {
  std::map<std::string, std::set<std::string>> cases;
  for (const Result& result : report.results) {
    for (const std::string& caveat : result.caveats) cases[caveat].insert(result.test);
  }
  for (const auto& [caveat, ids] : cases)
    notes.push_back(fmt::format("the pass of {} rests on {}", counted(std::ssize(ids), "case"), caveat));
}

void add_changes(const Report& report, Strings& notes) {
  std::set<std::pair<KernelName, std::string>> seen;
  for (const Result& result : report.results) {
    for (const std::string& change : result.left_changed) {
      if (seen.insert({{op_of(result), result.kernel}, change}).second)
        notes.push_back(fmt::format(
            "the {} kernel {} left {} changed, first in {}; it was put back, but a program would keep it",
            op_of(result), result.kernel, change, result.test));
    }
  }
}

void add_needless_waivers(const Report& report, Strings& notes) {
  std::map<std::pair<std::string, std::string>, Strings> passing;
  for (const std::span<const Result> results : by_case_and_kernel(report.results)) {
    const auto waived =
        std::ranges::find_if(results, [](const Result& result) { return !result.waiver.empty(); });
    if (waived != results.end() && std::ranges::none_of(results, went_wrong, &Result::status))
      passing[{waived->waiver, waived->kernel}].push_back(waived->test);
  }
  for (const auto& [waiver, cases] : passing) {
    notes.push_back(fmt::format(
        "WAIVED BUT PASSING: kernel {} passes {}{}, waived for \"{}\"", waiver.second, cases.front(),
        cases.size() > 1 ? fmt::format(" and {} more", cases.size() - 1) : "", waiver.first));
  }
}

}  // namespace

Verdict verdict_of(const Report& report) {
  const CaseCounts cases = count_cases(report);
  const std::string where = report.machine.contains("fidelity") ? "as " + report.machine.at("fidelity")
                            : report.machine.contains("gpu")
                                ? "on " + report.machine.at("gpu")
                                : "on the host backend, which says nothing about a GPU";
  if (cases.failed > 0) {
    return {Exit::nonconforming, "nonconforming",
            fmt::format("{} of {} cases failed {}", cases.failed, cases.ran(), where)};
  }
  const auto incomplete = [](std::string why) {
    return Verdict{Exit::incomplete, "incomplete", std::move(why)};
  };
  const std::string passed = fmt::format(
      "{} passed{} {}", counted(static_cast<std::int64_t>(cases.passed), "case"),
      cases.waived > 0 ? fmt::format(", and {} failed under a waiver,", cases.waived) : "", where);
  if (report.run.contains("stopped"))
    return incomplete(
        fmt::format("the run stopped, since {}; until then {}", report.run.at("stopped"), passed));
  if (report.run.contains("missing_shards"))
    return incomplete(
        fmt::format("shards are missing ({}); in the others {}", report.run.at("missing_shards"), passed));
  const Tally tally = tally_of(report.results);
  if (report.cases_selected == 0) return incomplete("no case is selected");
  if (cases.ran() == 0) {
    const bool is_supported = tally[Status::not_applied] + tally[Status::not_run] > 0;
    return incomplete(fmt::format("{} any of the {} cases selected",
                                  is_supported ? "no check could run on" : "no kernel supports",
                                  report.cases_selected));
  }
  if (report.run.contains("data_unused") && !report.run.contains("shard"))
    return incomplete(
        fmt::format("no kernel ran any of the {} from --data; {}", report.run.at("data_unused"), passed));
  if (tally[Status::pass] == 0) return incomplete("every check that ran failed under a waiver");
  if (tally[Status::not_run] > 0)
    return incomplete(fmt::format("{} checks could not run; {}", tally[Status::not_run], passed));
  if (const std::string thin = thinness(report); !thin.empty()) return incomplete(thin + "; " + passed);
  // A part of an op's cases may well leave out those that show the fault. Then it is only a note.
  if (const Strings wrong = unexplained_wrong_calls(report, /*only_in_whole_ops=*/true); !wrong.empty())
    return incomplete(wrong.front() + "; " + passed);
  const std::size_t rest = report.cases_selected - std::min(cases.ran(), report.cases_selected);
  return claim_of(report, passed + (rest > 0 ? fmt::format("; no kernel ran the other {}", rest) : ""));
}

Strings scope_of(const Report& report) {
  Strings scope;
  if (!report.machine.contains("gpu")) scope.emplace_back("a host run, which shows no conformance");
  if (report.machine.contains("fidelity"))
    scope.push_back(report.machine.at("fidelity") + ", which shows no conformance");
  const std::pair<const char*, const char*> limits[] = {{"stopped", "it stopped early, since "},
                                                        {"missing_shards", "it lacks the shards "},
                                                        {"shard", "only the shard "},
                                                        {"filter", "only the cases that match "},
                                                        {"kernel", "only the kernels that match "},
                                                        {"check", "only the checks "},
                                                        {"cases", "the cases of "},
                                                        {"replay", "only a replay of "},
                                                        {"explored", "only cases that were drawn in "}};
  for (const auto& [key, words] : limits) {
    if (report.run.contains(key)) scope.push_back(words + report.run.at(key));
  }
  const auto is = [&](const char* key, const std::string& value) {
    return report.run.contains(key) && report.run.at(key) == value;
  };
  if (is("tier", "smoke")) scope.emplace_back("only the smoke tier; conformance needs the full one");
  if (!is("seed", std::to_string(report.required.seed)))
    scope.push_back(fmt::format("another seed than the must-pass list's, which is {}", report.required.seed));
  if (report.machine.contains("ranks")) scope.emplace_back("only the tensor-parallel cases");
  return scope;
}

Strings notes_of(const Report& report) {
  Strings notes = unexplained_wrong_calls(report);
  add_observations(report, notes);
  add_idle_kernels(report, notes);
  add_needless_waivers(report, notes);
  add_caveats(report, notes);
  add_lone_callers(report, notes);
  add_changes(report, notes);
  return notes;
}

}  // namespace fp4check
