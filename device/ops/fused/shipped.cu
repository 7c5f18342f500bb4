// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/fused/activation_quantize.hpp"
#include "fp4check/device/swiglu.hpp"

namespace fp4check::device {

Status activation_quantize(const Activated& input, const Groups* groups, const RecipeOutputs& out,
                           Workspace workspace, Stream stream) {
  return run_shipped<ActivationQuantizeOp>(input, groups, out, workspace, stream);
}

Status swiglu_quantize(const Swiglu& input, const Groups* groups, const RecipeOutputs& out,
                       Workspace workspace, Stream stream) {
  return activation_quantize({SwigluActivation::kName, input.x, input.dy}, groups, out, workspace, stream);
}

}  // namespace fp4check::device
