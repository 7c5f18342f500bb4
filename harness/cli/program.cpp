// Parses the command line, and turns errors into exit statuses.
#include "cli/program.hpp"

#include <CLI/CLI.hpp>
#include <csignal>

#include "build_info.hpp"
#include "kernels/exit_guard.hpp"
#include "op/shared_options.hpp"
#include "reports/formats.hpp"
#include "reports/merge.hpp"

namespace fp4check {
namespace {

// What runs a command, once its arguments are parsed.
using Action = std::function<Exit()>;

constexpr const char* kDefaultFolder = "fp4check-report";

// CLI11 would read 010 as octal, and wrap -1 around.
template <class Integer>
void add_count(CLI::App& command, const std::string& flag, Integer& target, const std::string& help) {
  const auto store = [&target, flag](const std::string& text) {
    const auto value = parse_count(normalized(text));
    if (!value || !std::in_range<Integer>(*value))
      reject("{} '{}' is not a whole number in range", flag, text);
    target = static_cast<Integer>(*value);
  };
  command.add_option_function<std::string>(flag, store, help)
      ->type_name("N")
      ->default_str(std::to_string(target));
}

// An empty path, as an unset shell variable gives, must not mean that the option was left out.
CLI::Option* add_path(CLI::App& command, const std::string& flag, std::filesystem::path& target,
                      const std::string& help) {
  const auto store = [&target, flag](const std::string& text) {
    if (text.empty()) reject("{} is empty", flag);
    target = text;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("PATH");
}

CLI::Validator one_of(const Strings& values) { return CLI::IsMember(values, CLI::ignore_case); }

void add_case_source(CLI::App& command, CaseSelection& selection) {
  command.add_option("--tier", selection.tier, "Each tier includes those before it")
      ->transform(one_of(kTierNames))
      ->capture_default_str();
  add_path(command, "--cases", selection.cases,
           "A case file, or a folder of them, in place of the built-in cases");
}

void add_selection(CLI::App& command, CaseSelection& selection) {
  add_case_source(command, selection);
  command
      .add_option("--add-cases", selection.more_cases, "A case file or folder to run too; may be repeated")
      ->type_name("PATH");
  command.add_option("--filter", selection.filters, "Only cases whose id matches; may be repeated")
      ->type_name("GLOB");
  add_path(command, "--data", selection.data, "A safetensors file, index or folder, whose tensors run too");
  add_count(command, "--ranks", selection.ranks,
            "With more than 1, only the tensor-parallel cases, on this many ranks");
}

void add_execution(CLI::App& command, RunPlan& plan) {
  plan.out = kDefaultFolder;
  command.add_option("--backend", plan.backend, "Where kernels run")
      ->transform(one_of({"auto", "host", "cuda"}))
      ->capture_default_str();
  add_count(command, "--seed", plan.seed, "Changes every generated input");
  add_path(command, "--out", plan.out, "The folder for reports and dumps")->default_str(plan.out);
  command
      .add_option("--timeout", plan.timeout_seconds,
                  "Seconds that a launch may take, for each 256 MiB of tensors")
      ->check(CLI::Range(0.01, 1e5))
      ->each([](const std::string& text) {
        if (normalized(text).find("nan") != std::string::npos) reject("--timeout '{}' is not a number", text);
      })
      ->capture_default_str();
  add_count(command, "--device", plan.device, "The GPU");
}

void add_kernels(CLI::App& command, RunArguments& arguments, const char* plugin_help) {
  add_path(command, "--plugin", arguments.plugin, plugin_help);
  command
      .add_option("--kernel", arguments.plan.kernel_globs, "Only kernels whose name, or name/tactic, matches")
      ->type_name("GLOB");
  command
      .add_option("--claim", arguments.plan.claims,
                  "Claims to add to the kernels' own, such as 'formula=any'; may be repeated")
      ->type_name("CLAIMS")
      ->allow_extra_args(false);
}

void add_judging(CLI::App& command, RunArguments& arguments) {
  command.add_option("--check", arguments.plan.checks, "Only these checks")
      ->delimiter(',')
      ->transform(one_of(kCheckNames));
  add_path(command, "--waivers", arguments.waivers, "Known failures that do not fail the run");
  command.add_flag("--in-process", arguments.plan.in_process,
                   "No worker process and no time limit, for debuggers and sanitizers");
  command.add_flag("--json", arguments.as_json, "Print report.json, in place of the text");
}

Action add_explore(CLI::App& command, const RunArguments& start) {
  const auto given = std::make_shared<RunArguments>(start);
  const auto seconds = std::make_shared<double>(60);
  add_execution(command, given->plan);
  add_kernels(command, *given, "Explore this plugin's kernels, not ours");
  add_judging(command, *given);
  command.add_option("--seconds", *seconds, "No case starts after this long")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
  command
      .add_option("--filter", given->selection.filters,
                  "Only ops for which OP.explored matches, such as 'gemm.*'")
      ->type_name("GLOB");
  command.add_option("--tier", given->selection.tier, "")->group("");
  return [given, seconds] { return explore_command(std::move(*given), *seconds); };
}

Action add_run(CLI::App& command, const RunArguments& start) {
  const auto given = std::make_shared<RunArguments>(start);
  RunPlan& plan = given->plan;
  add_execution(command, plan);
  add_selection(command, given->selection);
  add_kernels(command, *given, "Check this plugin's kernels, not ours");
  add_judging(command, *given);
  command.add_option("--sanitize", given->sanitizers, "Also run under these tools of compute-sanitizer")
      ->delimiter(',')
      ->transform(one_of(kSanitizerNames));
  add_path(command, "--sanitizer-log", plan.sanitizer_log, "")->group("");
  command.add_option("--shard", given->shard, "Only the I-th of N parts, from 1, for 'merge' to join")
      ->type_name("I/N")
      ->each([](const std::string& text) { Shards::parse(text); });
  add_path(command, "--replay", given->replay, "Run a dump's inputs, in place of the cases")
      ->excludes("--filter", "--cases", "--add-cases", "--data");
  add_path(command, "--rendezvous", plan.ranks.rendezvous,
           "For your own launcher: a file that every rank can read, which rank 0 writes");
  add_count(command, "--rank", plan.ranks.rank, "This process's, with --rendezvous");
  command.add_option("--address", plan.ranks.address,
                     "Where rank 0 listens, with --rendezvous; by default at its host's name");
  command.get_option("--rendezvous")->needs("--ranks", "--rank");
  for (const char* flag : {"--rank", "--address"}) command.get_option(flag)->needs("--rendezvous");
  return [given] { return run_command(std::move(*given)); };
}

Action add_identify(CLI::App& command, const RunArguments& start) {
  const auto given = std::make_shared<RunArguments>(start);
  const auto dump = std::make_shared<std::filesystem::path>();
  add_execution(command, given->plan);
  command.remove_option(command.get_option("--out"));
  add_kernels(command, *given, "Identify this plugin's kernels");
  add_path(command, "DUMP", *dump, "A safetensors file, in place of a plugin")->excludes("--plugin");
  const CLI::Option* json = command.add_flag("--json")->description("One JSON object");
  return [given, dump, json] { return identify_command(std::move(*given), *dump, json->count() > 0); };
}

Action add_bench(CLI::App& command, const RunArguments& start) {
  const auto given = std::make_shared<RunArguments>(start);
  given->plan.measures_speed = true;
  add_execution(command, given->plan);
  add_kernels(command, *given, "Time this plugin's kernels beside ours");
  command
      .add_option("--filter", given->selection.filters, "Only benchmarks whose name matches; may be repeated")
      ->type_name("GLOB");
  add_path(command, "--cases", given->selection.cases,
           "A case file to time, in place of the built-in benchmarks");
  return [given] { return bench_command(std::move(*given)); };
}

Action add_mutants(CLI::App& command, const RunArguments& start) {
  const auto given = std::make_shared<RunArguments>(start);
  const auto bug_globs = std::make_shared<Strings>();
  add_execution(command, given->plan);
  given->selection.tier = "smoke";
  add_case_source(command, given->selection);
  command.add_option("--filter", *bug_globs, "Only bugs whose id matches; may be repeated")
      ->type_name("GLOB");
  return [given, bug_globs] { return mutants_command(*given, *bug_globs); };
}

void add_reciprocals_backend(CLI::App& command, std::string& backend) {
  command.add_option("--backend", backend, "Where the reciprocals of vllm and flashinfer are measured")
      ->transform(one_of({"auto", "host", "cuda"}))
      ->capture_default_str();
}

Action add_dialects(CLI::App& command) {
  const auto given = std::make_shared<DialectsArguments>();
  DialectsArguments& arguments = *given;
  add_path(command, "FILE", arguments.file, "A safetensors file")->required();
  command.add_option("--tensor", arguments.tensors, "Only tensors whose name matches; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  Strings dialects;
  for (const reference::DialectModel& dialect : reference::built_in_dialects())
    dialects.push_back(dialect.name);
  command.add_option("--against", arguments.against, "The dialect that the examples compare with")
      ->transform(one_of(dialects))
      ->capture_default_str();
  add_reciprocals_backend(command, arguments.backend);
  return [given] { return dialects_command(*given); };
}

// A flag for each option that a dump's metadata can hold, in both spellings.
void add_overrides(CLI::App& golden, Metadata& overrides) {
  std::map<std::string, Strings> choices{{"op", {}}};
  for (const auto& op : all_ops()) {
    choices["op"].push_back(op->name());
    for (const OptionSpec& spec : op->options()) {
      if (!spec.stored && spec.key != kDtype.key) continue;
      Strings& values = choices[spec.key];
      for (const std::string& value : spec.form == OptionSpec::Form::choice ? spec.values : Strings{}) {
        if (!contains(values, value)) values.push_back(value);
      }
    }
  }
  for (const auto& [key, values] : choices) {
    const std::string dashed = join(split(key, "_"), "-");
    golden.add_option_function<std::string>(
        "--" + dashed + (dashed == key ? "" : ",--" + key),
        [&overrides, name = key](const std::string& value) { overrides[name] = value; }, join(values, ", "));
  }
}

Action add_verify(CLI::App& command) {
  struct Arguments {
    Strings dumps;
    bool as_json = false;
    std::string backend = "auto";
  };
  const auto given = std::make_shared<Arguments>();
  command.add_flag("--json", given->as_json, "One JSON object a line");
  command.add_option("DUMP", given->dumps, "safetensors files")->required();
  add_reciprocals_backend(command, given->backend);
  return [given] { return verify_command(given->dumps, given->as_json, given->backend); };
}

Action add_golden(CLI::App& command) {
  struct Arguments {
    std::filesystem::path in;
    std::filesystem::path out;
    Metadata overrides;
    std::string backend = "auto";
  };
  const auto given = std::make_shared<Arguments>();
  add_path(command, "IN", given->in, "A safetensors file with the inputs")->required();
  add_path(command, "OUT", given->out, "May be the same file")->required();
  add_overrides(command, given->overrides);
  add_reciprocals_backend(command, given->backend);
  return [given] { return golden_command(given->in, given->out, given->overrides, given->backend); };
}

Action add_checkpoint(CLI::App& command) {
  const auto given = std::make_shared<CheckpointArguments>(CheckpointArguments{.out = kDefaultFolder});
  add_path(command, "PATH", given->path, "A quantized model's folder, or one safetensors file")->required();
  add_path(command, "--against", given->original, "The model that it was made from");
  const CLI::Option* out =
      add_path(command, "--out", given->out, "The folder for the report")->default_str(kDefaultFolder);
  command.add_flag("--json", given->as_json, "Print checkpoint.json, in place of the text");
  return [given, out] {
    given->names_out = out->count() > 0;
    return checkpoint_command(*given);
  };
}

Action add_diff(CLI::App& command) {
  const auto paths = std::make_shared<std::array<std::filesystem::path, 2>>();
  add_path(command, "OLD", paths->front(), "A report.json, or its folder")->required();
  add_path(command, "NEW", paths->back(), "Likewise")->required();
  const CLI::Option* all =
      command.add_flag("--all")->description("Every change, not only the first of each kind");
  const CLI::Option* strict =
      command.add_flag("--strict")
          ->description("Also exit 1 on lost coverage or conformance, or a new waiver");
  return [paths, all, strict] {
    return diff_command(paths->front(), paths->back(), all->count() > 0, strict->count() > 0);
  };
}

Action add_merge(CLI::App& command) {
  const auto files = std::make_shared<Strings>();
  const auto out = std::make_shared<std::filesystem::path>(kDefaultFolder);
  command.add_option("REPORT", *files, "The shards' report.json files, or their folders")->required();
  add_path(command, "--out", *out, "The folder for the whole report")->default_str(kDefaultFolder);
  return [files, out] { return merge_command(*files, *out); };
}

Action add_list(CLI::App& command, const CaseSelection& start) {
  const auto selection = std::make_shared<CaseSelection>(start);
  add_selection(command, *selection);
  return [selection] { return list_command(*selection); };
}

Action add_must_pass(CLI::App& command, const CaseSelection& start) {
  const auto selection = std::make_shared<CaseSelection>(start);
  add_path(command, "--cases", selection->cases,
           "A folder with cases and their list, in place of the built-in one");
  const CLI::Option* write =
      command.add_flag("--write")->description("If anything differs, write the next version of the list");
  return [selection, write] { return must_pass_command(*selection, write->count() > 0); };
}

// An unset shell variable leaves a flag without its value. CLI11 would take the next flag for it, even --out.
void parse(CLI::App& app, Strings words) {
  const std::vector<CLI::App*> named = app.get_subcommands(
      [&](const CLI::App* command) { return words.size() > 1 && command->get_name() == words[1]; });
  const auto flag = [&](const std::string& word) {
    return named.empty() || !word.starts_with("--") ? nullptr : named.front()->get_option_no_throw(word);
  };
  std::string lacks_value;
  for (auto word = words.begin(); word + 1 < words.end(); ++word) {
    const CLI::Option* option = flag(*word);
    if (option == nullptr || option->get_items_expected_min() == 0) continue;
    if (flag(word[1].substr(0, word[1].find('='))) == nullptr) continue;
    lacks_value = *word;
    word = words.insert(word + 1, "");
  }
  app.parse(Strings(words.rbegin(), words.rend() - 1));
  if (!lacks_value.empty()) reject("{} has no value", lacks_value);
}

// CI would take the last report for that of a run whose flags are wrong.
void set_aside_for_refused_run(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    const auto given = [&](const char* flag, const std::string& otherwise) {
      const CLI::Option* option = command->get_option_no_throw(flag);
      return option != nullptr && !option->results().empty() ? option->results() : Strings{otherwise};
    };
    const std::string& name = command->get_name();
    for (const std::string& out : given("--out", kDefaultFolder)) {
      if (out.empty()) continue;
      if (name == "run" || name == "explore") set_report_aside(out, given("--replay", "").back());
      if (name == "merge") set_aside_for_merge(command->get_option("REPORT")->results(), out);
      if (name == "mutants") set_aside_for_mutants(out);
    }
  }
}

int complain(Exit status, const std::string& message) {
  static_cast<void>(std::fflush(stdout));
  const std::string line = std::string("fp4check: ") +
                           (status == Exit::internal_error ? "internal error: " : "") + printable(message) +
                           "\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
  return static_cast<int>(status);
}

}  // namespace

Exit dispatch(const Strings& words, const Installation& installation) {
  CLI::App app("Checks NVFP4 and MX kernels against bit-exact golden models.", "fp4check");
  app.set_version_flag("--version", fmt::format("fp4check {} ({})", kVersion, kCommit));
  app.footer(
      "Exit status: 0 passed, 1 a mismatch or crash, 2 bad usage or input, 3 internal error, 4 incomplete.");
  app.require_subcommand(0, 1);

  const auto producers = std::make_shared<Strings>();
  const RunArguments start{.selection = {installation.cases},
                           .load_plugin = installation.load_plugin,
                           .producers = producers,
                           .command_line = words};
  std::map<const CLI::App*, Action> actions;
  const auto add = [&](const char* name, const char* help, const auto& add_arguments, const auto&... more) {
    CLI::App* command = app.add_subcommand(name, help);
    actions[command] = add_arguments(*command, more...);
    if (!contains({"checkpoint", "dialects", "mutants", "must-pass"}, name))
      command
          ->add_option(
              "--producer", *producers,
              "A Python file with producers of your own, for the command that pip installs; may be repeated")
          ->type_name("PATH")
          ->allow_extra_args(false);
  };
  add("run", "Run cases on kernels, and write a report", add_run, start);
  add("explore", "Draw cases within the kernels' claims until the time is up", add_explore, start);
  add("list", "Print the ids of the cases", add_list, start.selection);
  add("verify", "Check saved outputs against the golden models", add_verify);
  add("identify", "Find the dialect, layout and other claims under which a kernel is right", add_identify,
      start);
  add("checkpoint", "Audit a quantized checkpoint, alone or against its original", add_checkpoint);
  add("golden", "Fill in a dump's outputs; flags give or override its options", add_golden);
  add("dialects", "Show where the libraries' quantizers part on your tensors", add_dialects);
  add("bench", "Time the kernels that pass against the baselines", add_bench, start);
  add("mutants", "Check that the cases catch every planted bug", add_mutants, start);
  add("diff", "Show what changed between two reports; exit 1 on a regression", add_diff);
  add("merge", "Make one report from those of a run's shards", add_merge);
  add("must-pass", "Check the cases and golden models against the must-pass list", add_must_pass,
      start.selection);

  try {
    parse(app, words);
    for (const std::string& file : *producers) {
      if (!installation.load_producers) reject("--producer needs the fp4check command of the Python package");
      installation.load_producers(file);
    }
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::conforming;
  } catch (const std::runtime_error& error) {
    set_aside_for_refused_run(app);
    if (dynamic_cast<const CLI::ParseError*>(&error) == nullptr) throw;
    reject("{}; see --help", error.what());
  }
  if (!app.get_subcommands().empty()) return actions.at(app.get_subcommands().front())();
  fmt::print(stderr, "{}", app.help());
  return Exit::bad_input;
}

int run_program(const Strings& words, const Installation& installation) {
  // A limit on file sizes must give an error, as a full disk does.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  const int status = [&] {
    const ExitGuard guard;
    try {
      return static_cast<int>(dispatch(words, installation));
    } catch (const Error& error) {
      return complain(error.status(), error.what());
    } catch (const std::bad_alloc&) {
      return complain(Exit::bad_input, "the input does not fit in memory");
    } catch (const std::exception& error) {
      return complain(Exit::internal_error, error.what());
    }
  }();
  hold_exit_status(status);
  return status;
}

}  // namespace fp4check
