// cuBLASMp has no global scales, so they go into its alpha.
#pragma once

#include "device/ops/gemm/cublaslt.hpp"

namespace fp4check::device {

// Combines this rank's alpha and amaxes on the stream. Beta is 0.
Status write_cublasmp_scalars(const Gemm& problem, CublasLtScalars* scalars, Stream stream);

}  // namespace fp4check::device
