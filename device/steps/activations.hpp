// The activations. Each is the op NAME_quantize, and is held to a derived bound.
#pragma once

#include <string_view>

#include "device/steps/primitives.hpp"

namespace fp4check::device {

struct ActivationSteps {
  static FP4CHECK_STEP float sigmoid(float gate) { return 1 / (1 + expf(-gate)); }

  // The derivative of gate * sigmoid(gate).
  static FP4CHECK_STEP float silu_slope(float gate, float sigmoid) {
    return sigmoid * (1 + gate * (1 - sigmoid));
  }

  static FP4CHECK_STEP float silu_times(float gate, float sigmoid, float factor) {
    return (gate * sigmoid) * factor;
  }
};

struct SwigluActivation {
  static constexpr std::string_view kName = "swiglu";
  static constexpr int kArguments = 2;  // With 1, `value` means nothing.

  template <class Steps>
  static FP4CHECK_STEP float forward(float gate, float value) {
    return Steps::silu_times(gate, Steps::sigmoid(gate), value);
  }

  // By argument 0 or 1. An activation without a backward pass leaves it out.
  template <class Steps>
  static FP4CHECK_STEP float gradient(int argument, float gate, float value, float dy) {
    const float sigmoid = Steps::sigmoid(gate);
    return argument == 0 ? (dy * value) * Steps::silu_slope(gate, sigmoid)
                         : Steps::silu_times(gate, sigmoid, dy);
  }
};

// To add an activation, list it here.
template <class Visit>
void for_each_activation(const Visit& visit) {
  visit(SwigluActivation{});
}

template <class Activation>
concept HasGradient = requires { Activation::template gradient<ActivationSteps>(0, 0.0F, 0.0F, 0.0F); };

}  // namespace fp4check::device
