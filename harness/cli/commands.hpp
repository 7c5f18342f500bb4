// The commands, apart from the parsing of their arguments.
#pragma once

#include <filesystem>

#include "runner/plan.hpp"
#include "safetensors/safetensors.hpp"
#include "util/errors.hpp"

namespace fp4check {

using PluginLoader = std::function<std::vector<Kernel>(const std::filesystem::path&)>;

struct CaseSelection {
  std::filesystem::path own_folder;  // With the project's cases, must-pass list and waivers.
  std::string tier = "full";
  Strings filters;
  std::filesystem::path cases;  // Empty for the project's own.
  Strings more_cases;
  std::filesystem::path data;
  int ranks = 1;
};

struct RunArguments {
  CaseSelection selection;
  std::filesystem::path plugin;
  PluginLoader load_plugin;
  std::shared_ptr<const Strings> producers = std::make_shared<Strings>();  // The files that added ops.
  std::filesystem::path replay;
  std::filesystem::path waivers;
  std::string shard;
  RunPlan plan;
  Strings command_line;
  Strings sanitizers;
  bool as_json = false;
};

struct DialectsArguments {
  std::filesystem::path file;
  Strings tensors;
  std::string against = "te";
  std::string backend = "auto";
};

struct CheckpointArguments {
  std::filesystem::path path;
  std::filesystem::path original;
  std::filesystem::path out;
  bool names_out = false;
  bool as_json = false;
};

Exit run_command(RunArguments arguments);
Exit explore_command(RunArguments arguments, double seconds);
Exit bench_command(RunArguments arguments);
Exit mutants_command(const RunArguments& arguments, const Strings& bug_globs);
// Of `dump`, or if that is empty, of the plugin.
Exit identify_command(RunArguments arguments, const std::filesystem::path& dump, bool as_json);
Exit list_command(const CaseSelection& selection);
Exit must_pass_command(const CaseSelection& selection, bool writes);
Exit diff_command(const std::filesystem::path& before, const std::filesystem::path& after, bool in_full,
                  bool is_strict);
Exit merge_command(const Strings& files, const std::filesystem::path& out);
Exit dialects_command(const DialectsArguments& arguments);
Exit checkpoint_command(const CheckpointArguments& arguments);
// `backend` is where reciprocals are measured, for the dialects that need them.
Exit verify_command(const Strings& files, bool as_json, const std::string& backend);
Exit golden_command(const std::filesystem::path& in, const std::filesystem::path& out,
                    const Metadata& overrides, const std::string& backend);

// What those commands do first, so that an earlier report cannot pass for theirs.
void set_aside_for_merge(const Strings& files, const std::filesystem::path& out);
void set_aside_for_mutants(const std::filesystem::path& out);

}  // namespace fp4check
