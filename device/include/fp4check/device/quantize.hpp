// Per-tensor kernels, in TransformerEngine's arithmetic. Rows have a multiple of 16 elements.
#pragma once

#include "fp4check/device/types.hpp"

namespace fp4check::device {

// The largest magnitude. Starts at +0 and skips NaN.
Status amax(const ConstMatrix& x, float* result, Stream stream);

// Reads out.amax, which comes from amax() or from calibration. Tiled padding is written as zero.
Status quantize(const ConstMatrix& x, const Nvfp4Matrix& out, Stream stream);

// Writes each row's amax, and quantizes the row under it, in one pass. out.amax is not read.
Status quantize_rows(const ConstMatrix& x, float* row_amax, const Nvfp4Matrix& out, Stream stream);

Status dequantize(const ConstNvfp4Matrix& in, const Matrix& y, Stream stream);

// Copies the scales of `rows` rows of `blocks` blocks into another layout. Tiled padding is written as zero.
Status convert_scales(const ConstScales& from, const Scales& to, std::int64_t rows, std::int64_t blocks,
                      Stream stream);

// The size of a compact buffer of scales, tiled padding included.
std::int64_t scale_bytes(ScaleLayout layout, std::int64_t rows, std::int64_t blocks);

}  // namespace fp4check::device
