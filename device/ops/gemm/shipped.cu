// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/gemm/gemm.hpp"

namespace fp4check::device {

GemmPlan plan_gemm(const Gemm& problem) { return run_shipped<PlanGemmOp>(problem); }

Status gemm(const Gemm& problem, Workspace workspace, Stream stream) {
  return run_shipped<GemmOp>(problem, workspace, stream);
}

GemmPlan plan_grouped_gemm(const Gemm& problem, const Groups& groups, GroupedAlong along) {
  return run_shipped<PlanGroupedGemmOp>(problem, groups, along);
}

Status grouped_gemm(const Gemm& problem, const Groups& groups, GroupedAlong along, Workspace workspace,
                    Stream stream) {
  return run_shipped<GroupedGemmOp>(problem, groups, along, workspace, stream);
}

Status pack_weights(const ConstNvfp4Matrix& b, int groups, Workspace packed, Stream stream) {
  return run_shipped<PackWeightsOp>(b, groups, packed, stream);
}

Status dot(const ConstMatrix& a, const ConstMatrix& b, const float* c, float* d, Stream stream) {
  return run_shipped<DotOp>(a, b, c, d, stream);
}

}  // namespace fp4check::device
