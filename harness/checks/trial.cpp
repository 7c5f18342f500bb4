#include "checks/trial.hpp"

namespace fp4check {
namespace {

Outcome failure_of(const Trial& trial, const Expectation& expected, const Launch& launch,
                   const CompareRule& rule) {
  const std::vector<Difference> differences = compare(expected, launch.outputs, rule);
  if (differences.empty()) return std::nullopt;
  const Evidence evidence{trial.workload.op(), trial.instance.options(), launch.inputs, expected,
                          launch.outputs};
  Indices tile;
  for (const TileDimension& dimension : trial.instance.claims().tile()) tile.push_back(dimension.size);
  const auto draw = [&op = evidence.op, options = evidence.options, launch, expected, rule, tile] {
    return difference_maps({op, options, launch.inputs, expected, launch.outputs}, rule, tile);
  };
  return Failure{describe(evidence, differences), launch, true, draw};
}

}  // namespace

const Check& check_named(const std::string& name) {
  static const std::map<std::string, Check> checks{
      {"exact", {check_exact, false, false, {}}},
      {"memory", {check_memory, false, true, {}}},
      {"repeat", {check_repeat, true, false, {"exact"}}},
      {"graph", {check_graph, true, true, {"exact"}}},
      {"isolation", {check_isolation, false, false, {"exact"}}},
      {"sanitized", {check_sanitized, false, false, {}}},
      {"record", {check_record, false, false, {}}},
      {"reach", {check_reach, false, false, {}}},
      {"stream", {check_stream, true, false, {"exact"}}},
      {"speed", {check_speed, false, false, {"exact", "stream"}}}};
  return checks.at(name);
}

TimedInstance make_instance(const Kernel& kernel, const Options& options, Backend& backend,
                            Activity& activity, std::optional<void*> stream) {
  const Activity::Timed timed(activity);
  backend.attach_thread();
  try {
    return {new Instance(kernel, options, stream.value_or(backend.stream()), backend.link),
            [&activity](Instance* instance) {
              const Activity::Timed destruction(activity);
              delete instance;
            }};
  } catch (const std::exception&) {
    backend.settle();
    throw;
  }
}

Outcome Trial::judge(const Launch& launch) const {
  const Expectation& wanted = expected(launch.set);
  const Expectation nearest = wanted.nearest_to ? wanted.nearest_to(launch.outputs) : Expectation{};
  const Expectation& settled = wanted.nearest_to ? nearest : wanted;
  for (const std::string& caveat : settled.caveats) {
    if (!contains(findings.caveats, caveat)) findings.caveats.push_back(caveat);
  }
  Outcome failure = failure_of(*this, settled, launch, rule_under(instance.options(), launch.poison));
  return failure || launch.other_outputs.empty()
             ? failure
             : judge({launch.set, launch.poison, launch.inputs, launch.other_outputs});
}

Outcome Trial::judge_against(const Launch& earlier, const Launch& launch) const {
  if (!instance.claims().deterministic() || !launch.other_outputs.empty()) return judge(launch);
  Outcome outcome = failure_of(*this, same_bits_as(earlier.outputs, expected(launch.set)), launch,
                               {.poison = launch.poison,
                                .any_nan_matches = false,
                                .keeps_untouched = rule_under(instance.options(), {}).keeps_untouched});
  if (outcome && &earlier != &launch)
    outcome->lines.emplace_back("expected here is what the first launch gave");
  return outcome;
}

}  // namespace fp4check
