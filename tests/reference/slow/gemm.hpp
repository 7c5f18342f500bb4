// The accumulation rules written out in big integers, for finite inputs. Only decoding is shared with the
// models that it checks.
#pragma once

#include <vector>

#include "fp4check/reference/gemm.hpp"

namespace fp4check::reference::testing {

std::vector<float> row_values(const GemmLeft& matrix, std::int64_t row);

float slow_dot(Accumulation model, FloatType type, const std::vector<float>& a, const std::vector<float>& b,
               float c);

std::vector<float> slow_sums(const GemmLeft& a, const Nvfp4Matrix& b, const SumOrder& order);

}  // namespace fp4check::reference::testing
