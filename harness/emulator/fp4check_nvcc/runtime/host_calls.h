// fp4check-nvcc includes this before every source, to stand between its host code and CUDA.
//
// Each function that it wraps is declared again under another symbol, so callers need no change.
#pragma once
#pragma GCC system_header

#ifdef __cplusplus

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tensor_map_note.h"

#define FP4CHECK_TEXT_OF(name) #name
#define FP4CHECK_SYMBOL_OF(name) FP4CHECK_TEXT_OF(name)
#define FP4CHECK_WRAP(Result, name, ...)                                                \
  extern "C" Result fp4check_real_##name __VA_ARGS__ __asm__(FP4CHECK_SYMBOL_OF(name)); \
  extern "C" Result name __VA_ARGS__ __asm__("fp4check_" #name)
// A weak definition, not an inline one, since the compiler cannot see who calls it.
#define FP4CHECK_WRAPPER extern "C" __attribute__((weak, visibility("hidden")))

FP4CHECK_WRAP(CUresult, cuTensorMapEncodeTiled,
              (CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*, const cuuint64_t*,
               const cuuint32_t*, const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle,
               CUtensorMapL2promotion, CUtensorMapFloatOOBfill));
FP4CHECK_WRAP(cudaError_t, cudaGetDriverEntryPointByVersion,
              (const char*, void**, unsigned, unsigned long long, cudaDriverEntryPointQueryResult*));
FP4CHECK_WRAP(void*, dlsym, (void*, const char*) noexcept);

namespace fp4check_host {

inline CUresult refuse(const char* why) {
  fprintf(stderr, "cuTensorMapEncodeTiled: %s\n", why);
  return CUDA_ERROR_INVALID_VALUE;
}

// Of a type that Hopper has.
inline unsigned element_bytes(CUtensorMapDataType type) {
  return static_cast<unsigned>("\1\2\4\4\10\10\2\4\10\2\4\4\4"[type]);
}

// A program that does not link the driver must still link.
template <class Function>
Function* in_driver(const char* name) {
  return reinterpret_cast<Function*>(fp4check_real_dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

inline void* wrapped(const char* name, void* found);

}  // namespace fp4check_host

// Makes the nearest map that Hopper has, and notes the difference in it.
FP4CHECK_WRAPPER CUresult fp4check_cuTensorMapEncodeTiled(
    CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
    const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  using fp4check_host::refuse;
  if (map == nullptr || rank < 1 || rank > 5) return CUDA_ERROR_INVALID_VALUE;
  if (type > CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B)
    return refuse("not modelled by fp4check-nvcc: the padded types 16U4_ALIGN16B and 16U6_ALIGN16B");
  if (swizzle > CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B)
    return refuse("not modelled by fp4check-nvcc: the swizzles 128B_ATOM_32B_FLIP_8B and 128B_ATOM_64B");
  cuuint64_t own_sizes[5];
  cuuint32_t own_box[5];
  memcpy(own_sizes, sizes, rank * sizeof *sizes);
  memcpy(own_box, box, rank * sizeof *box);
  Fp4checkTensorMapNote note = {Fp4checkTensorMapNote::kMagic, 0, 0, 0};
  if (type == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B) {
    if (sizes[0] % 2 != 0 || box[0] % 2 != 0 || box[0] > 256)
      return refuse("with 4-bit elements, a row's length must be even, and the box's at most 256");
    if (steps[0] != 1 || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
      return refuse("not modelled by fp4check-nvcc: 4-bit elements that are strided or interleaved");
    type = CU_TENSOR_MAP_DATA_TYPE_UINT8;
    own_sizes[0] /= 2;
    own_box[0] /= 2;
    note.features |= Fp4checkTensorMapNote::kFourBits;
  }
  if (swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B) {
    if (fp4check_host::element_bytes(type) * own_box[0] != 128)
      return refuse(
          "not modelled by fp4check-nvcc: the swizzle 128B_ATOM_32B on rows of other than 128 bytes");
    swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
    note.features |= Fp4checkTensorMapNote::kWideAtoms;
  }
  static auto* const encode =
      fp4check_host::in_driver<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (encode == nullptr) return CUDA_ERROR_NOT_INITIALIZED;
  memset(map, 0, sizeof *map);
  const CUresult result = encode(map, type, rank, address, own_sizes, strides, own_box, steps, interleave,
                                 swizzle, promotion, fill);
  if (result != CUDA_SUCCESS) return result;

  note.box_bytes = fp4check_host::element_bytes(type) * own_box[0];
  for (cuuint32_t i = 1; i < rank; ++i) note.box_bytes *= (box[i] + steps[i] - 1) / steps[i];
  char* place = reinterpret_cast<char*>(map) + Fp4checkTensorMapNote::kOffset;
  const Fp4checkTensorMapNote unused = {};
  if (memcmp(place, &unused, sizeof unused) != 0)
    return refuse("not modelled by fp4check-nvcc: a driver that uses the last 16 bytes of a tensor map");
  memcpy(place, &note, sizeof note);
  return CUDA_SUCCESS;
}

FP4CHECK_WRAPPER cudaError_t
fp4check_cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                          unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
  const cudaError_t error =
      fp4check_real_cudaGetDriverEntryPointByVersion(name, function, version, flags, status);
  if (error == cudaSuccess) *function = fp4check_host::wrapped(name, *function);
  return error;
}

#if CUDART_VERSION < 13000
FP4CHECK_WRAP(cudaError_t, cudaGetDriverEntryPoint,
              (const char*, void**, unsigned long long, cudaDriverEntryPointQueryResult*));

FP4CHECK_WRAPPER cudaError_t fp4check_cudaGetDriverEntryPoint(const char* name, void** function,
                                                              unsigned long long flags,
                                                              cudaDriverEntryPointQueryResult* status) {
  return fp4check_cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}
#endif

FP4CHECK_WRAPPER void* fp4check_dlsym(void* library, const char* name) {
  return fp4check_host::wrapped(name, fp4check_real_dlsym(library, name));
}

inline void* fp4check_host::wrapped(const char* name, void* found) {
  if (found == nullptr) return nullptr;
  if (strcmp(name, "cuTensorMapEncodeTiled") == 0)
    return reinterpret_cast<void*>(&fp4check_cuTensorMapEncodeTiled);
  if (strcmp(name, "cudaGetDriverEntryPointByVersion") == 0)
    return reinterpret_cast<void*>(&fp4check_cudaGetDriverEntryPointByVersion);
#if CUDART_VERSION < 13000
  if (strcmp(name, "cudaGetDriverEntryPoint") == 0)
    return reinterpret_cast<void*>(&fp4check_cudaGetDriverEntryPoint);
#endif
  return found;
}

#if defined(FP4CHECK_POSE_AS_BLACKWELL) && !defined(__CUDA_ARCH__)
FP4CHECK_WRAPPER cudaError_t fp4check_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute,
                                                             int device) {
  const cudaError_t error = cudaDeviceGetAttribute(value, attribute, device);
  if (error == cudaSuccess && attribute == cudaDevAttrComputeCapabilityMajor)
    *value = FP4CHECK_EMULATED_SM / 10;
  if (error == cudaSuccess && attribute == cudaDevAttrComputeCapabilityMinor)
    *value = FP4CHECK_EMULATED_SM % 10;
  return error;
}

FP4CHECK_WRAPPER cudaError_t fp4check_cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const cudaError_t error = cudaGetDeviceProperties(properties, device);
  if (error != cudaSuccess) return error;
  properties->major = FP4CHECK_EMULATED_SM / 10;
  properties->minor = FP4CHECK_EMULATED_SM % 10;
  return cudaSuccess;
}

// Device code has these two as well, and so nvcc lets no declaration rename them.
#undef cudaGetDeviceProperties
#define cudaDeviceGetAttribute fp4check_cudaDeviceGetAttribute
#define cudaGetDeviceProperties fp4check_cudaGetDeviceProperties
#endif

#endif
