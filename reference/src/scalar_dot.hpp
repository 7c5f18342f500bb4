// One dot product of BF16 or F16 values at a time, over their whole range.
#pragma once

#include <span>
#include <stdexcept>

#include "fp4check/reference/accumulation.hpp"

namespace fp4check::reference {

struct StepRule {
  int terms;
  int fraction_bits;    // F: terms are cut to multiples of 2^(E-F).
  int lowest_exponent;  // E is never below this.
};

inline constexpr StepRule kAmpereRule{8, 24, -132};
inline constexpr StepRule kHopperRule{16, 25, -133};

constexpr StepRule step_rule(Accumulation model) {
  switch (model) {
    case Accumulation::ampere: return kAmpereRule;
    case Accumulation::hopper: return kHopperRule;
    case Accumulation::exact:
    case Accumulation::blackwell_fp4: break;
  }
  throw std::invalid_argument("this accumulation model does not add products in steps");
}

// `type` held the values, and sets the exponent of subnormals.
float stepped_dot(StepRule rule, FloatType type, std::span<const float> a, std::span<const float> b, float c);

// The true sum, rounded to odd. A sum of zero is +0.
double exact_dot(std::span<const float> a, std::span<const float> b, float c);

}  // namespace fp4check::reference
