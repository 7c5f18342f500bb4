// The rule for stochastic rounding whose random bits are unknown. docs/reference/recipe.md derives it.
#pragma once

#include "op/expectation.hpp"

namespace fp4check::ops {

// Lets each element of `data` be either neighbour of its value in `scaled`, and adds a test of bias.
// `random_bits` is how many the kernel has for an element.
Rule allow_unbiased_neighbours(ExpectedTensor& data, std::vector<float> scaled, int random_bits);

}  // namespace fp4check::ops
