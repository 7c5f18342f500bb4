// The command `explore`: draws cases within each kernel's claims until the time is up.
#include <algorithm>
#include <set>

#include "cases/sources/drawn.hpp"
#include "cli/recording.hpp"
#include "cli/running.hpp"
#include "op/shared_options.hpp"
#include "reports/formats.hpp"
#include "util/files.hpp"

namespace fp4check {
namespace {

constexpr const char* kExploredFile = "explored.yaml";
// More than any kernel runs.
constexpr double kCasesEachSecond = 150;
constexpr std::size_t kMostDrawn = 100'000;
// The time then goes to the other kernels.
constexpr int kMostFailuresOfOne = 8;

// The sizes in turn, the cheap ones more often.
const Strings kRound{"small", "large", "small", "far",   "waves", "long",  "small", "large",
                     "tall",  "small", "waves", "large", "long",  "small", "huge",  "large"};

std::vector<Case> draw_cases(const RunArguments& arguments, const Setup& setup, double seconds) {
  std::set<std::pair<std::string, std::string>> distinct;
  for (const KernelName& kernel : setup.kernels) distinct.insert({kernel.op, kernel.claims});
  std::vector<Claims> all;
  for (const auto& [op, text] : distinct) {
    if (matches_any(op + ".explored", arguments.selection.filters)) all.emplace_back(op_named(op)).add(text);
  }
  if (all.empty())
    throw Error(Exit::incomplete, "no kernel's op matches the filter, which is held against OP.explored");
  const std::int64_t multiprocessors =
      setup.facts.contains("multiprocessors") ? std::stoll(setup.facts.at("multiprocessors")) : 0;
  const std::size_t count = std::min(
      std::max(static_cast<std::size_t>(seconds * kCasesEachSecond), kRound.size() * all.size()), kMostDrawn);
  std::vector<Case> cases(count);
#pragma omp parallel for schedule(dynamic, 16)
  for (std::size_t i = 0; i < count; ++i) {
    const Claims& claims = all[i % all.size()];
    const std::string& size = kRound[i / all.size() % kRound.size()];
    const std::string id = fmt::format("{}.explored_{}", claims.op().name(), i + 1);
    if (const auto options = draw_call(claims, {size, static_cast<std::int64_t>(i / all.size() / 3 + 1)},
                                       multiprocessors, Random(arguments.plan.seed).fork(id)))
      cases[i] = {.id = id,
                  .group = id,
                  .op = &claims.op(),
                  .options = *options,
                  .checks = checks_for_size(size),
                  .names_checks = true};
  }
  std::erase_if(cases, [](const Case& test) { return test.op == nullptr; });
  return cases;
}

// Its id seeds its inputs, so the same id gives them again.
std::string as_case_file(const Case& test) {
  Strings options;
  const Options defaults(test.op->options());
  for (const auto& [key, value] : test.options.all()) {
    if (!defaults.holds(key, value)) options.push_back(fmt::format("{}: {}", key, value));
  }
  return fmt::format("- op: {}\n  name: {}\n  checks: [{}]\n  options: {{{}}}\n", test.op->name(),
                     test.id.substr(test.id.find('.') + 1), join(test.checks, ", "), join(options, ", "));
}

void save_failing_cases(const RunArguments& arguments, const Report& report) {
  constexpr std::size_t kMostPrinted = 3;
  std::set<std::string> failing;
  for (const Result& result : report.results) {
    if (is_failure(result.status)) failing.insert(result.test);
  }
  Strings entries;
  for (const Case& test : arguments.plan.cases) {
    if (failing.contains(test.id)) entries.push_back(as_case_file(test));
  }
  if (entries.empty()) return;
  write_file(arguments.selection.cases, {join(entries, "\n")});
  const std::size_t count = entries.size();
  entries.resize(std::min(count, kMostPrinted));
  fmt::print("{} replays {}:\n{}{}", printable(arguments.selection.cases.string()),
             counted(static_cast<std::int64_t>(count), "failing case"), join(entries, ""),
             count > kMostPrinted ? "...\n" : "");
}

}  // namespace

Exit explore_command(RunArguments arguments, double seconds) {
  const RunFacts facts(arguments);
  RunPlan& plan = arguments.plan;
  set_report_aside(plan.out);
  set_aside(plan.out, {kExploredFile});
  plan.deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(static_cast<std::int64_t>(1000 * seconds));
  plan.load_kernels = kernel_loader(arguments);
  plan.cases = draw_cases(arguments, setup_of(plan), seconds);
  // Opening a GPU can take longer than a short run was given.
  plan.deadline =
      std::max(plan.deadline, std::chrono::steady_clock::now() +
                                  std::chrono::milliseconds(static_cast<std::int64_t>(800 * seconds)));
  plan.fits_cases = false;
  plan.most_failures = kMostFailuresOfOne;
  plan.most_losses = kMostFailuresOfOne / 4;
  arguments.selection = {.own_folder = arguments.selection.own_folder, .cases = plan.out / kExploredFile};
  return run_and_report(arguments, {.run = {{"explored", fmt::format("{} s", seconds)}}}, facts,
                        [&](Report& report) {
                          report.cases_selected = report.cases.size();
                          save_failing_cases(arguments, report);
                        });
}

}  // namespace fp4check
