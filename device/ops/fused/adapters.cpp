// Each activation, fused with quantize.
#include "device/plugin/adapters.hpp"

#include "device/ops/fused/activation_quantize.hpp"
#include "device/ops/quantize/recipe_adapters.hpp"

namespace fp4check::device {
namespace {

template <class Activation>
Status launch_activation(const Call& call) {
  Activated input{Activation::kName, call.matrix<const void>("x")};
  if (call.has("dy")) input.dy = call.matrix<const void>("dy");
  const Groups groups = call.groups();
  return call.function<ActivationQuantizeOp>()(input, &groups, recipe_outputs_of(call, true),
                                               call.workspace(), call.stream());
}

}  // namespace

void add_activation_adapters(std::vector<Adapter>& adapters) {
  for_each_activation([&]<class Activation>(Activation) {
    static const std::string op = std::string(Activation::kName) + "_quantize";
    const std::string claims =
        (HasGradient<Activation> ? "direction=forward,backward" : "direction=forward") + any_format() +
        kAnyOffsets + kAnyScaleOffsets +
        " orientation=rowwise,columnwise,both global_scope=tensor,shared,none";
    add_for_both_alignments(claims, "alignment=16",
                            {.op = op.c_str(),
                             .launch = adapt<launch_activation<Activation>>,
                             .workspace_bytes = grouped_workspace},
                            adapters);
  });
}

}  // namespace fp4check::device
