#include "checks/workload.hpp"

namespace fp4check {

const Tensors& Workload::inputs(const Options& options, InputSet set) {
  std::string claimed;
  for (const OptionSpec& spec : op().options()) {
    if (spec.reaches_inputs) claimed += options[spec.key] + " ";
  }
  const std::pair key{claimed, set};
  if (!inputs_.contains(key)) {
    Tensors made = make_inputs(test_, options, seed_, set == InputSet::second);
    measure_on_gpu(*op().with(options), gpu_, made);
    inputs_[key] = std::move(made);
  }
  return inputs_[key];
}

const Expectation& Workload::expected(const Options& options, InputSet set) {
  const std::pair key{options.all(), set};
  if (!expected_.contains(key)) expected_[key] = op().with(options)->expect(inputs(options, set));
  return expected_[key];
}

}  // namespace fp4check
