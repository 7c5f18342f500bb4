// The bench command: times the kernels that pass, ours and a plugin's, against the baselines.
#include <algorithm>

#include "cases/sources/case_file.hpp"
#include "cli/narrator.hpp"
#include "cli/run_facts.hpp"
#include "cli/selection.hpp"
#include "device/plugin/kernels.hpp"
#include "reports/formats.hpp"
#include "runner/fitting.hpp"
#include "runner/supervisor.hpp"
#include "util/files.hpp"
#include "util/interruption.hpp"
#include "util/json.hpp"

namespace fp4check {
namespace {

std::vector<Case> chosen_cases(CaseSelection selection) {
  const Strings globs = std::exchange(selection.filters, {});
  selection.tier = kTierNames.back();
  std::vector<Case> cases = selected_cases(selection).cases;
  const auto is_named = [](const Case& test, const Strings& names) {
    return matches_any(test.id, names) || matches_any(benchmark_name(test.id), names) ||
           matches_any(benchmark_name(test.group), names);
  };
  Strings known;
  for (const Case& test : cases) known.push_back(benchmark_name(test.id));
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(cases, [&](const Case& test) { return is_named(test, {glob}); }))
      throw Error(Exit::incomplete, unknown_name("benchmark", glob, known));
  }
  std::erase_if(cases, [&](const Case& test) { return !is_named(test, globs); });
  return cases;
}

// With a plugin: its kernels, and ours for the same ops.
std::vector<Kernel> contenders(const RunArguments& arguments) {
  std::vector<Kernel> ours = kernels_of(device::production_plugin());
  if (arguments.plugin.empty()) return ours;
  std::vector<Kernel> all = arguments.load_plugin(arguments.plugin);
  for (const Kernel& theirs : all) {
    if (theirs.name == ours.front().name)
      reject("a plugin's kernel cannot be named {}, as ours are", theirs.name);
  }
  std::erase_if(ours, [&](const Kernel& kernel) {
    return std::ranges::none_of(all, [&](const Kernel& theirs) {
      return theirs.op == kernel.op && theirs.entry.backend == kernel.entry.backend;
    });
  });
  all.insert(all.end(), ours.begin(), ours.end());
  return all;
}

// `results` are one kernel's on one case, and end with the timing.
Json row_of(std::span<const Result> results, const Case& test) {
  const Result& timing = results.back();
  Json row{{"name", benchmark_name(test.id)}, {"kernel", timing.kernel}};
  if (timing.status != Status::pass) {
    row["error_message"] = name_of(timing.status) + ": " + join(timing.lines, "; ");
    return row;
  }
  row.update(timing.figures);
  row["baseline"] = timing.lines.front();
  if (timing.lines.size() > 1) row["fitted"] = timing.lines.back();
  if (test.target > 0 && !row.contains("fitted")) row["target"] = test.target;
  return row;
}

// Where one entry has several cases, its own name stands for the worst ratio of each kernel.
void add_worst_rows(const std::vector<Case>& cases, Json& rows) {
  std::map<std::pair<std::string, std::string>, Json> worst;
  for (const Json& row : rows) {
    const Case& test = *std::ranges::find(cases, row["name"].get<std::string>(),
                                          [](const Case& one) { return benchmark_name(one.id); });
    if (test.target == 0 || test.id == test.group) continue;
    Json& least = worst.try_emplace({benchmark_name(test.group), row["kernel"]}, row).first->second;
    if (row.value("ratio", 0.0) < least.value("ratio", 0.0)) least = row;
  }
  for (auto& [key, row] : worst) {
    row["worst_case"] = std::exchange(row["name"], key.first);
    rows.push_back(row);
  }
}

void print_row(const Json& row) {
  const std::string figures =
      row.contains("error_message")
          ? "not timed; " + row["error_message"].get<std::string>()
          : fmt::format(
                "{:9.1f} us  ratio {:5.3f} to {}{}", row["us"].get<double>(), row["ratio"].get<double>(),
                row["baseline"].get<std::string>(),
                row.contains("target") ? fmt::format(" (target {})", row["target"].get<double>()) : "");
  fmt::print("{}\n", printable(fmt::format(
                         "{:<36} {:<28} {}", row["name"].get<std::string>(), row["kernel"].get<std::string>(),
                         figures + (row.contains("fitted") ? "; " + row["fitted"].get<std::string>() : ""))));
}

// A plugin's own kernels must have been timed, and not only ours.
Exit outcome_of(const Report& report, bool has_plugin) {
  const Tally tally = tally_of(report.results);
  if (tally.failures() > 0) return Exit::nonconforming;
  const std::string ours = device::production_plugin().kernels->name;
  const bool was_timed = std::ranges::any_of(report.results, [&](const Result& result) {
    return !result.figures.empty() &&
           !(has_plugin && result.kernel.substr(0, result.kernel.find('/')) == ours);
  });
  if (!was_timed)
    fmt::print("incomplete: {} was timed\n", has_plugin ? "none of the plugin's kernels" : "no kernel");
  return was_timed && tally[Status::not_run] == 0 ? Exit::conforming : Exit::incomplete;
}

}  // namespace

Exit bench_command(RunArguments arguments) {
  const RunFacts facts(arguments);
  if (arguments.selection.cases.empty())
    arguments.selection.cases = arguments.selection.own_folder / kSpeedFile;
  RunPlan& plan = arguments.plan;
  plan.cases = chosen_cases(arguments.selection);
  plan.measures_speed = true;
  plan.load_kernels = [&arguments] { return contenders(arguments); };
  create_folder(plan.out);
  const InterruptionWatch watch;
  Report report;
  bool is_whole = true;
  {
    Narrator narrator(arguments, report);
    try {
      run_plan(plan, narrator);
    } catch (const Interrupted&) {
      is_whole = false;
    }
    narrator.finish();
  }
  facts.add_to(report);

  Json context = report.machine;
  context.update(report.run);
  context.emplace("gpu", "none");
  context["date"] = context["started"];
  Json rows = Json::array();
  for (const std::span<const Result> results : by_case_and_kernel(report.results)) {
    if (contains(results.back().lines, kOtherTactic) || (!is_whole && results.back().check != "speed"))
      continue;
    rows.push_back(row_of(results, *std::ranges::find(plan.cases, results.front().test, &Case::id)));
    for (const char* fact : {"commit", "gpu"}) rows.back()[fact] = context[fact];
  }
  if (is_whole) add_worst_rows(plan.cases, rows);
  for (const Json& row : rows) print_row(row);
  if (!is_whole) throw Error(Exit::incomplete, "it was interrupted, so bench.json is not written");
  write_file(plan.out / "bench.json", {json_document({{"context", context}, {"benchmarks", rows}})});
  refresh_page(plan.out);
  fmt::print("figures: {}\n", printable((plan.out / "bench.json").string()));
  return outcome_of(report, !arguments.plugin.empty());
}

}  // namespace fp4check
