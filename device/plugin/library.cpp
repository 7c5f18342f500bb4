#include "device/plugin/library.hpp"

#ifdef FP4CHECK_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

namespace fp4check::device {

const Library& production_library(fp4check_backend backend) {
  static const Library on_host(FP4CHECK_HOST);
  static const Library on_gpu(FP4CHECK_CUDA);
  return backend == FP4CHECK_HOST ? on_host : on_gpu;
}

int gpu_capability() {
  int major = 0;
  int minor = 0;
#ifdef FP4CHECK_HAVE_CUDA
  int device = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
#endif
  return 10 * major + minor;
}

}  // namespace fp4check::device
