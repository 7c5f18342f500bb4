// Dequantize, per tensor and grouped.
#include "device/plugin/adapters.hpp"

#include "device/ops/dequantize/dequantize.hpp"

namespace fp4check::device {
namespace {

ConstNvfp4Matrix quantized_input(const Call& call) {
  return call.nvfp4<const std::uint8_t>("", call.pointer<const float>("global"));
}

Status launch_dequantize(const Call& call) {
  return call.function<DequantizeOp>()(quantized_input(call), call.matrix<void>("y"), call.stream());
}

Status launch_grouped_dequantize(const Call& call) {
  return call.function<GroupedDequantizeOp>()(quantized_input(call), call.groups(), call.matrix<void>("y"),
                                              call.workspace(), call.stream());
}

}  // namespace

void add_dequantize_adapters(std::vector<Adapter>& adapters) {
  const std::string shared =
      "dtype=bf16,f16,f32" + any_format() + kAnyScaleMax + tile_claim(IndexingSteps::kPieceTile, 8);
  const char* aligned = "alignment=16 alignment.data=4 alignment.scales=1";
  add_for_both_alignments(shared + " global_scope=tensor,row,none", aligned,
                          {.op = "dequantize", .launch = adapt<launch_dequantize>}, adapters);
  add_for_both_alignments(shared + kAnyOffsets + kAnyScaleOffsets + " global_scope=tensor,shared,none",
                          aligned,
                          {.op = "grouped_dequantize",
                           .launch = adapt<launch_grouped_dequantize>,
                           .workspace_bytes = grouped_workspace},
                          adapters);
}

}  // namespace fp4check::device
