// Bugs in the code that hands a kernel its arguments, or picks its variant.
#include "device/mutants/wrap.hpp"

namespace fp4check::device::mutants {
namespace {

const bool input_stride_ignored =
    wrap<QuantizeOp>("quantize", {"input-stride-ignored", "strides", "the input is taken to be compact"},
                     [](auto quantize, ConstMatrix x, const Nvfp4Matrix& out, Stream stream) {
                       x.row_stride = x.cols;
                       return quantize(x, out, stream);
                     });

const bool scale_stride_ignored = wrap<DequantizeOp>(
    "dequantize", {"scale-stride-ignored", "strides", "linear scales are taken to be compact"},
    [](auto dequantize, ConstNvfp4Matrix in, const Matrix& y, Stream stream) {
      in.scales.row_stride = in.cols / 16;
      return dequantize(in, y, stream);
    });

const bool c_stride_ignored =
    wrap<GemmOp>("gemm", {"c-stride-ignored", "strides", "C is taken to be compact"},
                 [](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
                   problem.c.row_stride = problem.c.cols;
                   return gemm(problem, workspace, stream);
                 });

const bool f16_read_as_bf16 = wrap<AmaxOp>(
    "amax", {"f16-read-as-bf16", "variant", "the variant is picked by the element's size, so FP16 is BF16"},
    [](auto amax, ConstMatrix x, float* result, Stream stream) {
      if (x.type == FloatType::f16) x.type = FloatType::bf16;
      return amax(x, result, stream);
    });

const bool missing_variant_is_silent = wrap<DequantizeOp>(
    "dequantize",
    {"missing-variant-is-silent", "variant", "UE5M3 to FP16 is only an assertion, so a release does nothing"},
    [](auto dequantize, const ConstNvfp4Matrix& in, const Matrix& y, Stream stream) {
      return in.scale_type == ScaleType::ue5m3 && y.type == FloatType::f16 ? Status{}
                                                                           : dequantize(in, y, stream);
    });

const bool address_rounded_down =
    wrap<DequantizeOp>("dequantize",
                       {.id = "address-rounded-down",
                        .fault_class = "variant",
                        .what = "the variant for any alignment drops the low bits of the data's address",
                        .check = "memory",
                        .unaligned = true},
                       [](auto dequantize, ConstNvfp4Matrix in, const Matrix& y, Stream stream) {
                         in.data -= reinterpret_cast<std::uintptr_t>(in.data) % 4;
                         return dequantize(in, y, stream);
                       });

const bool second_global_dropped = wrap<GemmOp>(
    "gemm", {"weight-only-drops-global", "global-scale", "with A in BF16, B's global scale is left out"},
    [](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
      if (std::holds_alternative<ConstMatrix>(problem.a))
        std::get<ConstNvfp4Matrix>(problem.b).amax = nullptr;
      return gemm(problem, workspace, stream);
    });

const bool experts_share_a_global = wrap<GroupedGemmOp>(
    "grouped_gemm", {"experts-share-a-global", "fused-scales", "every group of A takes the first one's amax"},
    [](auto gemm, const Gemm& problem, Groups groups, GroupedAlong along, Workspace workspace,
       Stream stream) {
      groups.shared_amax = true;
      return gemm(problem, groups, along, workspace, stream);
    });

const bool columnwise_takes_rowwise_amax = wrap<RecipeQuantizeOp>(
    "quantize",
    {"columnwise-takes-rowwise-amax", "global-scale",
     "the transformed output is quantized under the rowwise amax", "exact", "orientation=both"},
    [](auto quantize, const ConstMatrix& x, const Groups* groups, const Recipe& recipe, RecipeOutputs out,
       Workspace workspace, Stream stream) {
      if (out.rowwise && out.columnwise) out.columnwise->amax = out.rowwise->amax;
      return quantize(x, groups, recipe, out, workspace, stream);
    });

const bool columnwise_stride_ignored = wrap<RecipeQuantizeOp>(
    "quantize",
    {"columnwise-stride-ignored", "strides", "the columnwise data is taken to be compact", "exact",
     "orientation=columnwise,both"},
    [](auto quantize, const ConstMatrix& x, const Groups* groups, const Recipe& recipe, RecipeOutputs out,
       Workspace workspace, Stream stream) {
      if (out.columnwise) out.columnwise->row_stride = out.columnwise->cols / 2;
      return quantize(x, groups, recipe, out, workspace, stream);
    });

const bool lowered_max_ignored = wrap<DequantizeOp>(
    "dequantize",
    {"scale-max-ignored", "global-scale", "the factor uses the largest scale, though M is lowered"},
    [](auto dequantize, ConstNvfp4Matrix in, const Matrix& y, Stream stream) {
      in.scale_max = 0;
      return dequantize(in, y, stream);
    });

const bool row_amax_ignored = wrap<GemmOp>(
    "gemm", {"first-row-amax-for-all", "fused-scales", "every row of A takes the amax of its first row"},
    [](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
      auto* a = std::get_if<ConstNvfp4Matrix>(&problem.a);
      if (a != nullptr && a->rows > 0) a->amax_per_row = false;
      return gemm(problem, workspace, stream);
    });

}  // namespace
}  // namespace fp4check::device::mutants
