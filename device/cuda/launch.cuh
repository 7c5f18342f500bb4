// Launches a kernel so that it may start while its predecessor in the stream is finishing.
#pragma once

#include <cuda_runtime.h>

#include "fp4check/device/types.hpp"

namespace fp4check::device {

inline Status status_of(cudaError_t error) {
  return error == cudaSuccess ? Status{} : Status{Status::cuda_error, cudaGetErrorString(error)};
}

// 0 if there is no device, in which case a launch reports why.
inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  if (cudaGetDevice(&device) == cudaSuccess) cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}

struct LaunchShape {
  std::int64_t blocks;
  int threads;
  std::size_t shared_bytes = 0;
  int cluster = 1;  // More needs Hopper.
};

// The kernel must call begin_kernel() before it touches global memory.
template <class... Parameters, class... Arguments>
Status launch(void (*kernel)(Parameters...), const LaunchShape& shape, Stream stream,
              const Arguments&... arguments) {
  if (shape.blocks == 0) return {};
  if (shape.blocks > INT32_MAX) return {Status::invalid_argument, "the matrix has more than 2^31 tiles"};
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {static_cast<unsigned>(shape.cluster), 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(shape.blocks);
  config.blockDim = static_cast<unsigned>(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = stream;
  config.attrs = attributes;
  config.numAttrs = shape.cluster > 1 ? 2 : device_attribute(cudaDevAttrComputeCapabilityMajor) >= 9 ? 1 : 0;
  return status_of(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__device__ __forceinline__ void release_successor() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class Steps>
__device__ __forceinline__ void begin_kernel() {
  Steps::wait_for_producer();
  release_successor();
}

}  // namespace fp4check::device
