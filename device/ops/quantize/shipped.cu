// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/quantize/amax.hpp"
#include "device/ops/quantize/convert_scales.hpp"
#include "device/ops/quantize/quantize.hpp"
#include "device/ops/quantize/quantize_rows.hpp"

namespace fp4check::device {

Status amax(const ConstMatrix& x, float* result, Stream stream) {
  return run_shipped<AmaxOp>(x, result, stream);
}

Status grouped_amax(const ConstMatrix& x, const Groups& groups, float* result, Workspace workspace,
                    Stream stream) {
  return run_shipped<GroupedAmaxOp>(x, groups, result, workspace, stream);
}

Status quantize(const ConstMatrix& x, const Nvfp4Matrix& out, Stream stream) {
  return run_shipped<QuantizeOp>(x, out, stream);
}

Status grouped_quantize(const ConstMatrix& x, const Groups& groups, const Nvfp4Matrix& out,
                        Workspace workspace, Stream stream) {
  return run_shipped<GroupedQuantizeOp>(x, groups, out, workspace, stream);
}

Status quantize_rows(const ConstMatrix& x, float* row_amax, const Nvfp4Matrix& out, Stream stream) {
  return run_shipped<QuantizeRowsOp>(x, row_amax, out, stream);
}

Status convert_scales(const ConstScales& from, const Scales& to, std::int64_t rows, std::int64_t blocks,
                      Stream stream) {
  return run_shipped<ConvertScalesOp>(from, to, rows, blocks, stream);
}

}  // namespace fp4check::device
