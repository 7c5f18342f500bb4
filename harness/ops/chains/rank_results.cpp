#include "ops/chains/rank_results.hpp"

#include <algorithm>
#include <bit>

#include "fp4check/reference/internal/ranks.hpp"
#include "op/slices.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {

ExpectedTensor stacked(const std::vector<Expectation>& of_rank, const std::string& name,
                       const TensorSpec& spec) {
  if (of_rank.size() == 1) return of_rank.front().outputs.at(name);
  ExpectedTensor all{spec.tensor()};
  std::pair bounds{spec.tensor(), spec.tensor()};
  std::int64_t start = 0;
  for (const Expectation& expectation : of_rank) {
    const ExpectedTensor& own = expectation.outputs.at(name);
    const Tensor& values = own.values;
    place_at(all.values, start, values);
    place_at(bounds.first, start, own.bounds ? own.bounds->first : values);
    place_at(bounds.second, start, own.bounds ? own.bounds->second : values);
    if (own.bounds) all.bounds = bounds;
    all.roles.insert(all.roles.end(), own.roles.begin(), own.roles.end());
    all.roles.resize(start + values.size(), Role::defined);
    if (own.flaw_of_whole) {
      all.flaw_of_whole = [earlier = all.flaw_of_whole, own, start](const Tensor& observed) {
        const std::optional<Flaw> flaw = earlier ? earlier(observed) : std::nullopt;
        return flaw ? flaw
                    : own.flaw_of_whole(matrix_at(observed, start, own.values.rows(), own.values.cols()));
      };
    }
    start += values.size();
  }
  return all;
}

void require_equal_copies(ExpectedTensor& all, std::int64_t ranks) {
  if (ranks == 1 || !all.bounds) return;
  all.flaw_of_whole = [earlier = all.flaw_of_whole, roles = all.roles, ranks](const Tensor& observed) {
    const std::int64_t share = observed.size() / ranks;
    std::int64_t differing = 0;
    for (std::int64_t i = share; i < observed.size(); ++i)
      differing +=
          (roles.empty() || roles[i] == Role::defined) && observed.bits(i) != observed.bits(i % share) ? 1
                                                                                                       : 0;
    if (differing == 0) return earlier ? earlier(observed) : std::nullopt;
    return std::optional(Flaw{
        differing,
        fmt::format("every rank must hold the same copy, but {} values differ from rank 0's", differing)});
  };
}

ExpectedTensor summed(const std::vector<Expectation>& of_rank, const TensorSpec& spec) {
  ExpectedTensor sum{spec.tensor()};
  std::pair bounds{spec.tensor(), spec.tensor()};
  const auto value_at = [](const Tensor& tensor, std::int64_t i) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(tensor.bits(i)));
  };
  const auto rounded = [&](double value) {
    return reference::encode_float(float_type(spec.dtype), static_cast<float>(value));
  };
  std::vector<reference::Allowed> terms(of_rank.size());
  for (std::int64_t i = 0; i < sum.values.size(); ++i) {
    float in_order = -0.0F;
    for (std::size_t rank = 0; rank < terms.size(); ++rank) {
      const ExpectedTensor& own = of_rank[rank].outputs.at(spec.name);
      const Tensor& low = own.bounds ? own.bounds->first : own.values;
      const Tensor& high = own.bounds ? own.bounds->second : own.values;
      terms[rank] = {value_at(low, i), value_at(high, i), low.bits(i) == high.bits(i)};
      in_order += value_at(own.values, i);
    }
    const reference::Allowed allowed = reference::sum_in_any_order(terms);
    if (!allowed.has_verdict()) throw NoVerdict("the sum over ranks overflows in some orders");
    sum.values.set_bits(i, rounded(in_order));
    bounds.first.set_bits(i, rounded(allowed.low));
    bounds.second.set_bits(i, rounded(allowed.high));
    if (!allowed.determined) sum.bounds = bounds;
  }
  return sum;
}

Rule weakest_rule(const std::vector<Expectation>& of_rank) {
  Rule weakest = of_rank.front().rule;
  for (const Expectation& expectation : of_rank) weakest.weaken_to(expectation.rule);
  return weakest;
}

}  // namespace fp4check::ops
