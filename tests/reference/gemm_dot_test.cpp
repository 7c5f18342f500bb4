#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "reference/slow/gemm.hpp"
#include "reference/support/operands.hpp"

namespace fp4check::reference::testing {
namespace {

using enum Accumulation;

std::uint32_t dot_bits(Accumulation model, const std::vector<float>& a, const std::vector<float>& b, float c,
                       FloatType type = FloatType::bf16) {
  return bits(dot(model, Floats(type, 1, a).view(), Floats(type, 1, b).view(), std::vector{c})[0]);
}

std::uint32_t sum_bits(Accumulation model, const std::vector<float>& terms, float c = 0) {
  return dot_bits(model, terms, std::vector<float>(terms.size(), 1), c);
}

TEST(Dot, TermsKeepFFractionBits) {
  const std::vector<float> terms{1, -1, 0x1p-24F, 0x1p-25F, 0x1p-26F};
  EXPECT_EQ(sum_bits(ampere, terms), bits(0x1p-24F));
  EXPECT_EQ(sum_bits(hopper, terms), bits(0x1.8p-24F));
  EXPECT_EQ(sum_bits(exact, terms), bits(0x1.Cp-24F));
}

TEST(Dot, AmpereStepsByEightAndHopperBySixteen) {
  std::vector<float> terms{1, -1, 0, 0, 0, 0, 0, 0, 0x1p-30F};
  EXPECT_EQ(sum_bits(ampere, terms), bits(0x1p-30F));
  EXPECT_EQ(sum_bits(hopper, terms), bits(0.0F));
  terms.insert(terms.begin() + 2, 8, 0.0F);
  EXPECT_EQ(sum_bits(hopper, terms), bits(0x1p-30F));
}

TEST(Dot, StepsRoundTowardZero) {
  EXPECT_EQ(sum_bits(hopper, {-0x1.8p-24F}, -1), bits(-1.0F));
  EXPECT_EQ(sum_bits(exact, {-0x1.8p-24F}, -1), bits(-0x1.000002p0F));
}

TEST(Dot, ProductsAreNotRenormalised) {
  EXPECT_EQ(dot_bits(hopper, {1.5F, -1.5F, 0x1p-25F}, {1.5F, 1.5F, 1}, 0), bits(0x1p-25F));
}

TEST(Dot, SubnormalsKeepTheSmallestExponent) {
  const std::vector<float> a{0x1p-24F, 0x1p-24F};
  const std::vector<float> b{1, 0x1p-16F};
  EXPECT_EQ(dot_bits(hopper, a, b, 0, FloatType::f16), bits(0x1p-24F));
  EXPECT_EQ(dot_bits(hopper, a, b, 0, FloatType::bf16), bits(0x1.0001p-24F));
}

TEST(Dot, AZeroProductDoesNotSetTheExponent) {
  EXPECT_EQ(dot_bits(hopper, {0, 0x1p-60F}, {0x1p127F, 0x1p-60F}, 0), bits(0x1p-120F));
}

TEST(Dot, TheExponentHasAFloor) {
  const auto smallest_minus = [](Accumulation model, float factor) {
    return dot_bits(model, {0x1p-100F, -0x1p-100F}, {0x1p-49F, factor}, 0);
  };
  EXPECT_EQ(smallest_minus(hopper, 0x1p-58F), bits(0.0F));
  EXPECT_EQ(smallest_minus(hopper, 0x1p-59F), bits(0x1p-149F));
  EXPECT_EQ(smallest_minus(ampere, 0x1p-56F), bits(0.0F));
  EXPECT_EQ(smallest_minus(ampere, 0x1p-57F), bits(0x1p-149F));
}

TEST(Dot, ZeroIsPositive) {
  for (const Accumulation model : {exact, ampere, hopper}) {
    EXPECT_EQ(sum_bits(model, {-0.0F}, -0.0F), bits(0.0F));
    EXPECT_EQ(sum_bits(model, {-1}, 1), bits(0.0F));
    EXPECT_EQ(dot_bits(model, {-0x1p-100F}, {0x1p-52F}, 0), bits(model == exact ? -0.0F : 0.0F));
  }
}

TEST(Dot, OnlyTheSumOverflows) {
  for (const Accumulation model : {exact, ampere, hopper}) {
    EXPECT_EQ(dot_bits(model, {0x1p100F, -0x1p100F}, {0x1p100F, 0x1p100F}, 0), bits(0.0F));
    EXPECT_EQ(sum_bits(model, {-0x1p104F}, -FLT_MAX), bits(-INFINITY));
    EXPECT_EQ(sum_bits(model, {0x1p103F}, FLT_MAX), bits(model == exact ? INFINITY : FLT_MAX));
  }
}

TEST(Dot, InfinityAndNanFollowIeee) {
  for (const Accumulation model : {exact, ampere, hopper}) {
    EXPECT_EQ(sum_bits(model, {-INFINITY, 1}), bits(-INFINITY));
    EXPECT_EQ(sum_bits(model, {-INFINITY}, INFINITY), bits(kNan));
    EXPECT_EQ(dot_bits(model, {INFINITY}, {0}, 0), bits(kNan));
    EXPECT_EQ(sum_bits(model, {1}, -NAN), bits(kNan));
  }
}

TEST(Dot, ExactBreaksATieOnTheFarthestBit) {
  EXPECT_EQ(dot_bits(exact, {0x1p103F, 0}, {1, 0}, 0x1p127F), bits(0x1p127F));
  EXPECT_EQ(dot_bits(exact, {0x1p103F, 0x1p-133F}, {1, 0x1p-133F}, 0x1p127F), bits(0x1.000002p127F));
}

TEST(Dot, EqualsTheSlowModel) {
  struct Span {
    FloatType type;
    int lowest;
    int highest;
  };
  constexpr int kRows = 300;
  Random random(1);
  for (const Span span : {Span{FloatType::bf16, -134, 126}, Span{FloatType::bf16, -80, -66},
                          Span{FloatType::bf16, 58, 64}, Span{FloatType::f16, -25, 14}}) {
    for (const int k : {0, 1, 8, 13, 16, 50}) {
      const Floats a = random.floats(span.type, kRows, k, span.lowest, span.highest);
      const Floats b = random.floats(span.type, kRows, k, span.lowest, span.highest);
      std::vector<float> c(kRows);
      for (int row = 0; row < kRows; row += 2) {
        c[row] = random.value(std::max(2 * span.lowest, -149), std::min(2 * span.highest, 127));
      }
      for (const Accumulation model : {exact, ampere, hopper}) {
        std::vector<float> expected(kRows);
        for (int row = 0; row < kRows; ++row) {
          expected[row] =
              slow_dot(model, span.type, row_values(a.view(), row), row_values(b.view(), row), c[row]);
        }
        ASSERT_EQ(bits(dot(model, a.view(), b.view(), c)), bits(expected)) << "k " << k;
      }
    }
  }
}

TEST(Dot, RefusesBadArguments) {
  const Floats one(FloatType::bf16, 1, {1});
  const Floats wide(FloatType::f32, 1, {1});
  const std::vector<float> c{0};
  EXPECT_THROW(dot(blackwell_fp4, one.view(), one.view(), c), std::invalid_argument);
  EXPECT_THROW(dot(hopper, wide.view(), wide.view(), c), std::invalid_argument);
  EXPECT_THROW(dot(hopper, one.view(), Floats(FloatType::f16, 1, {1}).view(), c), std::invalid_argument);
  EXPECT_THROW(dot(hopper, one.view(), Floats(FloatType::bf16, 1, {1, 2}).view(), c), std::invalid_argument);
  EXPECT_THROW(dot(hopper, one.view(), one.view(), {}), std::invalid_argument);
}

}  // namespace
}  // namespace fp4check::reference::testing
