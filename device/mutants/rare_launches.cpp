// Bugs in launches that need a combination of arguments, written without sight of the cases.
#include "device/mutants/wrap.hpp"

namespace fp4check::device::mutants {
namespace {

const bool equal_strides_copied_flat = wrap<ConvertScalesOp>(
    "convert_scales",
    {"equal-strides-copied-flat", "strides",
     "linear scales of equal strides are copied as one run, with the gaps between rows", "memory"},
    [](auto convert, ConstScales from, Scales to, std::int64_t rows, std::int64_t blocks, Stream stream) {
      const bool linear = from.layout == ScaleLayout::linear && to.layout == ScaleLayout::linear;
      if (linear && from.row_stride == to.row_stride && to.row_stride >= blocks && rows > 1 && blocks > 0) {
        blocks += (rows - 1) * to.row_stride;
        rows = 1;
        from.row_stride = to.row_stride = blocks;
      }
      return convert(from, to, rows, blocks, stream);
    });

const bool bias_takes_format_of_c = wrap<GemmOp>(
    "gemm", {"bias-takes-format-of-c", "variant", "one flag tells BF16 from FP16 for both C and the bias"},
    [](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
      if (problem.beta != nullptr && problem.c.type != FloatType::f32 && problem.bias.type != FloatType::f32)
        problem.bias.type = problem.c.type;
      return gemm(problem, workspace, stream);
    });

}  // namespace
}  // namespace fp4check::device::mutants
