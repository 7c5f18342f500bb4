// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/chains/all_gather.hpp"
#include "device/ops/chains/parallel_gemm.hpp"

namespace fp4check::device {

Status all_gather(const ConstNvfp4Matrix& local, const Nvfp4Matrix& whole, GatheredAlong along,
                  const Ranks& ranks, Workspace workspace, Stream stream) {
  return run_shipped<AllGatherOp>(local, whole, along, ranks, workspace, stream);
}

GemmPlan plan_all_gather_gemm(const Gemm& problem, const Ranks& ranks) {
  return run_shipped<PlanAllGatherGemmOp>(problem, ranks);
}

Status all_gather_gemm(const Gemm& problem, const Nvfp4Matrix& whole, const Ranks& ranks, Workspace workspace,
                       Stream stream) {
  return run_shipped<AllGatherGemmOp>(problem, whole, ranks, workspace, stream);
}

GemmPlan plan_reduced_gemm(const Gemm& problem, Reduced result, const Ranks& ranks) {
  return run_shipped<PlanReducedGemmOp>(problem, result, ranks);
}

Status reduced_gemm(const Gemm& problem, Reduced result, const Ranks& ranks, Workspace workspace,
                    Stream stream) {
  return run_shipped<ReducedGemmOp>(problem, result, ranks, workspace, stream);
}

}  // namespace fp4check::device
