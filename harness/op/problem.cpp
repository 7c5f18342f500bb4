#include "op/problem.hpp"

#include "util/errors.hpp"

namespace fp4check {

Whereabouts Description::locate(const Tensors& /*known*/, const TensorSpec& output,
                                std::int64_t index) const {
  const std::int64_t cols = output.cols * elements_per_item(output.dtype);
  return {output.has_rows() ? fmt::format("row {}, col {}", index / cols, index % cols)
                            : fmt::format("entry {}", index)};
}

Indices group_starts_of(const Problem& problem, const Tensors& inputs) {
  const auto* grouped = problem.as<Grouped>();
  return grouped != nullptr ? grouped->group_starts(inputs) : Indices{};
}

void measure_on_gpu(const Problem& problem, const GpuReciprocals& gpu, Tensors& inputs) {
  if (const auto* dependent = problem.as<DependsOnGpu>()) dependent->measure(gpu, inputs);
}

void require_sizes(const TensorSpecs& specs, const Tensors& inputs) {
  for (const TensorSpec& spec : specs) {
    if (spec.is_input() && std::ssize(inputs.at(spec.name).bytes()) != spec.bytes())
      reject("'{}' cannot be cut in this way", spec.name);
  }
}

}  // namespace fp4check
