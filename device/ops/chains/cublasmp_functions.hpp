// The functions of cuBLASMp, which is loaded when it is first needed.
#pragma once

#include <cublasmp.h>
#include <dlfcn.h>

#include "device/ops/chains/cublasmp_discovery.hpp"
#include "fp4check/device/types.hpp"

namespace fp4check::device {

class CublasMpFunctions {
  FoundCublasMp found_;

  template <class Function>
  Function* find(const char* name) {
    if (found_.library == nullptr) return nullptr;
    void* function = dlsym(found_.library, name);
    if (function == nullptr) found_ = {.reason = std::string("this cuBLASMp has no ") + name};
    return reinterpret_cast<Function*>(function);
  }

 public:
  explicit CublasMpFunctions(const std::vector<std::string>& candidates)
      : found_(find_cublasmp(candidates)) {}

#define FP4CHECK_FIND(name) find<decltype(name)>(#name)
  decltype(&cublasMpGetStatusString) status_string = FP4CHECK_FIND(cublasMpGetStatusString);
  decltype(&cublasMpCreate) create = FP4CHECK_FIND(cublasMpCreate);
  decltype(&cublasMpSetStream) set_stream = FP4CHECK_FIND(cublasMpSetStream);
  decltype(&cublasMpGridCreate) create_grid = FP4CHECK_FIND(cublasMpGridCreate);
  decltype(&cublasMpMatrixDescriptorCreate) create_matrix = FP4CHECK_FIND(cublasMpMatrixDescriptorCreate);
  decltype(&cublasMpMatrixDescriptorDestroy) destroy_matrix = FP4CHECK_FIND(cublasMpMatrixDescriptorDestroy);
  decltype(&cublasMpMatmulDescriptorCreate) create_matmul = FP4CHECK_FIND(cublasMpMatmulDescriptorCreate);
  decltype(&cublasMpMatmulDescriptorDestroy) destroy_matmul = FP4CHECK_FIND(cublasMpMatmulDescriptorDestroy);
  decltype(&cublasMpMatmulDescriptorSetAttribute) set_attribute =
      FP4CHECK_FIND(cublasMpMatmulDescriptorSetAttribute);
  decltype(&cublasMpMatmul_bufferSize) buffer_size = FP4CHECK_FIND(cublasMpMatmul_bufferSize);
  decltype(&cublasMpMatmul) matmul = FP4CHECK_FIND(cublasMpMatmul);
#undef FP4CHECK_FIND

  [[nodiscard]] Status available() const {
    return found_.library != nullptr ? Status{} : Status{Status::unsupported, found_.reason.c_str()};
  }
};

}  // namespace fp4check::device
