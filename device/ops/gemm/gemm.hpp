// Chooses a GEMM's tactic and runs it.
//
// For GEMMs, a Launcher also has:
//   kHasCublasLt                     whether the cuBLASLt tactics exist on this backend;
//   generation()                     the major compute capability, or 0 without a GPU;
//   reads_in_place(operand)          whether `hopper` can take this A or B without packing it;
//   multiply<Steps>(tactic, product, b) runs the jobs of a PackedProduct, on such a B if it is not null.
#pragma once

#include "device/ops/gemm/gemm_cublaslt.hpp"
#include "device/ops/gemm/gemm_packed.hpp"
#include "device/ops/gemm/gemm_row_scales.hpp"
#include "device/ops/gemm/gemm_wide.hpp"
#include "device/ops/quantize/quantize.hpp"

namespace fp4check::device {

inline Status supported_if(bool condition, const char* reason) {
  return condition ? Status{} : Status{Status::unsupported, reason};
}

inline bool uses_cublaslt(GemmTactic tactic) {
  return tactic == GemmTactic::cublaslt_bf16 || tactic == GemmTactic::cublaslt_fp4;
}

template <class Launcher>
Status cublaslt_support(const GemmProblem& p) {
  if constexpr (Launcher::kHasCublasLt) {
    return first_error({cublaslt_available(),
                        supported_if(p.axis == GroupAxis::none, "the cuBLASLt tactics take no groups"),
                        supported_if(p.plain_b() != nullptr, "the cuBLASLt tactics take no packed weights"),
                        require(p.cublaslt != nullptr, "the cuBLASLt tactics need a cuBLASLt handle")});
  } else {
    return supported_if(false, "this backend has no cuBLASLt");
  }
}

template <class Launcher>
Status tactic_support(const GemmProblem& p, GemmTactic tactic) {
  const ConstNvfp4Matrix* a = p.quantized_a();
  if (!p.b_format().has_global_scale)
    return supported_if(tactic == GemmTactic::portable, "only the portable tactic takes MX operands");
  switch (tactic) {
    case GemmTactic::hopper:
      return supported_if(Launcher::generation() == 9, "wgmma needs compute capability 9.0");
    case GemmTactic::portable: return {};
    case GemmTactic::cublaslt_bf16: return cublaslt_support<Launcher>(p);
    case GemmTactic::cublaslt_fp4:
      return first_error({supported_if(a != nullptr, "cuBLASLt's FP4 path needs an NVFP4 A"),
                          supported_if(a != nullptr && a->scale_type == ScaleType::e4m3 &&
                                           p.b_scale_type() == ScaleType::e4m3,
                                       "cuBLASLt's FP4 path has no UE5M3 scales"),
                          supported_if(Launcher::generation() >= 10,
                                       "cuBLASLt's FP4 path needs compute capability 10.0 or higher"),
                          cublaslt_support<Launcher>(p)});
    default: return require(false, "the tactic is unknown");
  }
}

template <class Launcher>
GemmTactic own_tactic(const GemmProblem& p) {
  return tactic_support<Launcher>(p, GemmTactic::hopper).ok() ? GemmTactic::hopper : GemmTactic::portable;
}

template <class Launcher>
GemmTactic choose_tactic(const GemmProblem& p) {
  // With few rows, writing B out as BF16 takes longer than cuBLASLt saves.
  constexpr std::int64_t kMostRowsForHopper = 2048;
  constexpr std::int64_t kMostRowsForPortable = 64;
  const auto runs = [&](GemmTactic tactic) { return tactic_support<Launcher>(p, tactic).ok(); };
  if (runs(GemmTactic::cublaslt_fp4)) return GemmTactic::cublaslt_fp4;
  const bool hopper = runs(GemmTactic::hopper);
  if (p.m() > (hopper ? kMostRowsForHopper : kMostRowsForPortable) && runs(GemmTactic::cublaslt_bf16)) {
    return GemmTactic::cublaslt_bf16;
  }
  return own_tactic<Launcher>(p);
}

// Where the epilogue writes: D, or the FP32 values that D is then quantized from.
inline Matrix take_float_output(WorkspaceParts& parts, const GemmProblem& p) {
  if (p.float_d() != nullptr) return *p.float_d();
  return {parts.take<float>(p.m() * p.n()), FloatType::f32, p.m(), p.n(), p.n()};
}

template <class Steps, class Launcher>
GemmPlan make_gemm_plan(const GemmProblem& p) {
  GemmPlan plan{check_shapes(p)};
  if (!plan.status.ok()) return plan;
  plan.tactic = p.tactic == GemmTactic::automatic ? choose_tactic<Launcher>(p) : p.tactic;
  plan.status = tactic_support<Launcher>(p, plan.tactic);
  if (!plan.status.ok()) return plan;
  WorkspaceParts parts;
  take_float_output(parts, p);
  take_unscaled_sums(parts, p);
  if (!p.b_format().has_global_scale) {
    take_wide_buffers(parts, p);
  } else {
    WorkspaceParts of_cublaslt = parts;
    if (uses_cublaslt(plan.tactic)) take_cublaslt_buffers(of_cublaslt, p, plan.tactic);
    if (!uses_cublaslt(plan.tactic) || p.tactic == GemmTactic::automatic) {
      const GemmTiling tiling = make_tiling<Steps>(p);
      take_packed_buffers(parts, p, tiling);
      plan.status = require(tiling.most_jobs() <= INT32_MAX, "the product has more than 2^31 tiles");
      if (!uses_cublaslt(plan.tactic) && tiling.splits > 1)
        plan.split_length = std::int64_t{tiling.split_slices} * kSliceLength;
    }
    if (of_cublaslt.used() > parts.used()) parts = of_cublaslt;
  }
  plan.workspace_bytes = parts.used();
  return plan;
}

template <class Steps>
struct RequantizeSteps : Steps {
  template <class Format>
  static constexpr bool kBuilds = Format::kHasGlobalScale && Steps::template kBuilds<Format>;
  static constexpr bool builds(FloatType type, bool aligned) {
    return type == FloatType::f32 && Steps::builds(type, aligned);
  }
};

template <class Steps, class Launcher>
Status run_gemm(const GemmProblem& p, Workspace workspace, Stream stream) {
  const GemmPlan plan = make_gemm_plan<Steps, Launcher>(p);
  if (!plan.status.ok()) return plan.status;
  Status status = first_error({check_operands(p), check_epilogue(p),
                               require(holds(workspace, plan.workspace_bytes),
                                       "the workspace is too small, or not aligned to 256 bytes")});
  if (!status.ok()) return status;
  const Launcher launcher{stream};
  WorkspaceParts parts(workspace.data);
  const Matrix d = take_float_output(parts, p);
  const SplitSums sums = take_unscaled_sums(parts, p);
  const GemmProblem product = p.has_row_amax() ? without_epilogue(p) : p;
  const Matrix target = p.has_row_amax() ? Matrix{sums.data, FloatType::f32, p.m(), p.n(), sums.pitch} : d;
  const auto multiply_by = [&](GemmTactic own) {
    return run_format<Steps>(ScaleFormat{}, [&](const auto& /*format*/) {
      return multiply_packed<Steps>(product, own, target, parts, launcher);
    });
  };
  if (!p.b_format().has_global_scale) {
    status = run_format<Steps>(PowerFormat<8>{}, [&](const auto& /*format*/) {
      return multiply_wide<Steps>(p, d, parts, launcher);
    });
  } else if (!uses_cublaslt(plan.tactic)) {
    status = multiply_by(plan.tactic);
  } else if constexpr (Launcher::kHasCublasLt) {
    WorkspaceParts of_cublaslt = parts;
    status = multiply_with_cublaslt<Steps>(product, plan.tactic, target, of_cublaslt, launcher);
    // Only a launch shows whether cuBLASLt has a kernel.
    if (status.code == Status::unsupported && p.tactic == GemmTactic::automatic)
      status = multiply_by(own_tactic<Launcher>(p));
  }
  if (status.ok() && p.has_row_amax()) {
    const ScaleRowsTile<Steps> scale_rows{sums, make_epilogue(p, d)};
    status = launcher.for_each_thread(scale_rows.tiles(), scale_rows);
  }
  if (!status.ok() || p.quantized_d() == nullptr) return status;
  return run_quantize<RequantizeSteps<Steps>, Launcher>({d.data, d.type, d.rows, d.cols, d.row_stride},
                                                        *p.quantized_d(), {}, stream);
}

struct PlanGemmOp {
  static constexpr auto kShipped = &plan_gemm;

  template <class Steps, class Launcher>
  static GemmPlan run(const Gemm& problem) {
    return make_gemm_plan<Steps, Launcher>({problem});
  }
};

struct GemmOp {
  using Plan = PlanGemmOp;
  static constexpr auto kShipped = &gemm;

  template <class Steps, class Launcher>
  static Status run(const Gemm& problem, Workspace workspace, Stream stream) {
    return run_gemm<Steps, Launcher>({problem}, workspace, stream);
  }
};

struct PlanGroupedGemmOp {
  static constexpr auto kShipped = &plan_grouped_gemm;

  template <class Steps, class Launcher>
  static GemmPlan run(const Gemm& problem, const Groups& groups, GroupedAlong along) {
    return make_gemm_plan<Steps, Launcher>(grouped_problem(problem, groups, along));
  }
};

struct GroupedGemmOp {
  using Plan = PlanGroupedGemmOp;
  static constexpr auto kShipped = &grouped_gemm;

  template <class Steps, class Launcher>
  static Status run(const Gemm& problem, const Groups& groups, GroupedAlong along, Workspace workspace,
                    Stream stream) {
    return run_gemm<Steps, Launcher>(grouped_problem(problem, groups, along), workspace, stream);
  }
};

struct PackWeightsOp {
  static constexpr auto kShipped = &pack_weights;

  template <class Steps, class Launcher>
  static Status run(const ConstNvfp4Matrix& b, int groups, Workspace packed, Stream stream) {
    return run_pack_weights<Steps, Launcher>(b, groups, packed, stream);
  }
};

struct DotOp {
  static constexpr auto kShipped = &dot;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& a, const ConstMatrix& b, const float* c, float* d, Stream stream) {
    return Launcher{stream}.dot(a, b, c, d);
  }
};

}  // namespace fp4check::device
