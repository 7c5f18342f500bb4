#include "conformance/must_pass.hpp"

#include "checks/workload.hpp"
#include "op/shared_options.hpp"
#include "util/digest.hpp"
#include "util/yaml_file.hpp"

namespace fp4check {
namespace {

std::int64_t whole_number(const std::string& text) {
  const auto value = parse_count(normalized(text));
  if (!value) reject("'{}' is not a whole number", text);
  return *value;
}

CaseDigests parse_digests(const std::string& text) {
  const Strings words = split(normalized(text), " ");
  if (words.size() != 3) reject("'{}' is not three digests", text);
  return {words[0], words[1], words[2]};
}

// Options at their default are left out, so that a new option changes no digest.
std::string definition_digest(const Case& test, const Options& defaults) {
  Digest digest;
  for (const auto& [key, value] : test.options.all()) {
    if (!defaults.holds(key, value) || contains(test.stated, key))
      digest.add(fmt::format("{}={}", key, value));
  }
  // The digests are older than `isolation`.
  Strings checks = test.checks;
  if (!test.names_checks) std::erase(checks, "isolation");
  digest.add(test.tile_shape + (test.draw ? test.draw->size : "") + " " + join(checks, ","));
  if (!test.literal_blocks) return digest.text();
  for (const std::vector<float>& block : *test.literal_blocks) digest.add(std::as_bytes(std::span(block)));
  return digest.text();
}

void add_expectation(const Expectation& expected, Digest& digest) {
  for (const auto& [name, output] : expected.outputs) {
    digest.add(name);
    digest.add(std::as_bytes(output.values.bytes()));
    digest.add(std::as_bytes(std::span(output.roles)));
    if (!output.bounds) continue;
    digest.add(std::as_bytes(output.bounds->first.bytes()));
    digest.add(std::as_bytes(output.bounds->second.bytes()));
  }
}

// The values of traits that the digests cover. With one more, every smoke case would get another digest,
// which would hide a real change.
const std::map<std::string, Strings> kDigestedValues{
    {"dialect", {"torchao", "modelopt", "compressed-tensors", "vllm", "flashinfer"}},
    {"padding", {"unspecified"}},
    {"accumulate", {"exact", "ampere", "hopper", "blackwell-fp4"}},
    {"decoded", {"f16"}},
    {"epilogue", {"fused"}},
    {"rht_sum", {"hopper"}},
    {"random_bits", {"philox"}}};
const Strings kOpsDigestedByDialect{"quantize", "dequantize", "grouped_quantize", "grouped_dequantize"};

// The case as it is and, in the smoke tier, under those dialects, accumulation models and other traits.
std::vector<Options> variants_of(const Case& test) {
  std::vector<Options> variants{test.options};
  for (const OptionSpec& spec : test.op->options()) {
    const bool varies = test.tier == Tier::smoke && kDigestedValues.contains(spec.key) &&
                        spec.applies_to(format_of(test.options)) &&
                        (spec.key != kDialect.key || contains(kOpsDigestedByDialect, test.op->name()));
    for (std::size_t i = 1; varies && i < spec.values.size(); ++i) {
      if (contains(kDigestedValues.at(spec.key), spec.values[i]))
        variants.emplace_back(test.options).set(spec.key, spec.values[i]);
    }
  }
  return variants;
}

MustPassList list_in(const YamlFile& file) {
  const YamlFile::Fields fields = file.fields(file.root(), "must-pass list", {"version", "seed", "cases"});
  MustPassList list{file.parse(fields.at("version"), "version", whole_number),
                    static_cast<std::uint64_t>(file.parse(fields.at("seed"), "seed", whole_number))};
  for (const auto& [id, digests] : file.pairs(fields.at("cases"), "'cases'"))
    list.cases[id.Scalar()] = file.parse(digests, "a case's digests", parse_digests);
  return list;
}

}  // namespace

MustPassList read_must_pass(const std::filesystem::path& path) { return list_in(YamlFile(path)); }

MustPassList read_own_must_pass(const std::filesystem::path& path) {
  return list_in(YamlFile(path, YamlFile::Author::program));
}

std::string as_yaml(const MustPassList& list) {
  std::string text = fmt::format(
      "# Written by `fp4check must-pass --write`. Each case has digests of its definition, of its inputs and "
      "of its\n"
      "# golden outputs.\nversion: {}\nseed: {}\ncases:\n",
      list.version, list.seed);
  for (const auto& [id, digests] : list.cases)
    text += fmt::format("  {}: {} {} {}\n", id, digests.definition, digests.inputs, digests.outputs);
  return text;
}

CaseDigests digests_of(const Case& test, std::uint64_t seed) {
  const std::string definition = definition_digest(test, Options(test.op->options()));
  if (test.draw) return {definition, "drawn", "drawn"};
  Workload workload(test, seed);
  Digest inputs;
  for (const InputSet set : {InputSet::first, InputSet::second}) {
    for (const auto& [name, tensor] : workload.inputs(test.options, set)) {
      inputs.add(name);
      inputs.add(std::as_bytes(tensor.bytes()));
    }
  }
  Digest outputs;
  for (Options& options : variants_of(test)) {
    try {
      test.op->complete(options);
      add_expectation(workload.expected(options, InputSet::first), outputs);
    } catch (const Error&) {
      outputs.add("no verdict");
    }
  }
  return {definition, inputs.text(), outputs.text()};
}

void mark_must_pass(const MustPassList& list, std::vector<Case>& cases) {
  std::map<const Op*, Options> defaults_of;
  for (Case& test : cases) {
    const Options& defaults = defaults_of.try_emplace(test.op, test.op->options()).first->second;
    const auto listed = list.cases.find(test.id);
    test.must_pass =
        listed != list.cases.end() && listed->second.definition == definition_digest(test, defaults);
  }
}

Requirements requirements_of(const MustPassList& list, const std::vector<Case>& cases) {
  Digest digest;
  digest.add(as_yaml(list));
  Requirements required{list.version, digest.text(), list.seed};
  std::map<std::string, std::int64_t> missing;
  for (const auto& [id, digests] : list.cases) ++missing[id.substr(0, id.find('.'))];
  for (const Case& test : cases) {
    Requirement& of_op = required.ops[test.op->name()];
    if (of_op.defaults.empty()) of_op.defaults = features_of(*test.op, Options(test.op->options()));
    if (!test.must_pass) continue;
    ++of_op.cases;
    --missing[test.op->name()];
    for (const auto& [key, value] : features_of(*test.op, test.options)) {
      if (!value.empty()) ++of_op.features[fmt::format("{}={}", key, value)];
    }
  }
  for (auto& [op, of_op] : required.ops) {
    of_op.cases += missing[op];
    for (auto& [feature, count] : of_op.features) count += missing[op];
  }
  return required;
}

}  // namespace fp4check
