#include "device/cuda/launcher.cuh"
#include "device/ops/chains/cublasmp_scalars.hpp"
#include "device/ops/gemm/gemm_cublaslt.hpp"
#include "device/steps/production.hpp"

namespace fp4check::device {

Status write_cublasmp_scalars(const Gemm& problem, CublasLtScalars* scalars, Stream stream) {
  const WriteScalars<ProductionSteps> write{make_epilogue({problem}, std::get<Matrix>(problem.d)), true,
                                            scalars};
  return CudaLauncher<ProductionSteps>{stream}.for_each_thread(1, write);
}

}  // namespace fp4check::device
