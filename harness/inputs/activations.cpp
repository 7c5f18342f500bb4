#include "inputs/activations.hpp"

#include "inputs/values.hpp"

namespace fp4check {
namespace {

double gate_of(const std::string& pattern, std::int64_t block, Random& random) {
  // Each block keeps to one stretch of the curve, so that its scale does not hide the rest.
  if (pattern == "tails") return static_cast<double>(block % 13 * 2 - 12) + random.normal() / 4;
  if (pattern == "extremes" && random.one_in(2))
    return random.sign() * (random.one_in(4) ? 0 : power_of_two(random.between(-133, 12)));
  return 2 * random.normal();
}

}  // namespace

const Strings& activation_patterns() {
  static const Strings names{"normal", "tails", "extremes"};
  return names;
}

Tensor make_arguments(const std::string& pattern, const TensorSpec& spec, std::int64_t gates,
                      std::int64_t block, Random random) {
  Tensor tensor = spec.tensor();
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const double value = i % spec.cols < gates ? gate_of(pattern, i / block, random) : random.normal();
    tensor.set_bits(i, reference::encode_float(float_type(spec.dtype), static_cast<float>(value)));
  }
  return tensor;
}

Tensor make_result_amax(const TensorSpec& spec, Random random) {
  std::vector<float> amax(spec.cols);
  for (float& value : amax) value = static_cast<float>(4 + 12 * random.fraction());
  return Tensor::of_floats(amax);
}

}  // namespace fp4check
