// Links every function of the device library. With or without a GPU, these calls must be refused.
#include <algorithm>
#include <fp4check/device/gemm.hpp>
#include <fp4check/device/grouped.hpp>
#include <fp4check/device/parallel.hpp>
#include <fp4check/device/quantize.hpp>
#include <fp4check/device/recipe.hpp>
#include <fp4check/device/swiglu.hpp>
#include <fp4check/device/types.hpp>

int main() {
  using namespace fp4check::device;
  const ConstMatrix x{nullptr, FloatType::bf16, 1, 16, 16};
  const Nvfp4Matrix out{nullptr, 1, 16, 8, {nullptr, ScaleLayout::linear, 1}, ScaleType::e4m3};
  const ConstNvfp4Matrix in{nullptr, 1, 15};
  const Gemm problem{.a = x, .b = in, .tactic = GemmTactic::portable};
  const Groups groups{.count = kMostGroups + 1};
  const Stream stream = nullptr;
  Ranks ranks;
  const Status statuses[] = {amax(x, nullptr, stream),
                             quantize(x, out, stream),
                             dequantize(in, Matrix{}, stream),
                             convert_scales(in.scales, out.scales, 1, 1, stream),
                             grouped_amax(x, groups, nullptr, {}, stream),
                             grouped_quantize(x, groups, out, {}, stream),
                             grouped_dequantize(in, groups, Matrix{}, {}, stream),
                             group_offsets(GroupCounts{}, GroupOffsets{}, stream),
                             recipe_amax(x, nullptr, RecipeAmax{}, {}, stream),
                             recipe_quantize(x, nullptr, Recipe{}, RecipeOutputs{out}, {}, stream),
                             swiglu_quantize(Swiglu{x}, nullptr, {}, {}, stream),
                             plan_gemm(problem).status,
                             gemm(problem, {}, stream),
                             plan_grouped_gemm(problem, groups, GroupedAlong::m).status,
                             grouped_gemm(problem, groups, GroupedAlong::k, {}, stream),
                             pack_weights(in, 1, {}, stream),
                             dot(x, x, nullptr, nullptr, stream),
                             nccl_ranks(nullptr, &ranks),
                             reduce_amax(nullptr, 1, Ranks{}, stream),
                             all_gather(in, out, GatheredAlong::rows, Ranks{}, {}, stream),
                             plan_all_gather_gemm(problem, Ranks{}).status,
                             all_gather_gemm(problem, out, Ranks{}, {}, stream),
                             plan_reduced_gemm(problem, Reduced::whole, Ranks{}).status,
                             reduced_gemm(problem, Reduced::scattered, Ranks{}, {}, stream)};
  const bool has_sizes = scale_bytes(ScaleLayout::tiled_128x4, 1, 1) == 512 &&
                         grouped_workspace_bytes(2, 32, 32) > 0 && packed_weights_bytes(32, 32, 1) > 0 &&
                         all_gather_workspace_bytes(32, 32, 2) > 0;
  return has_sizes && std::ranges::none_of(statuses, &Status::ok) ? 0 : 1;
}
