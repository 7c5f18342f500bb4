#include <algorithm>

#include "cli/progress.hpp"
#include "cli/run_facts.hpp"
#include "cli/selection.hpp"
#include "mutants/mutation_report.hpp"
#include "reports/formats.hpp"
#include "util/files.hpp"

namespace fp4check {
namespace {

constexpr std::size_t kMostCleanFailuresShown = 20;

bool has_a_huge_tensor(const Case& test) {
  if (!test.tile_shape.empty()) return false;
  return std::ranges::any_of(test.op->with(test.options)->tensors(), [](const TensorSpec& spec) {
    return spec.rows * spec.cols > std::int64_t{1} << 32;
  });
}

void print_findings(const MutationReport& report, const std::filesystem::path& folder) {
  std::size_t shown = 0;
  for (const Result& result : report.clean.results) {
    if (is_failure(result.status) && ++shown <= kMostCleanFailuresShown)
      fmt::print("{}", failure_text(result, folder));
  }
  if (shown > 0) return;
  for (const MutantResult& mutant : report.mutants) {
    if (mutant.fate == Fate::killed) continue;
    const device::mutants::Bug& bug = mutant.planted->bug;
    fmt::print("{}: {} in {}: {}\n", name_of(mutant.fate), bug.id, mutant.planted->op,
               printable(mutant.fate == Fate::survived ? bug.what : mutant.reason));
  }
}

}  // namespace

void set_aside_for_mutants(const std::filesystem::path& out) {
  set_aside(out, {"mutants.json", "mutants.md"});
  refresh_page(out);
}

Exit mutants_command(const RunArguments& arguments, const Strings& bug_globs) {
  set_aside_for_mutants(arguments.plan.out);
  if (device::mutants::catalogue().empty())
    reject(
        "this build leaves out the planted bugs; build them with ./build.sh build, or with "
        "FP4CHECK_MUTANTS=ON");
  const RunFacts facts(arguments);
  MutationPlan plan{arguments.plan, {}, bug_globs};
  const CaseSelection all_tiers{.own_folder = arguments.selection.own_folder,
                                .tier = kTierNames.back(),
                                .cases = arguments.selection.cases};
  for (Case& test : selected_cases(all_tiers).cases) {
    if (test.draw) continue;
    std::erase(test.checks, "isolation");
    if (has_a_huge_tensor(test)) {
      plan.huge_cases.push_back(std::move(test));
    } else if (test.tier <= tier_named(arguments.selection.tier)) {
      plan.run.cases.push_back(std::move(test));
    }
  }
  create_folder(plan.run.out);
  constexpr std::size_t kPercent = 100;
  ProgressBar bar(kPercent);
  MutationReport report = run_mutants(plan, [&](double done, const std::string& stage) {
    bar.show(static_cast<std::size_t>(done * kPercent), stage);
  });
  bar.clear();
  facts.add_to(report.clean);
  print_findings(report, plan.run.out);
  const Verdict verdict = verdict_of(report);
  fmt::print("clean kernels, on the {} backend: {}\n{}: {}, in {} s\n", report.clean.machine["backend"],
             tally_of(report.clean.results).in_words(), verdict.word, verdict.sentence,
             report.clean.run["seconds"]);
  write_reports(report, plan.run.out);
  fmt::print("report: {}\n", printable((plan.run.out / "mutants.md").string()));
  return verdict.exit;
}

}  // namespace fp4check
