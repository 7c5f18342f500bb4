// Stands in for cublasmp.cpp in a build without a header of 0.11.0 or newer.
#include "device/ops/chains/cublasmp.hpp"

namespace fp4check::device {

Status cublasmp_available(int /*ranks*/,
                          const std::function<Status(const void*, void*, std::size_t)>& /*share*/) {
  return {Status::unsupported, "this build has no cuBLASMp: " FP4CHECK_NO_CUBLASMP_REASON};
}

Status create_cublasmp_gemm(const CublasMpShape& /*shape*/, const Ranks& ranks, Stream /*stream*/,
                            std::unique_ptr<CublasMpGemm>& /*gemm*/) {
  return cublasmp_available(ranks.size, {});
}

}  // namespace fp4check::device
