#include "op/tensor_spec.hpp"

#include <algorithm>
#include <stdexcept>

namespace fp4check {

std::int64_t bytes_of(const TensorSpecs& specs) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : specs) bytes += spec.bytes();
  return bytes;
}

const TensorSpec* find_tensor(const TensorSpecs& specs, const std::string& name) {
  const auto found = std::ranges::find(specs, name, &TensorSpec::name);
  return found == specs.end() ? nullptr : &*found;
}

const TensorSpec& spec_named(const TensorSpecs& specs, const std::string& name) {
  const TensorSpec* found = find_tensor(specs, name);
  if (found == nullptr) throw std::logic_error("the op has no tensor " + name);
  return *found;
}

}  // namespace fp4check
