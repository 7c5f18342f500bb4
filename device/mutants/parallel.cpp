// Bugs in how ranks work together, and in how a layer joins its kernels.
#include <map>

#include "device/mutants/wrap.hpp"

namespace fp4check::device::mutants {
namespace {

Bug on_two_ranks(Bug bug) {
  bug.ranks = 2;
  return bug;
}

const bool amax_not_reduced = wrap<ReduceAmaxOp>(
    "all_gather_gemm",
    on_two_ranks({"amax-not-reduced", "global-scale", "each rank quantizes its rows under its own amax"}),
    [](auto /*reduce*/, float* /*amax*/, int /*count*/, const Ranks& /*ranks*/, Stream /*stream*/) {
      return Status{};
    });

const bool alpha_of_rank_0 = wrap<ReducedGemmOp>(
    "gemm_reduce_scatter",
    on_two_ranks({"alpha-of-rank-0", "fused-scales", "every rank's product takes rank 0's alpha"}),
    [](auto gemm, Gemm problem, Reduced result, const Ranks& ranks, Workspace workspace, Stream stream) {
      if (problem.alpha == nullptr || ranks.size == 1) return gemm(problem, result, ranks, workspace, stream);
      // D is written last, so until then it can hold the alphas.
      auto* alphas = static_cast<float*>(std::get<Matrix>(problem.d).data);
      const Status status =
          ranks.collectives->all_gather(ranks.communicator, problem.alpha, alphas, sizeof(float), stream);
      problem.alpha = alphas;
      return status.ok() ? gemm(problem, result, ranks, workspace, stream) : status;
    });

const bool sum_is_a_maximum = wrap<ReducedGemmOp>(
    "gemm_all_reduce",
    on_two_ranks({"reduced-by-maximum", "variant", "the products are reduced as the amaxes are"}),
    [](auto gemm, const Gemm& problem, Reduced result, Ranks ranks, Workspace workspace, Stream stream) {
      static const Collectives* const real = ranks.collectives;
      Collectives changed = *real;
      changed.all_reduce = [](void* communicator, const float* from, float* to, std::size_t count,
                              Collectives::Reduction /*reduction*/, Stream on) {
        return real->all_reduce(communicator, from, to, count, Collectives::maximum, on);
      };
      ranks.collectives = &changed;
      return gemm(problem, result, ranks, workspace, stream);
    });

// In a layer's outputs, a matrix's columnwise amax does not follow from its rowwise one, so it is noted here.
const float* rowwise_amax_of(const float* columnwise, const RecipeOutputs* noted = nullptr) {
  static std::map<const float*, const float*> rowwise_of;
  if (noted != nullptr && noted->rowwise && noted->columnwise) {
    rowwise_of.erase(noted->rowwise->amax);
    rowwise_of[noted->columnwise->amax] = noted->rowwise->amax;
  }
  return rowwise_of.contains(columnwise) ? rowwise_of[columnwise] : columnwise;
}

const bool rowwise_amax_with_columnwise_data =
    wrap<RecipeQuantizeOp>("linear",
                           {"rowwise-amax-with-columnwise-data", "global-scale",
                            "wgrad scales columnwise data by the rowwise amax"},
                           [](auto quantize, const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
                              const RecipeOutputs& out, Workspace workspace, Stream stream) {
                             rowwise_amax_of(nullptr, &out);
                             return quantize(x, groups, recipe, out, workspace, stream);
                           }) &&
    wrap_too<GemmOp>([](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
      auto& a = std::get<ConstNvfp4Matrix>(problem.a);
      a.amax = rowwise_amax_of(a.amax);
      return gemm(problem, workspace, stream);
    });

const bool gradient_quantized_twice = wrap<RecipeQuantizeOp>(
    "linear",
    on_two_ranks({"gradient-quantized-twice", "stale-state",
                  "dgrad and wgrad each quantize dy, with new random bits"}),
    [](auto quantize, const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
       const RecipeOutputs& out, Workspace workspace, Stream stream) {
      Recipe for_dgrad = recipe;
      for_dgrad.hadamard = false;
      const Status status = quantize(x, groups, for_dgrad, {.rowwise = out.rowwise}, workspace, stream);
      return status.ok() ? quantize(x, groups, recipe, {.columnwise = out.columnwise}, workspace, stream)
                         : status;
    });

const bool ranks_share_random_bits =
    wrap<RecipeQuantizeOp>("linear",
                           on_two_ranks({"ranks-share-random-bits", "offsets",
                                         "every rank's rows of dy draw the bits of the first rows"}),
                           [](auto quantize, const ConstMatrix& x, const Groups* groups, Recipe recipe,
                              const RecipeOutputs& out, Workspace workspace, Stream stream) {
                             recipe.first_row = 0;
                             return quantize(x, groups, recipe, out, workspace, stream);
                           });

const bool experts_share_weight_amax = wrap<GroupedGemmOp>(
    "grouped_mlp",
    {"wgrad-shares-an-amax", "fused-scales", "every expert's weight gradient takes the first one's amaxes"},
    [](auto gemm, const Gemm& problem, Groups groups, GroupedAlong along, Workspace workspace,
       Stream stream) {
      groups.shared_amax = along == GroupedAlong::k;
      return gemm(problem, groups, along, workspace, stream);
    });

}  // namespace
}  // namespace fp4check::device::mutants
