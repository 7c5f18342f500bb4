#include "device/ops/gemm/cublaslt.hpp"

namespace fp4check::device {

Status cublaslt_available() { return {Status::unsupported, "this build has no cuBLASLt"}; }

Status create_cublaslt(CublasLt* /*handle*/) { return cublaslt_available(); }

void destroy_cublaslt(CublasLt /*handle*/) {}

Status cublaslt_multiply(CublasLt /*handle*/, const CublasLtProduct& /*product*/, Stream /*stream*/) {
  return cublaslt_available();
}

}  // namespace fp4check::device
