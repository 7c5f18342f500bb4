// A tensor of a call with several ranks is their shares, of equal size, one after another.
#pragma once

#include "op/tensor_spec.hpp"

namespace fp4check {

TensorSpec share_of(TensorSpec stacked, std::int64_t ranks);
TensorSpec stack_of(TensorSpec share, std::int64_t ranks);

// `share` describes the result.
Tensor share_of(const Tensor& stacked, const TensorSpec& share, std::int64_t rank);

}  // namespace fp4check
