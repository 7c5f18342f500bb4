#include "fp4check/reference/internal/activations.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace fp4check::reference {
namespace {

constexpr double kLargestArgument = 0x1p40;
// Below this the sigmoid is subnormal, or its denominator overflows, and it may come out as 0.
constexpr double kLeastOrdinaryGate = -87;

double sigmoid(double gate) { return 1 / (1 + std::exp(-gate)); }

// Of a sigmoid and two products. Past 20, an error in the exponential is lost beside 1.
double relative_error(double gate) { return (6 + 1.2 * std::abs(std::min(gate, 20.0))) * 0x1p-23; }

// `reach` is the size that the error is relative to.
std::optional<ActivationRange> around(double result, double reach, double gate, double first, double second) {
  if (!(std::abs(gate) <= kLargestArgument && std::abs(first) <= kLargestArgument &&
        std::abs(second) <= kLargestArgument)) {
    return std::nullopt;
  }
  const double underflow = 0x1p-148 * (1 + std::abs(gate)) * (1 + std::abs(first)) * (1 + std::abs(second));
  const double error = reach * (gate < kLeastOrdinaryGate ? 1 : relative_error(gate)) + underflow;
  return ActivationRange{static_cast<float>(result), static_cast<float>(result - error),
                         static_cast<float>(result + error)};
}

// gate * sigmoid(gate) * value
std::optional<ActivationRange> swiglu(float gate, float value) {
  const double result = gate * sigmoid(gate) * value;
  std::optional<ActivationRange> range = around(result, std::abs(result), gate, value, 0);
  // A product has the sign of its factors, however it rounds.
  if (range && std::signbit(result)) range->high = range->high < 0 ? range->high : -0.0F;
  if (range && !std::signbit(result)) range->low = range->low > 0 ? range->low : 0.0F;
  return range;
}

std::optional<ActivationRange> swiglu_gradient(int argument, float gate, float value, float dy) {
  if (argument == 1) return swiglu(gate, dy);
  const double scaled = sigmoid(gate) * value * dy;
  // The slope's two terms cancel near a gate of -1.28, so its error is relative to their sizes.
  return around(scaled * (1 + gate * (1 - sigmoid(gate))), 2 * std::abs(scaled) * (1 + std::abs(gate)), gate,
                value, dy);
}

constexpr Activation kActivations[] = {{"swiglu", 2, swiglu, swiglu_gradient}};

}  // namespace

std::span<const Activation> activations() { return kActivations; }

const Activation& activation_named(std::string_view name) {
  const auto* found = std::ranges::find(kActivations, name, &Activation::name);
  if (found == std::end(kActivations))
    throw std::invalid_argument("no activation is named " + std::string(name));
  return *found;
}

}  // namespace fp4check::reference
