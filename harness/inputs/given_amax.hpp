// How an amax that a kernel is handed relates to the true one.
#pragma once

#include "fp4check/reference/internal/block_format.hpp"
#include "op/option_binder.hpp"
#include "util/random.hpp"

namespace fp4check {

enum class GivenAmax { exact, low, high, few_bits, double_rounding, zero, tiny, huge, infinite };

void declare_given_amax(OptionBinder& bind, GivenAmax& kind);

float make_given_amax(GivenAmax kind, float true_amax, DType dtype, const reference::BlockFormat& format,
                      Random random);

}  // namespace fp4check
