// The slow model of the training recipe and of the other dialects, one element at a time.
#pragma once

#include <vector>

#include "fp4check/reference/dialects.hpp"
#include "fp4check/reference/recipe.hpp"

namespace fp4check::slow {

reference::PhiloxWords philox(const reference::PhiloxWords& counter, std::uint64_t key);

std::uint32_t round_stochastically(float value, reference::Stochastic rule, std::uint32_t word, int position);

// Matrices are row-major, with `cols` elements in a row.
reference::Quantized quantize(const std::vector<float>& x, std::int64_t cols,
                              const reference::QuantizeOptions& options, const reference::Recipe& recipe);

std::vector<float> transposed(const std::vector<float>& x, std::int64_t cols);

// Of each 16 consecutive values, in the butterfly's order of additions, before the rounding to BF16.
std::vector<float> hadamard(const std::vector<float>& x);

// Any dialect but `te`, with linear scales. `rcp` is vLLM's and FlashInfer's reciprocal of a normal number.
reference::Quantized quantize_as(reference::Dialect dialect, const std::vector<float>& x,
                                 reference::FloatType type, float global, float (*rcp)(float));

}  // namespace fp4check::slow
