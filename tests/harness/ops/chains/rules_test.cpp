#include <gtest/gtest.h>

#include "harness/support/calls.hpp"
#include "ops/chains/rank_results.hpp"

namespace fp4check::test {
namespace {

TEST(WeakestRule, IsChosenByItsKindAndSlackAndNotByItsWords) {
  const Expectation exact{.rule = {Rule::Kind::every_bit, "z"}};
  const Expectation bounded{.rule = {Rule::Kind::derived_bound, "m"}};
  const Expectation unbiased{.rule = {Rule::Kind::unbiased_neighbours, "b", 0.01}};
  const Expectation too_few{.rule = {Rule::Kind::unbiased_neighbours, "a", 1}};
  EXPECT_EQ(ops::weakest_rule({exact, bounded, exact}).words, "m");
  EXPECT_EQ(ops::weakest_rule({unbiased, bounded}).words, "b");
  EXPECT_EQ(ops::weakest_rule({unbiased, too_few, unbiased}).words, "a");
}

TEST(WeakestRule, OfAChainIsThatOfItsWeakestStage) {
  const Op& op = op_named("linear");
  const auto kind_under = [&](const char* stochastic) {
    const ProblemPointer problem =
        op.with(options_of(op, {{"shape", "32x32x32"}, {"stochastic", stochastic}}).value_or(Options()));
    return problem->expect(problem->generate({})).rule.kind;
  };
  EXPECT_EQ(kind_under("te"), Rule::Kind::unbiased_neighbours);
  EXPECT_LE(kind_under("off"), Rule::Kind::derived_bound);
}

}  // namespace
}  // namespace fp4check::test
