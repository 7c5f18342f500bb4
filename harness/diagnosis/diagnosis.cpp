#include "diagnosis/diagnosis.hpp"

#include <algorithm>

#include "diagnosis/patterns.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

bool reproduces(const Hypothesis& hypothesis, const Evidence& evidence, const CompareRule& rule) try {
  const Expectation predicted = hypothesis.predict().settled_by(evidence.observed);
  Tensors observed;
  Tensors values;
  for (const auto& [name, tensor] : evidence.observed) {
    if (!predicted.outputs.contains(name)) continue;
    observed[name] = tensor;
    values[name] = predicted.outputs.at(name).values;
  }
  // A fault that would change nothing here explains nothing, though its bounds may take in the outputs.
  return compare(predicted, observed, rule).empty() && !compare(evidence.expected, values, {}).empty();
} catch (const Error&) {
  return false;
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence, const CompareRule& rule) {
  const std::vector<Difference> differences = compare(evidence.expected, evidence.observed, rule);
  if (differences.empty()) return {};
  std::int64_t mismatches = 0;
  for (const Difference& difference : differences) mismatches += difference.count;
  const auto* diagnosable = evidence.problem->as<Diagnosable>();
  const Hypotheses hypotheses = diagnosable != nullptr ? diagnosable->hypotheses(evidence) : Hypotheses{};
  Diagnosis diagnosis;
  for (const bool broad : {false, true}) {
    if (!diagnosis.causes.empty()) break;
    for (const Hypothesis& hypothesis : hypotheses) {
      if (hypothesis.broad != broad || contains(diagnosis.causes, hypothesis.id) ||
          contains(diagnosis.causes, hypothesis.unless) || !reproduces(hypothesis, evidence, rule))
        continue;
      diagnosis.causes.push_back(hypothesis.id);
      diagnosis.lines.push_back(
          fmt::format("cause: {} (reproduces all {}): {}", hypothesis.id, mismatches, hypothesis.words));
    }
  }
  if (!diagnosis.causes.empty()) return diagnosis;
  diagnosis.lines.emplace_back("cause: no known fault reproduces this");
  for (const Difference& difference : differences) {
    if (!difference.flaw.empty()) continue;
    const Strings patterns = patterns_of(evidence, difference.tensor, rule);
    if (!patterns.empty()) diagnosis.lines.push_back("  " + difference.tensor + ": " + join(patterns, "; "));
  }
  return diagnosis;
}

}  // namespace fp4check
