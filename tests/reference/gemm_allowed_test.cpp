#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "reference/slow/gemm.hpp"
#include "reference/support/operands.hpp"

namespace fp4check::reference::testing {
namespace {

using enum Accumulation;
using enum ScaleType;

// What kernels without tensor cores do: FMA in sorted order (the worst for partial sums), a tree of rounded
// products, and block sums that are scaled afterwards.
std::vector<float> plain_sums(const GemmLeft& a, const Nvfp4Matrix& b, std::int64_t row, std::int64_t col) {
  const std::vector<float> x = row_values(a, row);
  const std::vector<float> y = row_values(b, col);
  std::vector<double> products(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) products[k] = double{x[k]} * y[k];

  std::vector<float> tree(products.begin(), products.end());
  for (std::size_t width = 1; width < tree.size(); width *= 2) {
    for (std::size_t k = 0; k + width < tree.size(); k += 2 * width) tree[k] += tree[k + width];
  }
  std::vector<std::size_t> order(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) order[k] = k;
  std::sort(order.begin(), order.end(), [&](auto i, auto j) { return products[i] > products[j]; });
  float sorted = 0;
  for (const std::size_t k : order) sorted = std::fma(x[k], y[k], sorted);
  float scaled_late = 0;
  for (std::int64_t first = 0; first < b.cols; first += kBlockSize) {
    float block = 0;
    for (std::int64_t k = first; k < first + kBlockSize; ++k) block += x[k] * decode_e2m1(b.code(col, k));
    scaled_late += block * std::fabs(decode_scale(b.scale_type, b.scale(col, first / kBlockSize)));
  }
  return {0.0F + tree[0], sorted, scaled_late};
}

std::vector<std::vector<float>> model_sums(const GemmLeft& a, const Nvfp4Matrix& b, Random& random) {
  std::vector<std::vector<float>> all;
  for (const Accumulation model : {exact, ampere, hopper, blackwell_fp4}) {
    if (model == blackwell_fp4 && std::holds_alternative<FloatMatrix>(a)) continue;
    const auto sparse = model == blackwell_fp4 ? random.block_permutation(32) : random.permutation(512);
    for (const std::int64_t split : {0, 16, 48}) {
      all.push_back(gemm_sums(a, b, {.model = model, .split_length = split}));
      all.push_back(gemm_sums(a, b, {.model = model, .k_order = sparse, .split_length = split}));
    }
  }
  return all;
}

// (factor, sum) pairs, for each usual way to bring in alpha and the global scales.
std::vector<std::pair<float, float>> spellings(const GemmLeft& a, const Nvfp4Matrix& b, float alpha,
                                               float sum) {
  const auto* quantized = std::get_if<Nvfp4Matrix>(&a);
  const float six_m_a = quantized != nullptr ? 6 * largest_scale(quantized->scale_type) : 1;
  const float six_m_b = 6 * largest_scale(b.scale_type);
  const float amax_a = quantized != nullptr ? quantized->amax.value_or(six_m_a) : 1;
  const float amax_b = b.amax.value_or(six_m_b);
  std::vector<std::pair<float, float>> all{
      {((alpha * amax_a) * amax_b) * (1 / (six_m_a * six_m_b)), sum},
      {(alpha * (amax_a * amax_b)) / (six_m_a * six_m_b), sum},
      {alpha * ((amax_a * amax_b) * (1 / (six_m_a * six_m_b))), sum},
      {(alpha * (amax_a / six_m_a)) * (amax_b / six_m_b), sum},
      {alpha * ((amax_a * (1 / six_m_a)) * (amax_b * (1 / six_m_b))), sum},
      {alpha / ((six_m_a / amax_a) * (six_m_b / amax_b)), sum},
      {(alpha * (1 / ((1 / amax_a) * six_m_a))) * (1 / ((1 / amax_b) * six_m_b)), sum}};
  if (std::fabs(sum) > 0x1p-60F && std::fabs(sum) < 0x1p60F) {
    all.emplace_back(alpha, (sum * (amax_a / six_m_a)) * (amax_b / six_m_b));
  }
  return all;
}

std::array<float, 9> epilogues(float f, float s, float beta, float c, float bias) {
  return {(f * s + beta * c) + bias,
          (f * s + bias) + beta * c,
          f * s + (beta * c + bias),
          std::fma(f, s, beta * c) + bias,
          std::fma(beta, c, f * s) + bias,
          std::fma(beta, c, std::fma(f, s, bias)),
          std::fma(f, s, std::fma(beta, c, bias)),
          std::fma(beta, c, bias) + f * s,
          static_cast<float>(double{f} * s + double{beta} * c + bias)};
}

struct Tally {
  int determined = 0;
  int bounded = 0;
  int without_verdict = 0;
};

void expect_all_admitted(const GemmLeft& a, const Nvfp4Matrix& b, const Epilogue& epilogue, Random& random,
                         Tally& tally) {
  const std::vector<Allowed> allowed = gemm_allowed(a, b, epilogue);
  const auto by_models = model_sums(a, b, random);
  for (std::int64_t i = 0; i < std::ssize(allowed); ++i) {
    const Allowed& one = allowed[i];
    ++(one.determined ? tally.determined : one.has_verdict() ? tally.bounded : tally.without_verdict);
    if (!one.has_verdict()) continue;
    ASSERT_EQ(one.determined, bits(one.low) == bits(one.high));
    std::vector<float> sums = plain_sums(a, b, i / b.rows, i % b.rows);
    for (const auto& model : by_models) sums.push_back(model[i]);
    const float c = epilogue.c ? epilogue.c->at(i / b.rows, i % b.rows) : -0.0F;
    const float bias = epilogue.bias ? epilogue.bias->at(0, i % b.rows) : -0.0F;
    for (const float sum : sums) {
      for (const auto& [factor, scaled] : spellings(a, b, epilogue.alpha, sum)) {
        for (const float value : epilogues(factor, scaled, epilogue.beta, c, bias)) {
          if (one.admits(value)) continue;
          FAIL() << std::hexfloat << value << " from " << sum << " is outside " << one.low << " .. "
                 << one.high;
        }
      }
    }
  }
}

TEST(Allowed, AdmitsEveryModelOrderAndEpilogue) {
  constexpr int kSize = 12;
  Random random(13);
  Tally tally;
  for (int trial = 0; trial < 240 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::int64_t k = kBlockSize * random.between(1, trial % 5 == 0 ? 12 : 3);
    Quantized a = random.quantized(kSize, k, random.between(0, 1) == 0 ? e4m3 : ue5m3);
    Quantized b = random.quantized(kSize, k, random.between(0, 1) == 0 ? e4m3 : ue5m3);
    const Floats unquantized = random.floats(FloatType::bf16, kSize, k, trial % 4 == 0 ? -125 : -20, 110);
    const Floats c = random.floats(FloatType::f32, kSize, kSize, -20, 30);
    const Floats bias = random.floats(FloatType::bf16, 1, kSize, -20, 30);
    Epilogue epilogue{.alpha = static_cast<float>(random.between(-20000, 20000)) / 1024};
    if (random.between(0, 1) == 0) {
      a.amax = std::ldexp(21.0F, random.between(-8, 8));
    } else {
      a.amax = std::fabs(random.value(-8, 8));
      b.amax = std::fabs(random.value(-8, 8));
    }
    if (random.between(0, 3) == 0) epilogue.alpha = random.value(-4, 4);
    if (random.between(0, 2) == 0) epilogue = {epilogue.alpha, random.value(-2, 2), c.view()};
    if (random.between(0, 2) == 0) epilogue.bias = bias.view();
    expect_all_admitted(trial % 3 == 0 ? GemmLeft(unquantized.view()) : a.view(), b.view(), epilogue, random,
                        tally);
  }
  EXPECT_GT(tally.determined, 2000);
  EXPECT_GT(tally.bounded, 10000);
  EXPECT_LT(tally.without_verdict, 2000);
}

Allowed allowed_for(const std::vector<Block>& a, const std::vector<Block>& b, const Epilogue& epilogue = {}) {
  return gemm_allowed(Quantized::row(a).view(), Quantized::row(b).view(), epilogue)[0];
}

Allowed weight_only(std::vector<float> a, const Epilogue& epilogue = {}) {
  a.resize(16);
  return gemm_allowed(Floats(FloatType::bf16, 1, a).view(), Quantized::row({{1, {1, 1, 1}}}).view(),
                      epilogue)[0];
}

void expect_only(const Allowed& allowed, float value) {
  EXPECT_TRUE(allowed.determined);
  EXPECT_EQ(bits(allowed.low), bits(value));
  EXPECT_EQ(bits(allowed.high), bits(value));
}

TEST(Allowed, HopperReachesTheBound) {
  // After 2^16, each step loses all of a product just short of one ulp.
  std::vector<Block> a(257, {0x1.Ep-4F, {1}});
  std::vector<Block> b(257, {0x1p-4F, {1}});
  a[0] = b[0] = {256, {1}};
  const float by_hopper = gemm_sums(Quantized::row(a).view(), Quantized::row(b).view(), {hopper})[0];
  EXPECT_EQ(by_hopper, 0x1p16F);
  const Allowed allowed = allowed_for(a, b);
  EXPECT_TRUE(allowed.admits(by_hopper));
  EXPECT_FALSE(allowed.admits(std::nextafter(by_hopper, 0.0F)));
}

TEST(Allowed, SubnormalActivationsAreCutEarly) {
  // 2^-133 sets E as 2^-126 would, and so cuts a product that FP32 could hold beside it.
  std::vector<float> values(32);
  values[0] = values[16] = 0x1p-133F;
  const Floats a(FloatType::bf16, 1, values);
  const Quantized b = Quantized::row({{0x1p16F, {4}}, {0x1p-1F, {1}}}, ue5m3);
  std::vector<std::int32_t> together(32);
  for (int i = 0; i < 32; ++i) together[i] = i / 2 + i % 2 * 16;
  const float by_ampere = gemm_sums(a.view(), b.view(), {.model = ampere, .k_order = together})[0];
  EXPECT_NE(by_ampere, gemm_sums(a.view(), b.view(), {exact})[0]);
  EXPECT_TRUE(gemm_allowed(a.view(), b.view(), {})[0].admits(by_ampere));
}

TEST(Allowed, ASingleProductMayUnderflow) {
  std::vector<float> values(16);
  values[0] = 0x1.8p-132F;
  const Floats a(FloatType::bf16, 1, values);
  const Allowed allowed =
      gemm_allowed(a.view(), Quantized::row({{0x1p-17F, {1}}}, ue5m3).view(), {.alpha = 0x1p49F})[0];
  EXPECT_TRUE(allowed.admits(0x1p-100F));
  EXPECT_TRUE(allowed.admits(0x1p-99F));
  EXPECT_FALSE(allowed.admits(0x1p-98F));
}

TEST(Allowed, ErrorsMayCarryASumIntoTheNextBinade) {
  // The sum is 2^-4 short of 2^16, where the ulp doubles to 2^-7; 34 errors of almost 2^-8 would pass it.
  std::vector<Block> a(30, {0x1p-9F, {0.5F}});
  std::vector<Block> b = a;
  a.insert(a.end(), {{240, {1}}, {15, {1}}, {0.9375F, {1}}, {0x1.Ep-5F, {1}}});
  b.insert(b.end(), 4, {256, {1}});
  a.push_back({0x1.Ep-5F, {1}});
  b.push_back({16, {1}});
  const Allowed allowed = allowed_for(a, b);
  EXPECT_TRUE(allowed.admits(0x1p16F - 0x1p-4F - 33 * 0x1p-7F));
  EXPECT_FALSE(allowed.admits(0x1p16F - 0x1p-4F - 35 * 0x1p-7F));
}

TEST(Allowed, IsDeterminedUpTo24Bits) {
  const Block large{64, {1}};
  expect_only(allowed_for({large, {0x1p-5F, {1}}}, {large, {0x1p-6F, {1}}}), 0x1.000002p12F);
  EXPECT_FALSE(allowed_for({large, {0x1p-6F, {1}}}, {large, {0x1p-6F, {1}}}).determined);
}

TEST(Allowed, ZerosCostNothing) {
  std::vector<Block> a(500, {448, {6, 0}});
  std::vector<Block> b(500, {0x1p-9F, {0, 0.5F}});
  a[7] = b[7] = {256, {1}};
  a[400] = b[400] = {0x1p-9F, {1}};
  const Allowed allowed = allowed_for(a, b);
  EXPECT_LE(bits(allowed.high) - bits(allowed.low), 3U);
}

TEST(Allowed, TheDocumentedRecipeIsDetermined) {
  constexpr int kSize = 20;
  Random random(14);
  Quantized a = random.quantized(kSize, 4096, e4m3);
  Quantized b = random.quantized(kSize, 4096, ue5m3);
  for (auto& code : a.scales) code = static_cast<std::uint8_t>(0x38 + 8 * random.between(0, 2));
  for (auto& code : b.scales) code = static_cast<std::uint8_t>(0x78 + 8 * random.between(0, 2));
  a.amax = 2688.0F / 4;
  b.amax = 688128.0F * 2;
  std::vector<float> integers(std::size_t{kSize} * kSize);
  for (float& value : integers) value = static_cast<float>(random.between(-256, 256));
  const Floats c(FloatType::bf16, kSize, integers);
  const Floats bias(FloatType::bf16, 1, {integers.begin(), integers.begin() + kSize});
  const Epilogue epilogue{1.5F, -0.5F, c.view(), bias.view()};
  const std::vector<float> expected =
      apply_epilogue(a.view(), b.view(), gemm_sums(a.view(), b.view(), {}), epilogue, EpilogueOrder::fused);
  const std::vector<Allowed> allowed = gemm_allowed(a.view(), b.view(), epilogue);
  for (std::size_t i = 0; i < allowed.size(); ++i) expect_only(allowed[i], expected[i]);
}

TEST(Allowed, AnInexactFactorCostsAFewUlps) {
  Quantized a = Quantized::row({{1, {1, 2, 3}}});
  a.amax = 1.1F;
  const Allowed allowed = gemm_allowed(a.view(), a.view(), {})[0];
  EXPECT_FALSE(allowed.determined);
  EXPECT_LE(bits(allowed.high) - bits(allowed.low), 17U);
}

TEST(Allowed, RowScalesMayFollowTheConstant) {
  const std::vector<float> amax{2688.0F / 4};
  int inexact = 0;
  for (const float first : {0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F}) {
    for (const float second : {0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F}) {
      const Quantized row = Quantized::row({{1, {first, second, 3}}});
      Nvfp4Matrix a = row.view();
      a.row_amax = amax;
      const float sum = first * first + second * second + 9;
      const float result = (sum * (1 / (2688.0F * 2688.0F))) * (amax[0] * amax[0]);
      EXPECT_TRUE(gemm_allowed(a, a, {})[0].admits(result)) << sum;
      inexact += result != sum / 16 ? 1 : 0;
    }
  }
  EXPECT_GT(inexact, 0);
}

TEST(Allowed, RejectsADroppedBlockInALongSum) {
  Random random(15);
  Quantized a{32, 2048, e4m3, std::vector<std::uint8_t>(32768), std::vector<std::uint8_t>(4096)};
  for (auto& pair : a.data) pair = static_cast<std::uint8_t>(random.between(0, 255));
  for (auto& code : a.scales) code = static_cast<std::uint8_t>(random.between(0x60, 0x7E));
  Quantized faulty = a;
  for (int row = 0; row < 32; ++row) faulty.scales[row * 128 + 127] = 0;
  const std::vector<Allowed> allowed = gemm_allowed(a.view(), a.view(), {});
  const std::vector<float> sums = gemm_sums(faulty.view(), a.view(), {hopper});
  int rejected = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) rejected += allowed[i].admits(sums[i]) ? 0 : 1;
  EXPECT_GT(rejected, 850);
}

TEST(Allowed, NanAndInfinityAreDetermined) {
  const Floats infinite(FloatType::f32, 1, {INFINITY});
  expect_only(allowed_for({{NAN, {}}}, {{1, {1}}}), kNan);
  expect_only(weight_only({1}, {.alpha = NAN}), kNan);
  expect_only(weight_only({-INFINITY, 1}), -INFINITY);
  expect_only(weight_only({-INFINITY, INFINITY}), kNan);
  expect_only(weight_only({0, 0, 0, INFINITY}), kNan);
  expect_only(weight_only({INFINITY}, {.alpha = 0}), kNan);
  expect_only(weight_only({1}, {.bias = infinite.view()}), INFINITY);
  expect_only(weight_only({INFINITY}, {.beta = -1, .c = infinite.view()}), kNan);
  expect_only(weight_only({0x1p127F}, {.alpha = 4}), INFINITY);
  EXPECT_TRUE(weight_only({NAN}).admits(-NAN));
  EXPECT_FALSE(weight_only({NAN}).admits(0));
  EXPECT_FALSE(weight_only({1}).admits(NAN));
}

TEST(Allowed, APossibleOverflowGivesNoVerdictAndAdmitsNothing) {
  const Floats infinite(FloatType::f32, 1, {-INFINITY});
  for (const Allowed& allowed :
       {weight_only({0x1p127F, 0x1p127F, -0x1p127F}), weight_only({0x1p127F, 0x1p127F, -INFINITY}),
        weight_only({1}, {.alpha = 0x1p120F}), weight_only({1}, {.alpha = 0x1p-140F}),
        weight_only({0x1p127F}, {.alpha = 4, .bias = infinite.view()})}) {
    EXPECT_FALSE(allowed.has_verdict());
    EXPECT_FALSE(allowed.determined);
    for (const float value : {0.0F, FLT_MAX, INFINITY, NAN}) EXPECT_FALSE(allowed.admits(value));
  }
}

TEST(Allowed, ZeroHasASign) {
  expect_only(weight_only({1, -1}), 0.0F);
  EXPECT_FALSE(weight_only({1, -1}).admits(-0.0F));
  const Allowed negated = weight_only({1, -1}, {.alpha = -1});
  EXPECT_FALSE(negated.determined);
  EXPECT_EQ(bits({negated.low, negated.high}), bits({-0.0F, 0.0F}));
}

TEST(Allowed, AnyDimensionMayBeZeroButKHasALimit) {
  const Nvfp4Matrix no_rows{0, 16};
  const Nvfp4Matrix no_cols{1, 0};
  const Nvfp4Matrix too_long{0, (1 << 22) + 16};
  EXPECT_TRUE(gemm_allowed(no_rows, Quantized::row({{}}).view(), {}).empty());
  expect_only(gemm_allowed(no_cols, no_cols, {})[0], 0.0F);
  EXPECT_THROW(gemm_allowed(too_long, too_long, {}), std::invalid_argument);
}

}  // namespace
}  // namespace fp4check::reference::testing
