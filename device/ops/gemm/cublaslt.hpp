// All that we ask of cuBLASLt. A build without it links cublaslt_missing.cpp.
#pragma once

#include "fp4check/device/gemm.hpp"

namespace fp4check::device {

// Rows are aligned to 16 bytes.
struct CublasLtOperand {
  const void* data;
  std::int64_t row_stride;     // In elements.
  const std::uint8_t* scales;  // E4M3 in 128x4 tiles, padded with zeros. Null for BF16 data.
};

// Scalars on the device, each at an address that any kernel can load from.
struct CublasLtScalars {
  alignas(16) float alpha;
  alignas(16) float beta;
};

struct CublasLtProduct {
  CublasLtOperand a;
  CublasLtOperand b;
  std::int64_t k;
  Matrix d;
  void* detour;  // If D's rows are not aligned: room for a compact copy, so that its bits stay the same.
  const CublasLtScalars* scalars;
  Workspace workspace;
};

Status cublaslt_available();
Status create_cublaslt(CublasLt* handle);
void destroy_cublaslt(CublasLt handle);

// D = alpha * A * B transposed, with every sum in FP32.
Status cublaslt_multiply(CublasLt handle, const CublasLtProduct& product, Stream stream);

}  // namespace fp4check::device
