#include <gtest/gtest.h>

#include <cmath>

#include "reference/support/operands.hpp"

namespace fp4check::reference::testing {
namespace {

using enum EpilogueOrder;

Quantized with_amax(std::optional<float> amax, ScaleType type = ScaleType::e4m3) {
  Quantized matrix = Quantized::row({{}}, type);
  matrix.amax = amax;
  return matrix;
}

std::uint32_t finish(float sum, const Epilogue& epilogue, EpilogueOrder order) {
  const Quantized neutral = with_amax(std::nullopt);
  return bits(apply_epilogue(neutral.view(), neutral.view(), std::vector{sum}, epilogue, order)[0]);
}

std::uint32_t factor(const GemmLeft& a, const Quantized& b, float alpha) {
  return bits(apply_epilogue(a, b.view(), std::vector{1.0F}, {alpha}, separate)[0]);
}

TEST(Epilogue, TheFactorRoundsInItsOrder) {
  Random random(11);
  const Floats unquantized(FloatType::bf16, 1, std::vector<float>(16));
  for (int i = 0; i < 100; ++i) {
    const float alpha = random.value(-3, 3);
    const float a = std::fabs(random.value(-9, 9));
    const float b = std::fabs(random.value(-9, 9));
    EXPECT_EQ(factor(with_amax(a).view(), with_amax(b, ScaleType::ue5m3), alpha),
              bits(((alpha * a) * b) * (1 / 1849688064.0F)));
    EXPECT_EQ(factor(with_amax(std::nullopt).view(), with_amax(b), alpha),
              bits(((alpha * 2688) * b) * (1 / 7225344.0F)));
    EXPECT_EQ(factor(unquantized.view(), with_amax(b), alpha), bits((alpha * b) * (1 / 2688.0F)));
  }
}

TEST(Epilogue, FusingSkipsOneRounding) {
  const Floats c(FloatType::f32, 1, {-0.5F});
  const Epilogue epilogue{.alpha = 0x1.001p0F, .beta = 2, .c = c.view()};
  EXPECT_EQ(finish(0x1.001p0F, epilogue, separate), bits(0x1p-11F));
  EXPECT_EQ(finish(0x1.001p0F, epilogue, fused), bits(0x1.0008p-11F));
}

TEST(Epilogue, TheBiasComesLast) {
  const Floats c(FloatType::bf16, 1, {-0x1p30F});
  const Floats bias(FloatType::f16, 1, {1});
  for (const EpilogueOrder order : {separate, fused}) {
    EXPECT_EQ(finish(0x1p30F, {.beta = 1, .c = c.view(), .bias = bias.view()}, order), bits(1.0F));
  }
}

TEST(Epilogue, AnAbsentTermIsLeftOut) {
  const Floats c(FloatType::f32, 1, {NAN});
  for (const EpilogueOrder order : {separate, fused}) {
    EXPECT_EQ(finish(0, {.alpha = -1}, order), bits(-0.0F));
    EXPECT_EQ(finish(0, {.alpha = -1, .beta = 0, .c = c.view()}, order), bits(-0.0F));
    EXPECT_EQ(finish(0, {.alpha = -1, .beta = 1, .c = c.view()}, order), bits(kNan));
  }
}

TEST(Epilogue, CIsPerElementAndTheBiasPerColumn) {
  Random random(12);
  const Quantized a = random.quantized(2, 0, ScaleType::e4m3);
  const Quantized b = random.quantized(3, 0, ScaleType::e4m3);
  const Floats c(FloatType::bf16, 2, {1, 2, 3, 4, 5, 6});
  const Floats bias(FloatType::f32, 1, {100, 200, 300});
  const std::vector<float> sums{6, 5, 4, 3, 2, 1};
  EXPECT_EQ(apply_epilogue(a.view(), b.view(), sums, {1, 10, c.view(), bias.view()}, separate),
            (std::vector<float>{116, 225, 334, 143, 252, 361}));
}

TEST(Epilogue, RefusesBadArguments) {
  const Floats two(FloatType::f32, 1, {1, 2});
  const Quantized a = with_amax(1);
  EXPECT_THROW(finish(0, {.beta = 1}, separate), std::invalid_argument);
  EXPECT_THROW(finish(0, {.beta = 1, .c = two.view()}, separate), std::invalid_argument);
  EXPECT_THROW(finish(0, {.bias = two.view()}, separate), std::invalid_argument);
  EXPECT_THROW(apply_epilogue(a.view(), a.view(), {}, {}, separate), std::invalid_argument);
}

}  // namespace
}  // namespace fp4check::reference::testing
