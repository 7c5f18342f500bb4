// Reads an output's bounds outside a test's body, where clang-tidy would take long to follow the optional.
#pragma once

#include <stdexcept>

#include "op/expectation.hpp"

namespace fp4check::test {

inline const Tensor& upper_bound_of(const ExpectedTensor& output) {
  if (!output.bounds) throw std::logic_error("the output has no bounds");
  return output.bounds->second;
}

}  // namespace fp4check::test
