// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/dequantize/dequantize.hpp"

namespace fp4check::device {

Status dequantize(const ConstNvfp4Matrix& in, const Matrix& y, Stream stream) {
  return run_shipped<DequantizeOp>(in, y, stream);
}

Status grouped_dequantize(const ConstNvfp4Matrix& in, const Groups& groups, const Matrix& y,
                          Workspace workspace, Stream stream) {
  return run_shipped<GroupedDequantizeOp>(in, groups, y, workspace, stream);
}

}  // namespace fp4check::device
