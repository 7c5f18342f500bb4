// What is expected of all ranks together, from what is expected of each.
#pragma once

#include "op/problem.hpp"

namespace fp4check::ops {

// Each rank's output `name`, one after another, as `spec`.
ExpectedTensor stacked(const std::vector<Expectation>& of_rank, const std::string& name,
                       const TensorSpec& spec);

// Adds that the shares of a stacked output, whatever bounds allow each, must be the same on all ranks.
void require_equal_copies(ExpectedTensor& all, std::int64_t ranks);

// The sum of each rank's FP32 output of this name, in any order, rounded to the type of `spec`. Throws
// NoVerdict.
ExpectedTensor summed(const std::vector<Expectation>& of_rank, const TensorSpec& spec);

Rule weakest_rule(const std::vector<Expectation>& of_rank);

}  // namespace fp4check::ops
