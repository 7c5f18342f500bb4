// Amax, quantize and scale conversion, per tensor and grouped.
#include "device/plugin/adapters.hpp"

#include "device/ops/quantize/amax.hpp"
#include "device/ops/quantize/convert_scales.hpp"
#include "device/ops/quantize/quantize.hpp"
#include "device/ops/quantize/quantize_rows.hpp"
#include "device/ops/quantize/recipe_adapters.hpp"
#include "device/ops/quantize/recipe_quantize.hpp"

namespace fp4check::device {
namespace {

Status launch_amax(const Call& call) {
  return call.function<AmaxOp>()(call.matrix<const void>("x"), call.pointer<float>("global"), call.stream());
}

Status launch_grouped_amax(const Call& call) {
  return call.function<GroupedAmaxOp>()(call.matrix<const void>("x"), call.groups(),
                                        call.pointer<float>("global"), call.workspace(), call.stream());
}

Nvfp4Matrix quantized_output(const Call& call) {
  return call.nvfp4<std::uint8_t>("", call.pointer<const float>(call.has("global") ? "global" : "global_in"));
}

Status launch_quantize(const Call& call) {
  if (call.option("global_scope") == "row" && call.has("global") && !call.has("data_t") &&
      is_plain(recipe_of(call))) {
    return call.function<QuantizeRowsOp>()(call.matrix<const void>("x"), call.pointer<float>("global"),
                                           quantized_output(call), call.stream());
  }
  if (needs_recipe(call)) return launch_recipe(call, false);
  if (const Status status = call.has("global") ? launch_amax(call) : Status{}; !status.ok()) return status;
  return call.function<QuantizeOp>()(call.matrix<const void>("x"), quantized_output(call), call.stream());
}

Status launch_grouped_quantize(const Call& call) {
  if (needs_recipe(call)) return launch_recipe(call, true);
  if (call.has("global")) {
    const Status status =
        call.function<GroupedAmaxOp>()(call.matrix<const void>("x"), call.groups_without_report(),
                                       call.pointer<float>("global"), call.workspace(), call.stream());
    if (!status.ok()) return status;
  }
  return call.function<GroupedQuantizeOp>()(call.matrix<const void>("x"), call.groups(),
                                            quantized_output(call), call.workspace(), call.stream());
}

Status launch_convert_scales(const Call& call) {
  return call.function<ConvertScalesOp>()(call.scales<const std::uint8_t>("source", "source_layout"),
                                          call.scales<std::uint8_t>("scales"), call.dimension(0),
                                          record_of(call.format()).blocks(call.dimension(1)), call.stream());
}

std::size_t plan_and_spare_status(const fp4check_call* call) { return grouped_workspace(call) + 256; }

}  // namespace

void add_quantize_adapters(std::vector<Adapter>& adapters) {
  const auto add = [&](const std::string& claims, const char* aligned, const fp4check_kernel& entry) {
    add_for_both_alignments(claims, aligned, entry, adapters);
  };
  const std::string floats = "dtype=bf16,f16,f32" + tile_claim(IndexingSteps::kBlockTile, kBlockSize);
  const std::string recipes =
      floats + any_format() + kAnyScaleMax +
      " global_source=computed,calibrated orientation=rowwise,columnwise,both block=1x16,16x16 rht=off,on"
      " four_over_six=off,mae,mse fast_math=off,on stochastic=off,te,cvt_rs random_bits=philox"
      " except=four_over_six:mae+fast_math:on,four_over_six:mse+fast_math:on";
  const char* stores_data =
      "alignment=16 alignment.data=8 alignment.scales=1 alignment.data_t=8 alignment.scales_t=1";

  add(floats, "alignment=16", {.op = "amax", .launch = adapt<launch_amax>});
  add(recipes + " global_scope=tensor,row,none", stores_data,
      {.op = "quantize", .launch = adapt<launch_quantize>});
  add("source_layout=linear,128x4,8x4" + format_claim() +
          (kAnyLayout + tile_claim(IndexingSteps::kQuadTile, 4 * kBlockSize)),
      "alignment=4", {.op = "convert_scales", .launch = adapt<launch_convert_scales>});
  add(floats + kAnyOffsets + " global_scope=tensor,shared", "alignment=16",
      {.op = "grouped_amax", .launch = adapt<launch_grouped_amax>, .workspace_bytes = grouped_workspace});
  add(recipes + kAnyOffsets + kAnyScaleOffsets + " global_scope=tensor,shared,none", stores_data,
      {.op = "grouped_quantize",
       .launch = adapt<launch_grouped_quantize>,
       .workspace_bytes = plan_and_spare_status});
}

}  // namespace fp4check::device
