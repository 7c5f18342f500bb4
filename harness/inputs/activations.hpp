// Generators of an activation's inputs. docs/reference/cases.md says what each pattern is for.
#pragma once

#include "op/tensor_spec.hpp"
#include "util/random.hpp"
#include "util/text.hpp"

namespace fp4check {

// The first is the default.
const Strings& activation_patterns();

// The first `gates` columns go through the activation's curve, in blocks of `block`. The rest only multiply.
Tensor make_arguments(const std::string& pattern, const TensorSpec& spec, std::int64_t gates,
                      std::int64_t block, Random random);

// Amaxes that suit the activation's results.
Tensor make_result_amax(const TensorSpec& spec, Random random);

}  // namespace fp4check
