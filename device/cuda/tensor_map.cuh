// Describes bytes in global memory to Hopper's tensor copies.
#pragma once

#include <cudaTypedefs.h>

#include "device/cuda/launch.cuh"
#include "device/ops/common/arguments.hpp"

namespace fp4check::device::sm90 {

inline bool fits_tensor_map(const void* data, std::int64_t stride) {
  return is_aligned(data, stride, 16) && stride > 0 && stride < std::int64_t{1} << 40;
}

struct TensorAxis {
  std::int64_t length;
  int box;              // How much of it one copy takes.
  std::int64_t stride;  // In bytes.
};

struct TensorMap {
  CUtensorMap encoded;

  // `inner` counts bytes. A box that is 128 wide arrives swizzled. One that is wider than the limit of 256
  // elements goes in words, and starts at 0.
  Status describe(const void* data, TensorAxis inner, TensorAxis middle, TensorAxis outer) {
    // The program links no driver, so that it starts without one.
    static const auto encode = [] {
      void* function = nullptr;
      cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
      return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
    }();
    const int element = inner.box > 256 ? 4 : 1;
    const auto wide = [](std::int64_t value) { return static_cast<cuuint64_t>(value); };
    const auto narrow = [](int value) { return static_cast<cuuint32_t>(value); };
    const cuuint64_t lengths[] = {wide(inner.length / element), wide(middle.length), wide(outer.length)};
    const cuuint64_t strides[] = {wide(middle.stride), wide(outer.stride)};
    const cuuint32_t box[] = {narrow(inner.box / element), narrow(middle.box), narrow(outer.box)};
    const cuuint32_t steps[] = {1, 1, 1};
    const bool is_encoded =
        encode != nullptr &&
        encode(&encoded, element == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT8, 3,
               const_cast<void*>(data), lengths, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
               inner.box == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
               inner.box < 64 ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B : CU_TENSOR_MAP_L2_PROMOTION_NONE,
               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
    return is_encoded ? Status{} : Status{Status::cuda_error, "the driver made no tensor map of an operand"};
  }
};

}  // namespace fp4check::device::sm90
