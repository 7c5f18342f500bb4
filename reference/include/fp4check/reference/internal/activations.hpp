// Golden activations. Each is the op NAME_quantize. docs/reference/layers.md derives their bounds.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace fp4check::reference {

// The true result, and the FP32 values that a right kernel may give. -0 lies below +0.
struct ActivationRange {
  float nearest;
  float low;
  float high;
};

// The functions give nothing if an argument is not finite, or is so large that a product could overflow.
struct Activation {
  std::string_view name;
  int arguments;  // 1, or 2 for a gate and a value. The tensor x holds that many matrices side by side.
  std::optional<ActivationRange> (*forward)(float gate, float value);
  // By argument 0 or 1. Null for an activation without a backward pass.
  std::optional<ActivationRange> (*gradient)(int argument, float gate, float value, float dy) = nullptr;
};

std::span<const Activation> activations();
// Throws std::invalid_argument if there is none.
const Activation& activation_named(std::string_view name);

}  // namespace fp4check::reference
