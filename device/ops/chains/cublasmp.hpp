// All that we ask of cuBLASMp. A build without it links cublasmp_missing.cpp.
#pragma once

#include <functional>
#include <memory>

#include "fp4check/device/parallel.hpp"

namespace fp4check::device {

enum class CublasMpPattern { all_gather, reduce_scatter, all_reduce };

// M is the rows that a rank starts with, if they are gathered, or else ends with. N and K are those of its B.
struct CublasMpShape {
  CublasMpPattern pattern;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  FloatType output;
};

// A product of one shape. It has device memory of its own, so its launches must not overlap.
class CublasMpGemm {
 public:
  virtual ~CublasMpGemm() = default;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
  // A and B are this rank's own, in NVFP4 with E4M3 scales. D has floats. All three are compact.
  virtual Status multiply(const Gemm& problem, Workspace workspace, Stream stream) = 0;
};

// Whether all ranks can run it; if one cannot, none may start. share(mine, all, bytes) gathers host memory.
Status cublasmp_available(int ranks, const std::function<Status(const void*, void*, std::size_t)>& share);

// Every rank calls it, once cublasmp_available() agrees. Even a single rank needs an NCCL communicator.
Status create_cublasmp_gemm(const CublasMpShape& shape, const Ranks& ranks, Stream stream,
                            std::unique_ptr<CublasMpGemm>& gemm);

}  // namespace fp4check::device
