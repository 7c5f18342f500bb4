// Kernels with different claims share a case's inputs only where they would be the same.
#include "checks/workload.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "cases/sources/expansion.hpp"
#include "util/errors.hpp"

namespace fp4check::test {
namespace {

bool are_the_same(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && std::ranges::equal(x.second.bytes(), y.second.bytes());
  });
}

TEST(InputCache, GivesEachKernelTheInputsOfItsOwnTraits) {
  Strings traits_that_mattered;
  std::string group;
  for (const Case& test : expand_cases(read_case_files(FP4CHECK_CASES)).cases) {
    const bool is_first_of_group = std::exchange(group, test.group) != test.group;
    const bool is_transformed =
        test.options.holds("rht", "on") && test.options.holds("global_source", "calibrated");
    if (!(is_first_of_group || is_transformed) || bytes_of(test.op->with(test.options)->tensors()) > 1 << 17)
      continue;
    Workload workload(test, 1);
    const Tensors usual = workload.inputs(test.options, InputSet::first);
    for (const OptionSpec& spec : test.op->options()) {
      if (spec.role != OptionSpec::Role::trait) continue;
      Options options = test.options;
      options.set(spec.key, spec.values.back());
      try {
        const Tensors own = Workload(test, 1).inputs(options, InputSet::first);
        EXPECT_TRUE(are_the_same(workload.inputs(options, InputSet::first), own))
            << test.id << " " << spec.key;
        if (!are_the_same(own, usual)) traits_that_mattered.push_back(spec.key);
      } catch (const Error&) {
        continue;  // The case has no meaning under that trait.
      }
    }
  }
  EXPECT_TRUE(contains(traits_that_mattered, "dialect"));
}

TEST(InputCache, HasTheHadamardSumInItsKey) {
  const Op& op = op_named("quantize");
  Case test{.id = "t", .op = &op, .options = Options(op.options())};
  for (const auto& [key, value] : Options::Values{
           {"shape", "16x16"}, {"rht", "on"}, {"orientation", "both"}, {"global_source", "calibrated"}})
    test.options.set(key, value);
  Options other = test.options;
  other.set("rht_sum", "hopper");
  Workload workload(test, 1);
  EXPECT_NE(&workload.inputs(test.options, InputSet::first), &workload.inputs(other, InputSet::first));
  other = test.options;
  other.set("padding", "unspecified");
  EXPECT_EQ(&workload.inputs(test.options, InputSet::first), &workload.inputs(other, InputSet::first));
}

}  // namespace
}  // namespace fp4check::test
