// Many small fills or copies in one launch, which costs as much as one of them would.
#pragma once

#include <cuda_runtime_api.h>

#include "backends/backend.hpp"

namespace fp4check {

// Rows in the GPU's memory, and the same rows without gaps in pinned memory, padded to 16 bytes.
struct StagedRows {
  void* rows;
  void* staged;
  std::int64_t pitch;
  std::int64_t width;
  std::int64_t bytes;
};

enum class Toward { gpu, host };

cudaError_t launch_fills(std::span<const Fill> fills, cudaStream_t stream);
cudaError_t launch_staged_copies(std::span<const StagedRows> copies, Toward toward, cudaStream_t stream);

}  // namespace fp4check
