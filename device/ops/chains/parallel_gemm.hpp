// A GEMM after an all-gather, or before a reduction. Each has the workspace to itself in turn.
#pragma once

#include "device/ops/chains/all_gather.hpp"
#include "device/ops/gemm/gemm.hpp"

namespace fp4check::device {

template <class Steps, class Launcher>
GemmPlan make_all_gather_plan(GemmProblem p, const Ranks& ranks) {
  const Status status =
      first_error({check(ranks), require(p.quantized_a() != nullptr, "a gathered A must be NVFP4")});
  if (!status.ok()) return {status};
  const std::size_t to_gather = all_gather_workspace_bytes(p.m(), p.k(), ranks.size);
  std::get<ConstNvfp4Matrix>(p.a).rows *= ranks.size;
  GemmPlan plan = make_gemm_plan<Steps, Launcher>(p);
  plan.workspace_bytes = larger(plan.workspace_bytes, to_gather);
  return plan;
}

template <class Steps, class Launcher>
Status run_all_gather_gemm(GemmProblem p, const Nvfp4Matrix& whole, const Ranks& ranks, Workspace workspace,
                           Stream stream) {
  Status status = make_all_gather_plan<Steps, Launcher>(p, ranks).status;
  if (!status.ok()) return status;
  auto& a = std::get<ConstNvfp4Matrix>(p.a);
  status = run_all_gather<Steps, Launcher>(a, whole, GatheredAlong::rows, ranks, workspace, stream);
  if (!status.ok()) return status;
  a.data = whole.data;
  a.rows = whole.rows;
  a.scales = {whole.scales.data, whole.scales.layout, whole.scales.row_stride, whole.scales.bytes};
  return run_gemm<Steps, Launcher>(p, workspace, stream);
}

// This rank's product, and the sums that it receives.
struct ReductionBuffers {
  SplitSums own;
  SplitSums received;

  [[nodiscard]] GemmProblem product_of(GemmProblem p) const {
    p.d = Matrix{own.data, FloatType::f32, own.rows, p.n(), own.pitch};
    return p;
  }
};

inline ReductionBuffers take_reduction_buffers(WorkspaceParts& parts, const GemmProblem& p, bool scatters) {
  const SplitSums own = take_split_sums(parts, 1, p.m(), p.n());
  return {own, scatters ? take_split_sums(parts, 1, GemmProblem::rows_of(p.d), p.n()) : own};
}

template <class Steps, class Launcher>
GemmPlan make_reduced_plan(const GemmProblem& p, Reduced result, const Ranks& ranks) {
  const int shares = result == Reduced::scattered ? ranks.size : 1;
  const Status status = first_error(
      {check(ranks),
       require(p.float_d() != nullptr, "a sum over ranks has no NVFP4 output; quantize it afterwards"),
       require(p.beta == nullptr && p.bias.data == nullptr,
               "a sum over ranks takes no C and no bias, which every rank would add"),
       require(GemmProblem::rows_of(p.d) * shares == p.m(),
               "D does not have this rank's share of A's rows")});
  if (!status.ok()) return {status};
  WorkspaceParts parts;
  GemmPlan plan = make_gemm_plan<Steps, Launcher>(take_reduction_buffers(parts, p, shares > 1).product_of(p));
  plan.workspace_bytes += parts.used();
  return plan;
}

template <class Steps, class Launcher>
Status run_reduced_gemm(const GemmProblem& p, Reduced result, const Ranks& ranks, Workspace workspace,
                        Stream stream) {
  const GemmPlan plan = make_reduced_plan<Steps, Launcher>(p, result, ranks);
  if (!plan.status.ok()) return plan.status;
  const Matrix& d = *p.float_d();
  Status status =
      first_error({check_storage(d), require(holds(workspace, plan.workspace_bytes),
                                             "the workspace is too small, or not aligned to 256 bytes")});
  if (!status.ok() || d.rows == 0 || d.cols == 0) return status;
  const bool scatters = result == Reduced::scattered && ranks.size > 1;
  WorkspaceParts parts(workspace.data);
  const ReductionBuffers buffers = take_reduction_buffers(parts, p, scatters);
  const Workspace rest{static_cast<std::uint8_t*>(workspace.data) + parts.used(),
                       workspace.bytes - parts.used()};
  status = run_gemm<Steps, Launcher>(buffers.product_of(p), rest, stream);
  if (status.ok() && ranks.size > 1) {
    const auto& [own, received] = buffers;
    const std::size_t count = received.rows * received.pitch;
    status = scatters ? ranks.collectives->reduce_scatter(ranks.communicator, own.data, received.data, count,
                                                          stream)
                      : ranks.collectives->all_reduce(ranks.communicator, own.data, received.data, count,
                                                      Collectives::sum, stream);
  }
  if (!status.ok()) return status;
  return finish_sums<Steps>(buffers.received, {.d = d, .aligned = has_aligned_rows(d)}, Launcher{stream});
}

struct PlanAllGatherGemmOp {
  static constexpr auto kShipped = &plan_all_gather_gemm;

  template <class Steps, class Launcher>
  static GemmPlan run(const Gemm& problem, const Ranks& ranks) {
    return make_all_gather_plan<Steps, Launcher>({problem}, ranks);
  }
};

struct AllGatherGemmOp {
  using Plan = PlanAllGatherGemmOp;
  static constexpr auto kShipped = &all_gather_gemm;

  template <class Steps, class Launcher>
  static Status run(const Gemm& problem, const Nvfp4Matrix& whole, const Ranks& ranks, Workspace workspace,
                    Stream stream) {
    return run_all_gather_gemm<Steps, Launcher>({problem}, whole, ranks, workspace, stream);
  }
};

struct PlanReducedGemmOp {
  static constexpr auto kShipped = &plan_reduced_gemm;

  template <class Steps, class Launcher>
  static GemmPlan run(const Gemm& problem, Reduced result, const Ranks& ranks) {
    return make_reduced_plan<Steps, Launcher>({problem}, result, ranks);
  }
};

struct ReducedGemmOp {
  using Plan = PlanReducedGemmOp;
  static constexpr auto kShipped = &reduced_gemm;

  template <class Steps, class Launcher>
  static Status run(const Gemm& problem, Reduced result, const Ranks& ranks, Workspace workspace,
                    Stream stream) {
    return run_reduced_gemm<Steps, Launcher>({problem}, result, ranks, workspace, stream);
  }
};

}  // namespace fp4check::device
