#include "checks/changed_inputs.hpp"

#include <algorithm>

namespace fp4check {

std::vector<ChangedInputs> change_one_at_a_time(Workload& workload, const Options& options,
                                                const Claims& claims) {
  Tensors inputs = workload.inputs(options, InputSet::first);
  const Tensors& second = workload.inputs(options, InputSet::second);
  TensorSpecs specs = workload.op().with(options)->tensors();
  for (const TensorSpec& spec : specs) {
    if (spec.presence == Presence::only_in_dumps && spec.is_input()) inputs[spec.name] = spec.tensor();
  }
  // Offsets must stay those that the scales were laid out for.
  bool has_moved = false;
  std::erase_if(specs, [&](const TensorSpec& spec) {
    if (spec.is_output() || spec.presence == Presence::only_in_dumps) return true;
    const bool holds_indices = !is_float(spec.dtype) && spec.content == Content::plain;
    has_moved |=
        holds_indices && !std::ranges::equal(inputs.at(spec.name).bytes(), second.at(spec.name).bytes());
    return holds_indices;
  });
  std::vector<ChangedInputs> steps;
  std::string changed;
  for (const TensorSpec& spec : specs) {
    if (has_moved && spec.form == Form::flat && claims.needs_zero_padding()) continue;
    inputs[spec.name] = second.at(spec.name);
    steps.push_back({spec.name, inputs, &workload.changed(options, changed += spec.name + " ", inputs)});
  }
  return steps;
}

}  // namespace fp4check
