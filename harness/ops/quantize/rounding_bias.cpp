#include "ops/quantize/rounding_bias.hpp"

#include <array>
#include <cmath>
#include <memory>

#include "fp4check/reference/stochastic.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {
namespace {

constexpr double kFalseAlarmRate = 1e-9;
// Consecutive elements that may share a word of random bits. Different runs are taken to be independent.
constexpr std::size_t kRun = 4;

// Faults cancel over all elements, so the test is also made on classes of them. These are the first of each
// kind.
constexpr int kAll = 0;
constexpr int kBySign = 1;
constexpr int kByGap = kBySign + 2;
constexpr int kByEighth = kByGap + 7;
constexpr int kByPlace = kByEighth + 8;
constexpr int kClasses = kByPlace + reference::kBlockSize;

std::array<int, 5> classes_of(const reference::Neighbours& neighbours, std::size_t index) {
  const auto code = static_cast<int>(neighbours.toward_zero);
  return {kAll, kBySign + code / 8, kByGap + code % 8, kByEighth + static_cast<int>(8 * neighbours.fraction),
          kByPlace + static_cast<int>(index % reference::kBlockSize)};
}

std::string name_of_class(int index) {
  if (index >= kByPlace) return fmt::format("elements at place {} of their block", index - kByPlace);
  if (index >= kByEighth)
    return fmt::format("elements {}/8 to {}/8 across their gap", index - kByEighth, index - kByEighth + 1);
  if (index >= kByGap)
    return fmt::format("elements between the magnitudes of codes {} and {}", index - kByGap,
                       index - kByGap + 1);
  return index == kAll ? "inexact elements" : index == kBySign ? "positive elements" : "negative elements";
}

struct Tally {
  double count = 0;
  double squared_runs = 0;  // The sum over runs of the square of their count.
  double due = 0;           // How many should rise.
  double risen = 0;

  // Hoeffding's bound, with the rate shared among all classes, plus what the few random bits can add.
  [[nodiscard]] double limit(int random_bits) const {
    return std::sqrt(squared_runs * std::log(2 * kClasses / kFalseAlarmRate) / 2) +
           std::ldexp(count, -random_bits);
  }
};

std::array<Tally, kClasses> tally(const std::vector<float>& scaled, const Tensor& data) {
  std::array<Tally, kClasses> tallies{};
  std::array<std::size_t, kClasses> end_of_run{};
  std::array<int, kClasses> in_run{};
  for (std::size_t i = 0; i < scaled.size(); ++i) {
    const reference::Neighbours neighbours = reference::neighbours_of(scaled[i]);
    if (neighbours.fraction == 0) continue;
    const bool rose = element_bits(data, static_cast<std::int64_t>(i)) ==
                      static_cast<std::uint64_t>(neighbours.away_from_zero);
    for (const int c : classes_of(neighbours, i)) {
      in_run[c] = i < end_of_run[c] ? in_run[c] + 1 : 1;
      end_of_run[c] = i - i % kRun + kRun;
      tallies[c].count += 1;
      tallies[c].squared_runs += 2 * in_run[c] - 1;
      tallies[c].due += neighbours.fraction;
      tallies[c].risen += rose ? 1 : 0;
    }
  }
  return tallies;
}

std::optional<Flaw> worst_bias(const std::array<Tally, kClasses>& tallies, int random_bits) {
  std::optional<Flaw> flaw;
  double worst = 1;
  for (int c = 0; c < kClasses; ++c) {
    const Tally& t = tallies[c];
    const double excess = std::fabs(t.risen - t.due);
    if (t.count == 0 || excess / t.limit(random_bits) <= worst) continue;
    worst = excess / t.limit(random_bits);
    flaw = {
        std::llround(excess),
        fmt::format("the rounding is biased: of {} {}, {} went away from zero, where {:.0f} +- {:.0f} should",
                    t.count, name_of_class(c), t.risen, t.due, t.limit(random_bits))};
  }
  return flaw;
}

}  // namespace

Rule allow_unbiased_neighbours(ExpectedTensor& data, std::vector<float> scaled, int random_bits) {
  Bytes low(data.values.size());
  Bytes high(data.values.size());
  for (std::size_t i = 0; i < scaled.size(); ++i) {
    const reference::Neighbours neighbours = reference::neighbours_of(scaled[i]);
    const auto near = static_cast<unsigned>(neighbours.toward_zero) << i % 2 * 4;
    const auto far = static_cast<unsigned>(neighbours.away_from_zero) << i % 2 * 4;
    low[i / 2] |= std::signbit(scaled[i]) ? far : near;
    high[i / 2] |= std::signbit(scaled[i]) ? near : far;
  }
  const auto like_data = [&](Bytes bytes) {
    return Tensor(FP4CHECK_E2M1X2, data.values.rows(), data.values.cols(), std::move(bytes));
  };
  data.bounds = {like_data(std::move(low)), like_data(std::move(high))};
  const Tally all = tally(scaled, data.values)[kAll];
  data.flaw_of_whole = [values = std::make_shared<const std::vector<float>>(std::move(scaled)),
                        random_bits](const Tensor& observed) {
    return worst_bias(tally(*values, observed), random_bits);
  };
  // Even always rounding toward zero is only about half a gap off.
  if (2 * all.limit(random_bits) >= all.count) {
    return {Rule::Kind::unbiased_neighbours,
            fmt::format("a neighbouring code; {} inexact elements are too few to show bias", all.count), 1};
  }
  const double bias = all.limit(random_bits) / all.count;
  return {Rule::Kind::unbiased_neighbours,
          fmt::format("a neighbouring code, with a mean bias under {:.2g} of a gap (false-alarm rate {})",
                      bias, kFalseAlarmRate),
          bias};
}

}  // namespace fp4check::ops
