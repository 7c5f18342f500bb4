// Generators of dot products that tell accumulation models apart.
#pragma once

#include "op/tensor_spec.hpp"
#include "util/random.hpp"
#include "util/text.hpp"

namespace fp4check {

// The first is the default.
const Strings& dot_patterns();

// The tensors a, b and c, for `operand` as the spec of a and of b.
Tensors make_dots(const std::string& pattern, const TensorSpec& operand, const Random& random);

}  // namespace fp4check
