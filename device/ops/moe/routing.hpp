// The two ends of a mixture-of-experts layer: tokens are sorted by expert, and the experts' results combined.
#pragma once

#include "device/ops/groups/group_plan.hpp"
#include "device/steps/routing.hpp"

namespace fp4check::device {

struct Routes {
  int experts;  // On this rank.
  int top_k;
  std::int64_t choices;  // Of all tokens.
  const std::int32_t* ids;
  const std::int32_t* expert_map;  // Null if every expert is on this rank.
  std::int32_t* offsets;           // Of each expert's rows.
  std::int32_t* rows;              // Of each choice whose expert is on this rank.

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP int expert_of(std::int64_t choice) const {
    const int expert = Steps::local_expert(ids[choice], expert_map);
    return expert < experts ? expert : -1;
  }
};

// Fills the routes' offsets and rows, and copies each token to its rows of `sorted`.
Status sort_tokens(const Routes& routes, const ConstMatrix& x, const Matrix& sorted, Stream stream);
// `results` are FP32.
Status combine_experts(const Routes& routes, const float* weights, const ConstMatrix& results,
                       const Matrix& y, Stream stream);

// Each expert goes through all choices in order, so that every launch sorts them alike.
template <class Steps>
struct PlaceChoices {
  Routes routes;

  [[nodiscard]] FP4CHECK_STEP GroupSums read(int expert) const {
    GroupSums sums{};
    for (std::int64_t choice = 0; choice < routes.choices; ++choice)
      sums.rows += routes.expert_of<Steps>(choice) == expert ? 1 : 0;
    return sums;
  }

  FP4CHECK_STEP void write(int expert, const GroupSums& before, const GroupSums& /*own*/,
                           const GroupSums& /*total*/) const {
    auto row = static_cast<std::int32_t>(before.rows);
    if (expert == 0) routes.offsets[0] = 0;
    for (std::int64_t choice = 0; choice < routes.choices; ++choice) {
      if (routes.expert_of<Steps>(choice) == expert) routes.rows[choice] = row++;
    }
    routes.offsets[expert + 1] = row;
  }
};

template <class Steps>
struct CopyTokens {
  Routes routes;
  ConstMatrix x;
  Matrix sorted;

  FP4CHECK_STEP void operator()(std::uint32_t choice, int thread) const {
    if (routes.expert_of<Steps>(choice) < 0) return;
    const std::uint16_t* from =
        static_cast<const std::uint16_t*>(x.data) + choice / routes.top_k * x.row_stride;
    std::uint16_t* to = static_cast<std::uint16_t*>(sorted.data) + routes.rows[choice] * sorted.row_stride;
    for (std::int64_t col = thread; col < x.cols; col += kTileThreads) to[col] = from[col];
  }
};

template <class Steps>
struct CombineChoices {
  Routes routes;
  const float* weights;
  ConstMatrix results;
  Matrix y;

  FP4CHECK_STEP void operator()(std::uint32_t token, int thread) const {
    const std::int64_t first = std::int64_t{token} * routes.top_k;
    for (std::int64_t col = thread; col < y.cols; col += kTileThreads) {
      float sum = 0;
      for (int choice = 0; choice < routes.top_k; ++choice) {
        if (!Steps::is_combined(choice, routes.expert_of<Steps>(first + choice), routes.experts)) continue;
        sum +=
            Steps::router_weight(weights + first, choice) *
            static_cast<const float*>(results.data)[routes.rows[first + choice] * results.row_stride + col];
      }
      static_cast<std::uint16_t*>(y.data)[token * y.row_stride + col] =
          static_cast<std::uint16_t>(y.type == FloatType::bf16 ? narrow_pair<FloatType::bf16>(sum, 0)
                                                               : narrow_pair<FloatType::f16>(sum, 0));
    }
  }
};

struct SortTokensOp {
  static constexpr auto kShipped = &sort_tokens;

  template <class Steps, class Launcher>
  static Status run(const Routes& routes, const ConstMatrix& x, const Matrix& sorted, Stream stream) {
    const Launcher launcher{stream};
    Status status = first_error({check_group_count(routes.experts),
                                 require(routes.choices <= INT32_MAX, "there are 2^31 or more choices")});
    if (status.ok()) status = run_scan(launcher, routes.experts, PlaceChoices<Steps>{routes});
    return status.ok() ? launcher.for_each_thread(routes.choices, CopyTokens<Steps>{routes, x, sorted})
                       : status;
  }
};

struct CombineExpertsOp {
  static constexpr auto kShipped = &combine_experts;

  template <class Steps, class Launcher>
  static Status run(const Routes& routes, const float* weights, const ConstMatrix& results, const Matrix& y,
                    Stream stream) {
    return Launcher{stream}.for_each_thread(y.rows, CombineChoices<Steps>{routes, weights, results, y});
  }
};

}  // namespace fp4check::device
