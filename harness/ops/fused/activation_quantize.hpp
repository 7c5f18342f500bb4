// An activation or its gradient, rounded to BF16 and quantized in groups under given amaxes. Each of
// reference::activations() is such an op.
#pragma once

#include "fp4check/reference/internal/activations.hpp"
#include "inputs/activations.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp4check::ops {

// The shape is the result's.
struct ActivationOptions : MatrixOptions {
  const reference::Activation* activation = nullptr;
  bool is_backward = false;
  std::string arguments = activation_patterns().front();

  void declare(OptionBinder& bind);
  void complete();
  void infer(const StoredTensors& stored);
  [[nodiscard]] TensorSpecs tensors() const;

  // The columns of one argument.
  [[nodiscard]] std::int64_t width() const { return is_backward ? cols() / activation->arguments : cols(); }
  [[nodiscard]] QuantizeOptions quantizing() const { return {*this, scope != GlobalScope::none}; }
};

ProblemPointer pose(const ActivationOptions& options);

}  // namespace fp4check::ops
