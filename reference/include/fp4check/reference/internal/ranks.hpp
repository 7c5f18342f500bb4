// Golden reduction over any number of ranks. See docs/reference/parallel.md.
#pragma once

#include "fp4check/reference/gemm.hpp"

namespace fp4check::reference {

// What FP32 additions in any order and grouping may make of one value from each rank. There is at least one.
Allowed sum_in_any_order(std::span<const Allowed> terms);

}  // namespace fp4check::reference
