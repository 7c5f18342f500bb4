// Where a sum of products can lie, in any order and by any model. docs/reference/gemm-numerics.md has the
// proof.
#pragma once

#include <vector>

#include "gemm_operand.hpp"

namespace fp4check::reference {

// Beyond this, errors could feed on each other, and the bound would near the size of the sum.
inline constexpr std::int64_t kLongestBoundedK = std::int64_t{1} << 22;

struct SumBound {
  double exact;  // Rounded to odd.
  double error;  // 0 if every order gives `exact`; infinite if a partial sum may overflow.
};

std::vector<SumBound> sum_bounds(const Operand& a, const Operand& b, std::int64_t k);

}  // namespace fp4check::reference
