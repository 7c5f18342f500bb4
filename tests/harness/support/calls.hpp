// Calls of any op, made in this process.
#pragma once

#include "dumps/dump.hpp"

namespace fp4check::test {

// Nothing if the op lacks one of the options.
inline std::optional<Options> options_of(const Op& op, const Options::Values& settings) {
  Options options(op.options());
  for (const auto& [key, value] : settings) {
    if (find_spec(op.options(), key) == nullptr) return std::nullopt;
    options.set(key, value);
  }
  op.complete(options);
  return options;
}

// With generated inputs, and the golden outputs.
inline Dump right_call(const Op& op, const Options& options) {
  const ProblemPointer problem = op.with(options);
  Dump call{&op, options, problem->generate({Random(1)})};
  for (const auto& [name, output] : problem->expect(call.inputs).outputs) call.outputs[name] = output.values;
  return call;
}

}  // namespace fp4check::test
