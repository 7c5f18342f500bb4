#include "cli/narrator.hpp"

#include "cases/sources/case_file.hpp"
#include "reports/findings.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kMostFindingsShown = 40;
constexpr std::size_t kMostLeftOutShown = 20;

}  // namespace

// A timing is never waived.
std::vector<Waiver> waivers_for(const RunArguments& arguments) {
  if (arguments.plan.measures_speed) return {};
  return read_waivers(arguments.waivers.empty() ? arguments.selection.own_folder / kWaiversFile
                                                : arguments.waivers);
}

void conclude_failures(const RunArguments& arguments, const std::vector<Waiver>& waivers, Report& report) {
  Strings identify{arguments.command_line.front(), "identify", "--plugin", arguments.plugin};
  for (const std::string& file : *arguments.producers) identify.insert(identify.end(), {"--producer", file});
  if (!report.machine.contains("gpu")) identify.insert(identify.end(), {"--backend", "host"});
  draw_conclusions(report.results, shell_command(identify));
  for (Result& result : report.results)
    apply_waivers(waivers, report.machine.contains("gpu") ? report.machine.at("gpu") : "host", result);
}

Narrator::Narrator(const RunArguments& arguments, Report& report)
    : arguments_(arguments),
      report_(report),
      waivers_(waivers_for(arguments)),
      progress_(arguments.plan.cases.size()) {
  progress_.show(0, "opening the backend and loading the kernels");
}

Narrator::~Narrator() { progress_.clear(); }

void Narrator::finish() {
  progress_.clear();
  conclude_failures(arguments_, waivers_, report_);
  std::vector<Finding> findings = findings_of(report_.results);
  std::erase_if(findings, [](const Finding& finding) { return finding.example().status == Status::waived; });
  for (const Finding& finding : std::span(findings).first(std::min(std::ssize(findings), kMostFindingsShown)))
    fmt::print("{}", finding.text(arguments_.plan.out));
  if (std::ssize(findings) > kMostFindingsShown)
    fmt::print("the report has {} more\n", std::ssize(findings) - kMostFindingsShown);
}

void Narrator::started(const Setup& setup) {
  progress_.clear();
  if (setup.facts.contains("fidelity")) {
    const std::string& fidelity = setup.facts.at("fidelity");
    // A new worker may not have loaded all that an earlier one had.
    if (fidelity.size() <= report_.machine["fidelity"].size()) return;
    return fmt::print("fidelity: {}\n", report_.machine["fidelity"] = fidelity);
  }
  report_.machine.insert(setup.facts.begin(), setup.facts.end());
  report_.kernels = setup.kernels;
  const std::string detail = setup.facts.contains("gpu") ? setup.facts.at("gpu") : setup.why_not_cuda;
  fmt::print("backend: {}{}; {}, seed {}\n", setup.facts.at("backend"),
             detail.empty() ? "" : " (" + detail + ")", counted(std::ssize(arguments_.plan.cases), "case"),
             arguments_.plan.seed);
  if (setup.facts.contains("ranks")) fmt::print("ranks: {}\n", setup.facts.at("ranks"));
  const std::vector<LeftOut>& left_out = report_.left_out;
  for (std::size_t i = 0; i < std::min(left_out.size(), kMostLeftOutShown); ++i)
    fmt::print("left out: {}: {}\n", left_out[i].tensor, left_out[i].reason);
  if (left_out.size() > kMostLeftOutShown)
    fmt::print("left out: {} more, which the report lists\n", left_out.size() - kMostLeftOutShown);
  static_cast<void>(std::fflush(stdout));
}

void Narrator::record(std::size_t case_index, const Result& result) {
  const Case& test = arguments_.plan.cases[case_index];
  if (!report_.cases.contains(test.id)) {
    report_.cases[test.id] = {
        changed_features(*test.op, Options(test.op->options()), test.options),
        test.must_pass && std::ranges::all_of(test.checks, [&](const std::string& check) {
          return contains(checks_of(arguments_.plan, test), check);
        })};
  }
  Result& kept = report_.results.emplace_back(result);
  if (is_failure(kept.status)) kept.again = command_to_repeat(test, kept);
  failures_ += is_failure(kept.status) ? 1 : 0;
  progress_.show(case_index, (failures_ > 0 ? fmt::format("{} failed  ", failures_) : "") + kept.test);
}

void Narrator::stopped(const std::string& why) {
  report_.run["stopped"] = why;
  report_.cases[report_.results.back().test].must_pass = false;
}

std::string Narrator::command_to_repeat(const Case& test, const Result& result) const {
  const RunPlan& plan = arguments_.plan;
  const CaseSelection& selection = arguments_.selection;
  Strings words{arguments_.command_line.front(), "run", "--backend", report_.machine.at("backend")};
  const auto add = [&](const char* flag, const std::string& value, bool wanted = true) {
    if (wanted && !value.empty()) words.insert(words.end(), {flag, value});
  };
  add("--device", std::to_string(plan.device), plan.device != 0);
  add("--plugin", arguments_.plugin);
  for (const std::string& file : *arguments_.producers) add("--producer", file);
  for (const std::string& claims : plan.claims) add("--claim", claims);
  add("--kernel", result.kernel);
  add("--timeout", fmt::format("{}", plan.timeout_seconds),
      plan.timeout_seconds != RunPlan().timeout_seconds);
  add("--cases", selection.cases);
  for (const std::string& more : selection.more_cases) add("--add-cases", more);
  add("--data", selection.data, static_cast<bool>(test.read_checkpoint));
  add("--tier", "exhaustive", test.tier == Tier::exhaustive);
  add("--ranks", std::to_string(plan.ranks.size), plan.ranks.size > 1);
  add("--out", plan.out / "again");
  add("--seed", std::to_string(plan.seed));
  add("--replay", arguments_.replay);
  add("--filter", test.id, arguments_.replay.empty());
  return shell_command(words);
}

}  // namespace fp4check
