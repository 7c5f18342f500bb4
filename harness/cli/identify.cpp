// The command `identify`, for a dump or for the kernels of a plugin.
#include <algorithm>
#include <ranges>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/recording.hpp"
#include "cli/selection.hpp"
#include "diagnosis/identification.hpp"
#include "dumps/dump.hpp"
#include "op/dialect_files.hpp"
#include "op/shared_options.hpp"
#include "util/interruption.hpp"
#include "util/json.hpp"

namespace fp4check {
namespace {

constexpr const char* kLayoutKey = "scale_layout";
constexpr std::int64_t kMostRivals = 3;

struct Identity {
  std::string subject;
  std::string op;
  std::vector<Traits> matches;
  std::size_t calls = 0;
  std::string trouble;
};

std::string claims_text(const Traits& traits) { return changes_from({}, traits); }

// Ways to read a dump: as it says, in each layout, and then with one other stored feature changed as well.
std::vector<Traits> readings_of(const Op& op) {
  std::vector<Traits> layouts{{}};
  if (const OptionSpec* spec = find_spec(op.options(), kLayoutKey)) {
    for (const std::string& layout : spec->values) layouts.push_back({{kLayoutKey, layout}});
  }
  std::vector<Traits> readings = layouts;
  for (const OptionSpec& spec : op.options()) {
    if (spec.role != OptionSpec::Role::feature || !spec.stored || spec.key == kLayoutKey ||
        spec.key == kScaleRule.key)
      continue;
    for (const std::string& value : spec.values) {
      for (Traits reading : layouts) {
        reading[spec.key] = value;
        readings.push_back(reading);
      }
    }
  }
  return readings;
}

Identity identity_of_dump(const std::filesystem::path& path) {
  const SafetensorsFile file(path);
  const Op& op = op_of_dump(file);
  const auto read = [&](Traits options) {
    options.erase(std::string(kInputs.key));
    Dump dump = read_call(file, options, true);
    return SeenCall{dump.options, std::move(dump.inputs), std::move(dump.outputs), dump.poison};
  };
  Identity identity{path.string(), op.name()};
  std::exception_ptr first_refusal;
  std::vector<Traits> tried;
  const std::vector<Traits> readings = readings_of(op);
  ProgressBar progress(readings.size());
  std::int64_t ways = 0;
  for (const Traits& reading : readings) {
    try {
      const SeenCall call = read(reading);
      identity.calls = 1;
      if (std::ranges::count(tried, call.options.all()) > 0) continue;
      tried.push_back(call.options.all());
      identity.matches = identify(op, {&call, 1}, [&](Traits traits) {
        progress.show(&reading - readings.data(), counted(ways++, "way") + " tried");
        traits.insert(reading.begin(), reading.end());
        try {
          return fit_of(op, read(traits), {}) == Fit::right;
        } catch (const Error&) {
          return false;
        }
      });
      for (Traits& match : identity.matches) {
        match.insert(reading.begin(), reading.end());
        if (const std::string* layout = call.options.find(kLayoutKey)) match[kLayoutKey] = *layout;
        if (const reference::BlockFormat& format = format_of(call.options);
            format.name != format_names().front())
          match[std::string(kFormat.key)] = format.name;
        // What the dump states, and is not so, must be replaced.
        for (const OptionSpec& spec : op.options()) {
          const bool is_reset = spec.role == OptionSpec::Role::trait &&
                                spec.form == OptionSpec::Form::choice &&
                                !call.options.holds(spec.key, spec.values.front());
          if (is_reset && !match.contains(spec.key) && fit_of(op, read(match), {}) != Fit::right)
            match[spec.key] = spec.values.front();
        }
      }
      if (!identity.matches.empty()) break;
    } catch (const Error&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (identity.calls == 0) std::rethrow_exception(first_refusal);
  return identity;
}

// Small enough to judge hundreds of times.
bool is_quick(const Case& test) {
  const Indices shape = shape_of(test.options);
  double work = 1;
  for (const std::int64_t size : shape) work *= static_cast<double>(size);
  return !test.draw && work <= (shape.size() > 2 ? 1 << 22 : 1 << 17) &&
         bytes_of(test.op->with(test.options)->tensors()) <= 2 << 20;
}

class KernelIdentifier {
 public:
  // `part` is one of parts_of(kernel).
  KernelIdentifier(const RunPlan& plan, const KernelName& kernel, const Traits& part)
      : plan_(plan),
        kernel_(kernel),
        op_(op_named(kernel.op)),
        part_(part),
        format_(format_of(with_traits({}, part))) {
    if (!part.empty()) plan_.claims.push_back(claims_text(part));
    std::erase_if(plan_.cases, [&](const Case& test) { return test.op != &op_; });
    plan_.kernel_globs = {kernel.label};
  }

  Identity run() {
    Identity identity{"kernel " + kernel_.label + (part_.empty() ? "" : " under " + claims_text(part_)),
                      kernel_.op};
    for (const Traits& start : starts()) {
      // The inputs follow the claims, so the first matches are a guess at those that the second must confirm.
      Recording recording = record(start, Tier::smoke);
      if (identity.calls == 0 && identity.trouble.empty())
        identity = {identity.subject, identity.op, {}, recording.calls.size(), recording.trouble};
      std::vector<Traits> matches = matches_in(recording);
      if (matches.empty()) continue;
      Traits guess = start;
      if (const auto dialect = matches.front().find(std::string(kDialect.key));
          dialect != matches.front().end())
        guess[dialect->first] = dialect_text(plain_dialect(dialect_of(dialect->second).global_kind));
      recording = record(guess, Tier::full);
      matches = matches_in(recording);
      if (add_telling_calls(guess, matches, recording)) matches = matches_in(recording);
      for (Traits& match : matches) match.insert(start.begin(), start.end());
      identity = {identity.subject, identity.op, matches, recording.calls.size(), recording.trouble};
      break;
    }
    return identity;
  }

 private:
  // The kernel's own claims. Then each other meaning of the global scale, and each other layout or largest
  // scale if it claims only one.
  [[nodiscard]] std::vector<Traits> starts() const {
    std::vector<Traits> all{{}};
    if (find_spec(op_.options(), kDialect.key) != nullptr && format_.has_global_scale) {
      for (const auto kind : {reference::GlobalKind::decode, reference::GlobalKind::encode})
        all.push_back({{std::string(kDialect.key), dialect_text(plain_dialect(kind))}});
    }
    Claims claims(op_);
    claims.add(kernel_.claims);
    for (const char* key : {kLayoutKey, "scale_max"}) {
      const OptionSpec* spec = find_spec(op_.options(), key);
      const Strings claimed =
          spec != nullptr && spec->applies_to(format_) ? claims.values_of(*spec, format_) : Strings{};
      for (const std::string& value : claimed.size() == 1 ? spec->values : Strings{}) {
        if (value != claimed.front()) all.push_back({{key, value}});
      }
    }
    return all;
  }

  [[nodiscard]] Recording record(const Traits& claims, std::vector<Case> cases) const {
    RunPlan plan = plan_;
    plan.cases = std::move(cases);
    if (!claims.empty()) plan.claims.push_back(claims_text(claims));
    return record_calls(plan)[kernel_];
  }

  [[nodiscard]] Recording record(const Traits& claims, Tier tier) const {
    return record(claims, select_cases(plan_.cases, tier, {}));
  }

  [[nodiscard]] std::vector<Traits> matches_in(const Recording& recording) const {
    if (recording.calls.empty() || !recording.trouble.empty()) return {};
    return identify(op_, recording.calls, right_on(op_, recording.calls));
  }

  // Looks for inputs on which the first match and another differ, and has the kernel run those that it finds.
  bool add_telling_calls(const Traits& claims, std::vector<Traits> rivals, Recording& recording) const {
    // A looser rule is no rival of a stricter one.
    std::erase_if(rivals, [](const Traits& rival) { return rival.contains(std::string(kFormula.key)); });
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    std::vector<Case> telling;
    for (std::size_t i = 0;
         rivals.size() > 1 && i < 20 * recording.calls.size() && std::chrono::steady_clock::now() < deadline;
         ++i) {
      Case test{.id = fmt::format("{}.telling.{}", op_.name(), i),
                .op = &op_,
                .options = recording.calls[i * 7919 % recording.calls.size()].options};
      try {
        const Call call{test.options,
                        make_inputs(test, with_traits(test.options, rivals.front()), plan_.seed, false)};
        const auto parted = std::remove_if(rivals.begin() + 1, rivals.end(), [&](const Traits& rival) {
          return tells_apart(op_, call, rivals.front(), rival);
        });
        if (parted == rivals.end()) continue;
        rivals.erase(parted, rivals.end());
        test.replayed_inputs = call.inputs;
        telling.push_back(test);
      } catch (const Error&) {
        continue;  // Those inputs came from a case file.
      }
    }
    if (telling.empty()) return false;
    for (SeenCall& call : record(claims, telling).calls) recording.calls.push_back(std::move(call));
    return true;
  }

  RunPlan plan_;
  KernelName kernel_;
  const Op& op_;
  Traits part_;
  const reference::BlockFormat& format_;
};

// A kernel has formulas of its own for each format and each scale rule that it claims.
std::vector<Traits> parts_of(const KernelName& kernel) {
  const Op& op = op_named(kernel.op);
  Claims claims(op);
  claims.add(kernel.claims);
  const auto claimed = [&](const OptionKey& key, const reference::BlockFormat& format) {
    const OptionSpec* spec = find_spec(op.options(), key.key);
    return spec != nullptr ? claims.values_of(*spec, format) : Strings{};
  };
  const Strings formats = claimed(kFormat, format_of({}));
  if (formats.empty() || formats == Strings{format_names().front()}) return {{}};
  std::vector<Traits> parts;
  for (const std::string& format : formats) {
    const Traits part{{std::string(kFormat.key), format}};
    const Strings rules = claimed(kScaleRule, format_named(format));
    if (rules.size() <= 1) parts.push_back(part);
    for (const std::string& rule : rules.size() > 1 ? rules : Strings{})
      parts.emplace_back(part)[std::string(kScaleRule.key)] = rule;
  }
  return parts;
}

std::vector<Identity> identities_of_plugin(RunArguments& arguments) {
  RunPlan& plan = arguments.plan;
  plan.load_kernels = [&arguments] { return arguments.load_plugin(arguments.plugin); };
  const std::vector<KernelName> kernels = setup_of(plan).kernels;
  plan.cases = selected_cases(arguments.selection).cases;
  std::erase_if(plan.cases, [](const Case& test) { return !is_quick(test); });
  std::vector<Identity> identities;
  ProgressBar progress(kernels.size());
  for (const KernelName& kernel : kernels) {
    progress.show(&kernel - kernels.data(), kernel.label);
    for (const Traits& part : parts_of(kernel))
      identities.push_back(KernelIdentifier(plan, kernel, part).run());
  }
  progress.clear();
  return identities;
}

bool has_own_dialect(const Traits& match) {
  const auto dialect = match.find(std::string(kDialect.key));
  return dialect != match.end() && !contains(built_in_dialect_names(), dialect->second);
}

// Of two dialects that were found, only the formulas that differ.
std::string contrast(const Traits& match, const Traits& best) {
  if (!has_own_dialect(match) || !has_own_dialect(best)) return claims_text(match);
  const auto lines_of = [](const Traits& own) {
    return split(dialect_file(dialect_of(own.at(std::string(kDialect.key)))), "\n");
  };
  Strings differing = lines_of(match);
  std::erase_if(differing, [known = lines_of(best)](const std::string& line) {
    return contains(known, line) || line.starts_with(' ') || line.ends_with(':');
  });
  return join(differing, "; ");
}

void print_identity(const Identity& identity, bool is_dump) {
  Strings lines;
  const auto shown = [&](Traits match) {
    if (has_own_dialect(match)) match[std::string(kDialect.key)] = "found.yaml";
    return match.empty() ? "its defaults" : claims_text(match);
  };
  if (identity.matches.empty()) {
    lines.push_back(identity.calls == 0 && identity.trouble.empty()
                        ? "it made no call"
                        : "it is right under no dialect, layout or other claim that was tried");
    if (!identity.trouble.empty()) lines.push_back("it failed " + identity.trouble);
    lines.push_back(fmt::format("`fp4check {}` tells what is wrong", is_dump ? "verify" : "run"));
  } else {
    const Traits& best = identity.matches.front();
    lines.push_back(fmt::format(
        "right{} with: {}",
        is_dump ? "" : " in " + counted(static_cast<std::int64_t>(identity.calls), "call"), shown(best)));
    if (has_own_dialect(best)) {
      lines.emplace_back("where found.yaml holds:");
      for (const std::string& line :
           split(dialect_file(dialect_of(best.at(std::string(kDialect.key)))), "\n"))
        lines.push_back("    " + line);
      lines.push_back("or, without a file: " + claims_text(best));
    }
    Strings rivals;
    for (const Traits& other : std::span(identity.matches).subspan(1)) {
      if (std::ranges::includes(best, other)) continue;
      if (other.contains(std::string(kFormula.key)) && !best.contains(std::string(kFormula.key))) {
        lines.push_back("or, held only to validity: " + claims_text(other));
      } else {
        rivals.push_back(contrast(other, best));
      }
    }
    // The others are mostly pairings of the first few.
    for (const std::string& rival : rivals | std::views::take(kMostRivals))
      lines.push_back("the data cannot tell that from: " + rival);
    if (std::ssize(rivals) > kMostRivals)
      lines.push_back(fmt::format("nor from {} more, which --json lists", std::ssize(rivals) - kMostRivals));
    lines.emplace_back(is_dump ? "put that in the dump's metadata"
                               : "add that to the kernel's claims, or give it to `fp4check run --claim`");
  }
  fmt::print("{}  op {}\n", printable(identity.subject), identity.op);
  for (const std::string& line : lines) fmt::print("  {}\n", printable(line));
}

}  // namespace

Exit identify_command(RunArguments arguments, const std::filesystem::path& dump, bool as_json) {
  if (dump.empty() && arguments.plugin.empty()) reject("give a dump, or --plugin; see --help");
  const std::vector<Identity> identities =
      dump.empty() ? identities_of_plugin(arguments)
                   : std::vector{in_context(dump.string(), [&] { return identity_of_dump(dump); })};
  Json kernels = Json::array();
  Json matches = Json::array();
  for (const Identity& identity : identities) {
    if (!as_json) print_identity(identity, !dump.empty());
    kernels.push_back({{"subject", identity.subject},
                       {"op", identity.op},
                       {"calls", identity.calls},
                       {"matches", identity.matches}});
    for (const Traits& match : identity.matches) matches.push_back(match);
  }
  if (as_json) fmt::print("{}\n", one_line({{"matches", matches}, {"subjects", kernels}}));
  const bool are_all_found =
      std::ranges::none_of(identities, [](const Identity& identity) { return identity.matches.empty(); });
  return are_all_found ? Exit::conforming : Exit::nonconforming;
}

}  // namespace fp4check
