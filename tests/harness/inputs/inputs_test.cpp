// Generators must make what their names say, and the same on every machine.
#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "inputs/splits.hpp"
#include "inputs/values.hpp"
#include "op/compare.hpp"

namespace fp4check::test {
namespace {

struct Made {
  Tensors inputs;
  Expectation expected;
};

Made make(const std::string& op_name, const std::map<std::string, std::string>& settings,
          bool second = false) {
  const Op& op = op_named(op_name);
  Options options(op.options());
  options.set("shape", "64x256");
  for (const auto& [key, value] : settings) options.set(key, value);
  op.complete(options);
  Tensors inputs = op.with(options)->generate({Random(1).fork(second ? "second" : "first"), second});
  Expectation expected = op.with(options)->expect(inputs);
  return {std::move(inputs), std::move(expected)};
}

std::uint64_t digest(std::span<const std::uint8_t> bytes, std::uint64_t hash = 0) {
  for (const std::uint8_t byte : bytes) hash = Random(hash).at(byte);
  return hash;
}

TEST(Inputs, EveryScaleReachesEveryFiniteCode) {
  for (const auto& [scale_type, codes] : {std::pair{"e4m3", 127U}, {"ue5m3", 255U}}) {
    const Made made = make("quantize", {{"input", "every_scale"}, {"scale_type", scale_type}});
    const auto scales = made.expected.outputs.at("scales").values.bytes();
    EXPECT_EQ(std::set(scales.begin(), scales.end()).size(), codes);
  }
}

TEST(Inputs, MidpointsAreExactTiesOfEachKindAndSign) {
  for (const char* dtype : {"bf16", "f16", "f32"}) {
    const Made made = make("quantize", {{"input", "e2m1_midpoints"}, {"dtype", dtype}});
    const double global = 2688 / static_cast<double>(made.expected.outputs.at("global").values.floats()[0]);
    const std::vector<float> scales = made.expected.outputs.at("scales").values.floats();
    const std::vector<float> x = made.inputs.at("x").floats();
    std::set<double> scaled;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (scales[i / 16] > 0) scaled.insert(x[i] * global / scales[i / 16]);
    }
    for (const double tie : {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0}) {
      EXPECT_TRUE(scaled.contains(tie) && scaled.contains(-tie)) << dtype << " " << tie;
    }
  }
}

TEST(Inputs, SpecialPatternsHoldTheirSpecialValues) {
  const auto any = [](const char* pattern, int category) {
    return std::ranges::any_of(make("amax", {{"input", pattern}}).inputs.at("x").floats(),
                               [&](float x) { return std::fpclassify(x) == category && std::signbit(x); });
  };
  EXPECT_TRUE(any("nan", FP_NAN));
  EXPECT_TRUE(any("inf", FP_INFINITE));
  EXPECT_TRUE(any("subnormals", FP_SUBNORMAL));
  EXPECT_TRUE(any("signed_zeros", FP_ZERO));
}

TEST(Inputs, TheSecondSetChangesDataAmaxAndOffsetsAndEmptiesAGroup) {
  const Tensors first = make("grouped_dequantize", {{"groups", "4"}}).inputs;
  const Tensors second = make("grouped_dequantize", {{"groups", "4"}}, true).inputs;
  for (const auto& [name, tensor] : first)
    EXPECT_NE(digest(tensor.bytes()), digest(second.at(name).bytes())) << name;
  EXPECT_GT(first.at("offsets").integers()[1], 0);
  EXPECT_EQ(second.at("offsets").integers()[1], 0);
}

TEST(Inputs, BadSplitsAreBadAndGoodOnesGood) {
  for (const auto& [name, split] : kSplits) {
    if (split == Split::equal) continue;
    const std::string pattern(name);
    const Made made =
        make("grouped_amax", {{"groups", "4"}, {"split", pattern}, {"offsets_unit", "elements"}});
    EXPECT_EQ(made.expected.outputs.at("status").values.bits(0) != 0, is_bad(split)) << pattern;
  }
}

TEST(Inputs, AModerateSplitUsesAllRowsInGroupsOfUpToTwiceTheMean) {
  Indices sizes = make("grouped_amax", {{"shape", "1024x16"}, {"groups", "64"}, {"split", "moderate"}})
                      .inputs.at("offsets")
                      .integers();
  EXPECT_EQ(sizes.back(), 1024);
  std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
  const auto [least, most] = std::ranges::minmax(std::span(sizes).subspan(1));
  EXPECT_TRUE(least >= 0 && least < 8) << least;
  EXPECT_TRUE(most > 24 && most <= 32) << most;
}

// The digest pins the generators: a case's id must keep meaning the same inputs.
TEST(Inputs, AreTheSameOnAnyMachineAndAnyNumberOfThreads) {
  for (const int threads : {1, 3}) {
    omp_set_num_threads(threads);
    std::uint64_t hash = 0;
    std::uint64_t of_recipe = 0;
    for (const std::string& pattern : value_patterns()) {
      std::uint64_t& chain =
          contains({"four_or_six_ties", "near_four_or_six_ties", "cancelling"}, pattern) ? of_recipe : hash;
      chain =
          digest(make("quantize", {{"input", pattern}, {"shape", "130x512"}}).inputs.at("x").bytes(), chain);
    }
    for (const auto& [key, value] :
         {std::pair{"orientation", "columnwise"}, {"block", "16x16"}, {"global_scope", "row"}})
      of_recipe =
          digest(make("quantize", {{key, value}, {"shape", "32x48"}}).inputs.at("x").bytes(), of_recipe);
    EXPECT_EQ(hash, 13204800642005819027U);
    EXPECT_EQ(of_recipe, 6627546684499987574U);
  }
}

TEST(Comparison, AcceptsAnyNanButNoOtherZeroAndGuardsUntouchedBytes) {
  const auto mismatches = [](std::uint32_t expected, std::uint32_t observed, Role role,
                             const CompareRule& rule = {}) {
    Tensor wanted(FP4CHECK_BF16, 1, 1);
    Tensor got(FP4CHECK_BF16, 1, 1);
    wanted.set_bits(0, expected);
    got.set_bits(0, observed);
    return compare({{{"y", {wanted, {role}}}}}, {{"y", got}}, rule).size();
  };
  EXPECT_EQ(mismatches(0x7FFF, 0xFFC1, Role::defined), 0);
  EXPECT_EQ(mismatches(0x7FFF, 0xFFC1, Role::defined, {.any_nan_matches = false}), 1);
  EXPECT_EQ(mismatches(0x7FFF, 0x7F80, Role::defined), 1);
  EXPECT_EQ(mismatches(0x0000, 0x8000, Role::defined), 1);
  EXPECT_EQ(mismatches(0, 0x7B7B, Role::untouched, {.poison = 0x7B}), 0);
  EXPECT_EQ(mismatches(0, 0, Role::untouched, {.poison = 0x7B}), 1);
  EXPECT_EQ(mismatches(0, 1, Role::unspecified, {.poison = 0x7B}), 0);
}

}  // namespace
}  // namespace fp4check::test
