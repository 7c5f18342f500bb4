// The op quantize, which other ops are built on.
#pragma once

#include "ops/quantize/orientation.hpp"

namespace fp4check::ops {

struct QuantizeOptions : MatrixOptions {
  bool is_calibrated = false;  // The global scale is given, and not computed.
  bool on_thresholds = false;

  void declare(OptionBinder& bind);
  void complete();
  void infer(const StoredTensors& stored);
  [[nodiscard]] TensorSpecs tensors() const;
};

ProblemPointer pose(const QuantizeOptions& options);

// The global scales that an output is quantized under: given, or made from its `values`.
std::vector<float> globals_for(const QuantizeOptions& options, const OrientedGroups& groups,
                               const Tensors& inputs, const Tensor& values);

// What quantize must give, under any recipe and in any dialect.
Expectation expect_quantized(const QuantizeOptions& options, const Tensors& inputs);

Hypotheses quantize_faults(const QuantizeOptions& options, const Evidence& evidence);

class FaultList;
// For a rowwise output alone. It comes last.
void add_division_fault(const QuantizeOptions& options, FaultList& faults);

}  // namespace fp4check::ops
