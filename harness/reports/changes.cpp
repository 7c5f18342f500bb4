#include "reports/changes.hpp"

#include <fmt/core.h>

#include "reports/conformance_level.hpp"

namespace fp4check {
namespace {

// A result before and after. Either may be absent.
struct Pair {
  const Result* before = nullptr;
  const Result* after = nullptr;
};

bool ran(const Result* result) {
  return result != nullptr && (result->status == Status::pass || went_wrong(result->status));
}

std::string state_of(const Result* result) { return result != nullptr ? name_of(result->status) : "absent"; }

// Null if the change is only counted, or is none.
Strings* section_for(const Pair& pair, Changes& changes) {
  if (!ran(pair.after)) return ran(pair.before) ? &changes.coverage_lost : nullptr;
  const Status before = ran(pair.before) ? pair.before->status : Status::not_run;
  const Status after = pair.after->status;
  if (is_failure(after) && is_failure(before)) ++changes.still_failing;
  if (is_failure(after)) return is_failure(before) ? nullptr : &changes.regressions;
  if (after == Status::waived) return before == Status::waived ? nullptr : &changes.newly_waived;
  if (went_wrong(before)) return &changes.fixes;
  if (before != Status::pass) ++changes.newly_passing;
  return before == Status::pass && pair.before->lines != pair.after->lines ? &changes.rules_changed : nullptr;
}

std::string describe(const Pair& pair) {
  if (pair.before != nullptr && pair.after != nullptr && pair.before->status == pair.after->status)
    return fmt::format("'{}' -> '{}'", join(pair.before->lines, "; "), join(pair.after->lines, "; "));
  std::string change = state_of(pair.before) + " -> " + state_of(pair.after);
  if (pair.after == nullptr) return change;
  const Strings& why = ran(pair.after) ? pair.after->causes : pair.after->lines;
  return why.empty() ? change : change + " (" + join(why, ", ") + ")";
}

void add_conditions(const Report& before, const Report& after, Strings& lines) {
  const auto conditions_of = [](const Report& report) {
    Facts facts = report.machine;
    facts.insert(report.run.begin(), report.run.end());
    for (const char* passing : {"command", "started", "seconds", "selection"}) facts.erase(passing);
    facts["must-pass list"] = fmt::format("version {} ({})", report.required.version, report.required.digest);
    for (const KernelName& kernel : report.kernels)
      facts[fmt::format("the claims of the {} kernel {}", kernel.op, kernel.label)] = kernel.claims;
    return facts;
  };
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [key, value] : conditions_of(before)) both[key] = {value, "none"};
  for (const auto& [key, value] : conditions_of(after))
    both.try_emplace(key, "none", "").first->second.second = value;
  for (const auto& [key, values] : both) {
    if (values.first != values.second)
      lines.push_back(fmt::format("{}: {} -> {}", key, values.first, values.second));
  }
}

void add_lost_claims(const Report& before, const Report& after, Strings& lines) {
  std::map<KernelName, ConformanceLevel> now;
  for (const KernelConformance& conformance : conformance_of(after))
    now[conformance.kernel] = conformance.overall;
  for (const KernelConformance& old : conformance_of(before)) {
    const ConformanceLevel::State state = now[old.kernel].state;
    if (old.overall.state == ConformanceLevel::State::conforms && state != ConformanceLevel::State::conforms)
      lines.push_back(
          fmt::format("{} kernel {}: conforms -> {}", old.kernel.op, old.kernel.label, name_of(state)));
  }
}

}  // namespace

Changes changes_between(const Report& before, const Report& after) {
  Changes changes;
  add_conditions(before, after, changes.conditions);
  add_lost_claims(before, after, changes.claims_lost);
  std::map<std::pair<std::string, std::string>, std::map<std::string, Pair>> pairs;
  for (const Result& result : before.results)
    pairs[{result.test, result.kernel}][result.check].before = &result;
  for (const Result& result : after.results)
    pairs[{result.test, result.kernel}][result.check].after = &result;
  for (const auto& [subject, by_check] : pairs) {
    std::map<std::pair<Strings*, std::string>, Strings> checks;
    for (const auto& [check, pair] : by_check) {
      if (Strings* section = section_for(pair, changes)) checks[{section, describe(pair)}].push_back(check);
    }
    for (const auto& [change, names] : checks) {
      change.first->push_back(fmt::format("{}  kernel {}  check {}: {}", subject.first, subject.second,
                                          join(names, ", "), change.second));
    }
  }
  return changes;
}

}  // namespace fp4check
