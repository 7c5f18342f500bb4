// Moves elements to the very values at which a quantizer's decision changes, whatever its formula.
#pragma once

#include <functional>

#include "fp4check/reference/internal/block_format.hpp"
#include "op/tensor.hpp"
#include "util/random.hpp"

namespace fp4check {

// Each element becomes the least magnitude that keeps its code, or the one just below. A block's amax stays.
// `quantize` gives rowwise data, and must be monotonic in each element under a fixed scale.
Tensor on_thresholds(const Tensor& x, const reference::BlockFormat& format,
                     const std::function<Tensor(const Tensor&)>& quantize, const Random& random);

}  // namespace fp4check
