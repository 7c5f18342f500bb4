#include "ops/common/faults.hpp"

#include <algorithm>

namespace fp4check::ops {
namespace {

// Other orders of operations give what several of the named faults give on small inputs.
constexpr std::string_view kBroadFault = "operation-order";

std::string words_for(const std::string& id) {
  static const std::map<std::string, std::string> words{
      {"nibble-order", "element 2i is in the high nibble, not the low one"},
      {"ties-away", "midpoints go away from zero, not to the even code"},
      {"unrounded-scale", "elements are scaled by 6/b, not by the stored, rounded scale"},
      {"scale-layout", "the scales are in another layout than the one declared"},
      {"global-scale-inverted", "the reciprocal of this dialect's global scale is stored or applied"},
      {"subnormal-scale-decode", "scale codes 1 to 7 are decoded as normal numbers, or as zero"},
      {"ue5m3-top-binade", "UE5M3 codes 248 to 254 are decoded as infinity or NaN"},
      {"scale-rounding", "scales are rounded up or down, not to the nearest"},
      {"zero-sign", "-0 becomes +0"},
      {"output-truncated", "results are rounded toward zero, not to the nearest"},
      {"first-group-scale", "every group takes the first group's global scale or alpha"},
      {"missing-amax-as-one", "a missing amax is taken as 1, not as 6 times the largest scale"},
      {"bias-before-scale", "the bias is added before the global scales are applied"},
      {"dropped-k-tail", "the last blocks of K are left out of the sum"},
      {"division-by-reciprocal",
       "it multiplies by a rounded or approximate reciprocal in place of dividing, as Triton, PyTorch on a "
       "GPU and --use_fast_math do"},
      {"operation-order", "the formula's operations come in another order, which rounds differently"}};
  return words.at(id);
}

}  // namespace

void FaultList::add(const std::string& id, std::function<Expectation()> predict, bool broad,
                    std::string unless) {
  hypotheses_.push_back(
      {id, words_for(id), std::move(predict), broad || id == kBroadFault, std::move(unless)});
}

void FaultList::add_misreading(const std::string& id, const Strings& names,
                               std::function<void(Tensor&)> change) {
  if (std::ranges::none_of(names, [&](const std::string& name) { return evidence_.inputs.contains(name); }))
    return;
  add(id, [&evidence = evidence_, names, change = std::move(change)] {
    Tensors inputs = evidence.inputs;
    for (auto& [name, tensor] : inputs) {
      if (contains(names, name)) change(tensor = tensor.clone());
    }
    return evidence.problem->expect(inputs);
  });
}

void FaultList::add_miswriting(const std::string& id, const Strings& names,
                               std::function<void(Tensor&)> change) {
  if (std::ranges::none_of(names, [&](const std::string& name) { return evidence_.observed.contains(name); }))
    return;
  add(id, [&evidence = evidence_, names, change = std::move(change)] {
    Expectation predicted = evidence.expected;
    for (auto& [name, output] : predicted.outputs) {
      if (!contains(names, name)) continue;
      change(output.values = output.values.clone());
      if (!output.bounds) continue;
      change(output.bounds->first = output.bounds->first.clone());
      change(output.bounds->second = output.bounds->second.clone());
    }
    return predicted;
  });
}

void swap_nibbles(Tensor& data) {
  for (std::uint8_t& byte : data.writable_bytes()) byte = static_cast<std::uint8_t>(byte << 4 | byte >> 4);
}

void invert_each(Tensor& values) {
  std::vector<float> inverted = values.floats();
  for (float& value : inverted) value = 1 / value;
  values = Tensor::of_floats(inverted);
}

void repeat_the_first(Tensor& values) {
  for (std::int64_t i = 1; i < values.size(); ++i) values.set_bits(i, values.bits(0));
}

}  // namespace fp4check::ops
