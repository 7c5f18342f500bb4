// An activation's bound against its usual spellings.
#include "fp4check/reference/internal/activations.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

namespace fp4check::reference {
namespace {

TEST(Swiglu, TheBoundAdmitsTheUsualSpellingsAndNoCoarserSigmoid) {
  const Activation& swiglu = activation_named("swiglu");
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<float> normal;
  int coarse_ones_admitted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const float g = normal(random) * (trial % 2 == 0 ? 2.0F : 50.0F);
    const float u = normal(random);
    const float dy = normal(random);
    const ActivationRange y = swiglu.forward(g, u).value_or(ActivationRange{});
    const ActivationRange dg = swiglu.gradient(0, g, u, dy).value_or(ActivationRange{});
    // The second is the fast intrinsic's way, whose error grows with the gate.
    for (const float e : {std::exp(-g), std::exp2(-g * std::numbers::log2e_v<float>)}) {
      const float s = 1 / (1 + e);
      for (const float result : {g * s * u, g / (1 + e) * u, g * u * s})
        ASSERT_TRUE(y.low <= result && result <= y.high) << g;
      for (const float result : {dy * u * (s * (1 + g * (1 - s))), dy * u * (s + g * s * (1 - s))})
        ASSERT_TRUE(dg.low <= result && result <= dg.high) << g;
    }
    coarse_ones_admitted +=
        std::abs(g) < 20 && y.nearest * (1 + 0x1p-17F) <= y.high && y.nearest * (1 + 0x1p-17F) >= y.low ? 1
                                                                                                        : 0;
  }
  EXPECT_EQ(coarse_ones_admitted, 0);
  EXPECT_FALSE(swiglu.forward(INFINITY, 1).has_value());
  EXPECT_NEAR(swiglu.forward(1, 2).value_or(ActivationRange{}).nearest, 1.46211716, 1e-7);
  EXPECT_NEAR(swiglu.gradient(0, 1, 1, 1).value_or(ActivationRange{}).nearest, 0.92767051, 1e-7);
}

}  // namespace
}  // namespace fp4check::reference
