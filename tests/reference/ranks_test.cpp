// The sum over ranks against every order of FP32 additions.
#include "fp4check/reference/internal/ranks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace fp4check::reference {
namespace {

// Joins any two terms, and then the rest in the same way.
void for_each_sum(const std::vector<float>& terms, const std::function<void(float)>& visit) {
  if (terms.size() == 1) return visit(terms[0]);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (std::size_t j = i + 1; j < terms.size(); ++j) {
      std::vector<float> rest = terms;
      rest[i] += rest[j];
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(j));
      for_each_sum(rest, visit);
    }
  }
}

Allowed sum_of(const std::vector<float>& values) {
  std::vector<Allowed> terms(values.size());
  std::ranges::transform(values, terms.begin(), [](float value) { return Allowed{value, value, true}; });
  return sum_in_any_order(terms);
}

TEST(SumOverRanks, AdmitsEveryOrderAndLittleElse) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int determined = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<float> terms(2 + trial % 4);
    const unsigned bits = 16 + random() % 9;
    float magnitude = 0;
    for (float& term : terms) {
      term = std::ldexp(static_cast<float>(random() % (1U << bits)),
                        static_cast<int>(random() % 4) - (trial % 7 == 0 ? 149 : 9));
      magnitude += term;
      if (random() % 2 == 0) term = -term;
    }
    const Allowed allowed = sum_of(terms);
    for_each_sum(terms, [&](float sum) { ASSERT_TRUE(allowed.admits(sum)) << trial; });
    EXPECT_LE(allowed.high - allowed.low, static_cast<float>(terms.size()) * 0x1p-22F * magnitude);
    determined += allowed.determined && terms.size() > 2 ? 1 : 0;
  }
  EXPECT_GT(determined, 300);
}

TEST(SumOverRanks, SpecialValues) {
  EXPECT_TRUE(sum_of({1, NAN, 2}).admits(NAN));
  EXPECT_TRUE(sum_of({INFINITY, 1, -INFINITY}).admits(NAN));
  EXPECT_EQ(sum_of({1, -INFINITY, 2}).high, -INFINITY);
  EXPECT_FALSE(sum_of({3e38F, 3e38F, -3e38F}).has_verdict());
  EXPECT_FALSE(sum_of({1, -1, -0.0F}).admits(-0.0F));
  EXPECT_TRUE(sum_of({-0.0F, -0.0F, -0.0F}).admits(-0.0F));
}

}  // namespace
}  // namespace fp4check::reference
