// Finds a cuBLASMp that is new enough, at run time. It needs none of NVIDIA's headers.
#pragma once

#include <string>
#include <vector>

namespace fp4check::device {

struct FoundCublasMp {
  void* library = nullptr;  // For dlsym(). It is never unloaded.
  std::string reason;       // If there is none: what is wrong with each candidate.
};

// The first of `candidates`, which are names for dlopen(), that is 0.11.0 or newer.
FoundCublasMp find_cublasmp(const std::vector<std::string>& candidates);

}  // namespace fp4check::device
