#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>

#include "reference/slow/gemm.hpp"
#include "reference/support/operands.hpp"

// Declared here, since a linter may have no omp.h.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace fp4check::reference::testing {
namespace {

using enum Accumulation;
using enum ScaleType;
constexpr std::array kModels{exact, ampere, hopper, blackwell_fp4};

std::uint32_t sum_bits(const SumOrder& order, const std::vector<Block>& a, const std::vector<Block>& b,
                       ScaleType type = e4m3) {
  return bits(gemm_sums(Quantized::row(a, type).view(), Quantized::row(b, type).view(), order)[0]);
}

std::vector<SumOrder> orders_of(Accumulation model, Random& random) {
  const auto shuffle = [&](int blocks) {
    return model == blackwell_fp4 ? random.block_permutation(blocks) : random.permutation(16 * blocks);
  };
  return {{.model = model},
          {.model = model, .split_length = 80},
          {.model = model, .k_order = shuffle(4)},
          {.model = model, .k_order = shuffle(3), .split_length = 32},
          {.model = model, .k_order = random.block_permutation(20), .split_length = 16}};
}

void expect_slow_sums(const GemmLeft& a, const Nvfp4Matrix& b, const SumOrder& order) {
  EXPECT_EQ(bits(gemm_sums(a, b, order)), bits(slow_sums(a, b, order)))
      << "model " << static_cast<int>(order.model) << ", period " << order.k_order.size() << ", split "
      << order.split_length;
}

TEST(Sums, Nvfp4EqualsTheSlowModel) {
  Random random(2);
  for (const ScaleType a_type : {e4m3, ue5m3}) {
    for (const ScaleType b_type : {e4m3, ue5m3}) {
      const Quantized a = random.quantized(7, 176, a_type);
      const Quantized b = random.quantized(19, 176, b_type);
      for (const Accumulation model : kModels) {
        for (const SumOrder& order : orders_of(model, random)) expect_slow_sums(a.view(), b.view(), order);
      }
    }
  }
}

TEST(Sums, WeightOnlyEqualsTheSlowModel) {
  Random random(3);
  for (const ScaleType type : {e4m3, ue5m3}) {
    for (const auto& [lowest, highest] : {std::pair{-134, 126}, {-60, 39}, {-60, -58}, {-134, -120}}) {
      const Floats a = random.floats(FloatType::bf16, 16, 144, lowest, highest);
      const Quantized b = random.quantized(5, 144, type);
      for (const Accumulation model : {exact, ampere, hopper}) {
        for (const SumOrder& order : orders_of(model, random)) expect_slow_sums(a.view(), b.view(), order);
      }
    }
  }
}

TEST(Sums, EveryTileIsInItsPlace) {
  Random random(4);
  for (const auto& [m, n] : {std::pair{131, 65}, {3, 520}}) {
    const Quantized a = random.quantized(m, 16, e4m3);
    const Floats unquantized = random.floats(FloatType::bf16, m, 16, -70, 10);
    const Quantized b = random.quantized(n, 16, e4m3);
    for (const Accumulation model : {exact, hopper, blackwell_fp4})
      expect_slow_sums(a.view(), b.view(), {model});
    for (const Accumulation model : {exact, hopper}) expect_slow_sums(unquantized.view(), b.view(), {model});
  }
}

TEST(Sums, DecodingToF16ChangesNothing) {
  Random random(5);
  const Quantized a = random.quantized(20, 64, e4m3);
  const Quantized b = random.quantized(20, 64, e4m3);
  for (const Accumulation model : {ampere, hopper})
    expect_slow_sums(a.view(), b.view(), {model, FloatType::f16});
}

TEST(Sums, TheLargestSignificandsDoNotOverflowAStep) {
  const Quantized b = Quantized::row(std::vector<Block>(4, {1.875F, std::vector<float>(16, 1)}));
  std::vector<float> values(64, 0x1.FEp0F);
  std::fill_n(values.begin(), 16, 0x1.FEp-5F);
  for (const Accumulation model : {ampere, hopper}) {
    expect_slow_sums(Floats(FloatType::bf16, 1, values).view(), b.view(), {model});
  }
}

// The smallest product there is, between runs of the largest that cancel.
TEST(Sums, ExactKeepsTheLastBitOfTheWidestSum) {
  const auto smallest = [](ScaleType type) { return decode_scale(type, ScaleCode{1}); };
  const auto row = [&](ScaleType type, int run, float first_element) {
    std::vector<Block> blocks(run, {largest_scale(type), std::vector<float>(16, first_element)});
    blocks.push_back({smallest(type), {0.5F}});
    blocks.insert(blocks.end(), run, {largest_scale(type), std::vector<float>(16, 6)});
    return Quantized::row(blocks, type);
  };
  for (const ScaleType a : {e4m3, ue5m3}) {
    for (const ScaleType b : {e4m3, ue5m3}) {
      for (const int run : {1, 100, 2047, 5000}) {
        EXPECT_EQ(bits(gemm_sums(row(a, run, -6).view(), row(b, run, 6).view(), {exact})[0]),
                  bits(smallest(a) * smallest(b) / 4))
            << run;
      }
    }
  }
}

TEST(Sums, ExactRoundsOnlyOnce) {
  // 2^32 + 2^8 is a tie, which 2^-36 breaks from beyond the reach of FP64.
  std::vector<Block> b{{0x1p16F, {1}}, {16, {1}}, {0x1p-17F, {0.5F}}};
  EXPECT_EQ(sum_bits({exact}, b, b, ue5m3), bits(0x1.000002p32F));
  b.pop_back();
  EXPECT_EQ(sum_bits({exact}, b, b, ue5m3), bits(0x1p32F));
}

// A's range crosses each limit between the ways of summing it, inside a block and across blocks.
TEST(Sums, ExactWeightOnlyHoldsAtEveryWidth) {
  constexpr std::int64_t kLength = 96;
  std::vector<float> values;
  for (int gap = 1; gap < 120; ++gap) {
    for (const bool same_block : {false, true}) {
      std::vector<float> row(kLength);
      std::fill_n(row.begin(), 15, 0x1.FEp0F);
      std::fill_n(row.begin() + 64, 15, -0x1.FEp0F);
      row[16] = 0x1.FEp-30F;
      row[80] = -0x1.FEp-30F;
      row[same_block ? 15 : 32] = std::ldexp(0x1.02p0F, -gap);
      values.insert(values.end(), row.begin(), row.end());
    }
  }
  std::vector<Block> blocks(6, {0x1.Ep15F, std::vector<float>(16, 6)});
  blocks[0].elements[15] = 0.5F;
  blocks[1].scale = blocks[5].scale = 0x1.Ep7F;
  blocks[2] = {0x1p-17F, {0.5F}};
  expect_slow_sums(Floats(FloatType::bf16, std::ssize(values) / kLength, values).view(),
                   Quantized::row(blocks, ue5m3).view(), {exact});
}

TEST(Sums, PlaceITakesElementKOrderI) {
  // The small product survives only in a later step than the two that cancel.
  const std::vector<Block> a{{0x1p-9F, {1}}, {256, {1, 1}}, {}};
  const std::vector<Block> b{{0x1p-9F, {1}}, {256, {1, -1}}, {}};
  std::vector<std::int32_t> rotation(48);
  for (int i = 0; i < 48; ++i) rotation[i] = (i + 16) % 48;
  EXPECT_EQ(sum_bits({.model = hopper}, a, b), bits(0.0F));
  EXPECT_EQ(sum_bits({.model = hopper, .k_order = rotation}, a, b), bits(0x1p-18F));
}

TEST(Sums, SplitsAreAddedToNearest) {
  const std::vector<Block> a{{256, {1}}, {0x1p-4F, {1.5F}}};
  const std::vector<Block> b{{256, {1}}, {0x1p-4F, {1}}};
  EXPECT_EQ(sum_bits({.model = hopper}, a, b), bits(0x1p16F));
  EXPECT_EQ(sum_bits({.model = hopper, .split_length = 16}, a, b), bits(0x1.000002p16F));
}

TEST(Blackwell, ABlockCountsIfAnyProductIsNotZero) {
  const Block small{0x1p-9F, {0.5F, 0.5F, 0.5F}};
  const auto beside_small = [&](const Block& a, const Block& b) {
    return sum_bits({blackwell_fp4}, {a, small}, {b, small});
  };
  // With E = 16, F = 34 would give 0, and F = 36 would keep all of 3 * 2^-20.
  EXPECT_EQ(beside_small({256, {1, 1}}, {256, {1, -1}}), bits(0x1p-19F));
  EXPECT_EQ(beside_small({256, {6, 6}}, {256, {6, -6}}), bits(0x1p-19F));
  EXPECT_EQ(beside_small({256, {1, 0}}, {256, {0, 1}}), bits(0x1.8p-19F));
}

TEST(Blackwell, Ue5m3SubnormalScalesKeepTheSmallestExponentAndZeroHasNone) {
  const Block small{0x1p-17F, std::vector<float>(15, 0.5F)};
  const auto beside_small = [&](float scale) {
    return sum_bits({blackwell_fp4}, {{0x1p16F, {1, 1}}, small}, {{scale, {1, -1}}, small}, ue5m3);
  };
  EXPECT_EQ(beside_small(0x1p-17F), bits(0x1p-33F));
  EXPECT_EQ(beside_small(0), bits(15 * 0x1p-36F));
}

TEST(Sums, ZeroIsPositive) {
  for (const Accumulation model : kModels) {
    EXPECT_EQ(sum_bits({model}, {{0, std::vector<float>(16, -1)}}, {{1, std::vector<float>(16, 1)}}), 0U);
  }
}

TEST(Sums, ANanScaleSpoilsItsRowOrColumnOnly) {
  Random random(6);
  for (const ScaleType type : {e4m3, ue5m3}) {
    for (const Accumulation model : kModels) {
      Quantized a = random.quantized(3, 96, type);
      Quantized b = random.quantized(3, 96, type);
      std::fill_n(a.data.begin() + 48, 8, 0);
      std::vector<float> expected = gemm_sums(a.view(), b.view(), {model});
      a.scales[6] = 0xFF;
      b.scales[17] = type == e4m3 ? 0x7F : 0xFF;
      for (const int i : {2, 3, 4, 5, 8}) expected[i] = kNan;
      EXPECT_EQ(bits(gemm_sums(a.view(), b.view(), {model})), bits(expected));
    }
  }
}

TEST(Sums, WeightOnlyCarriesInfinityAndNan) {
  std::vector<float> values(64);
  values[0] = -INFINITY;
  values[17] = INFINITY;
  values[32] = NAN;
  values[48] = 3;
  for (const Accumulation model : {exact, ampere, hopper}) {
    EXPECT_EQ(bits(gemm_sums(Floats(FloatType::bf16, 4, values).view(), Quantized::row({{2, {1}}}).view(),
                             {model})),
              bits({-INFINITY, kNan, kNan, 6}));
  }
}

TEST(Sums, EachOperandHasItsOwnScaleLayout) {
  Random random(7);
  const Quantized a = random.quantized(130, 80, e4m3);
  const Quantized b = random.quantized(9, 80, ue5m3);
  const auto a_scales = convert_scales(a.view().scale_grid(), a.scales, ScaleLayout::tiled_128x4);
  const auto b_scales = convert_scales(b.view().scale_grid(), b.scales, ScaleLayout::tiled_8x4);
  const Nvfp4Matrix tiled_a{a.rows, a.cols, a.data, a_scales, a.type, ScaleLayout::tiled_128x4};
  const Nvfp4Matrix tiled_b{b.rows, b.cols, b.data, b_scales, b.type, ScaleLayout::tiled_8x4};
  for (const Accumulation model : kModels) {
    EXPECT_EQ(bits(gemm_sums(tiled_a, tiled_b, {model})), bits(gemm_sums(a.view(), b.view(), {model})));
  }
}

TEST(Sums, AnyDimensionMayBeZero) {
  Random random(8);
  for (const auto& [m, n, k] : {std::array{0, 2, 16}, {2, 0, 16}, {2, 3, 0}}) {
    const Quantized a = random.quantized(m, k, e4m3);
    const Quantized b = random.quantized(n, k, e4m3);
    for (const Accumulation model : kModels) {
      EXPECT_EQ(bits(gemm_sums(a.view(), b.view(), {model})), std::vector<std::uint32_t>(a.rows * b.rows));
    }
  }
}

TEST(Sums, ThreadsAndRoundingModeChangeNothing) {
  Random random(9);
  const Quantized a = random.quantized(200, 512, ue5m3);
  const Quantized b = random.quantized(130, 512, ue5m3);
  const int threads = omp_get_max_threads();
  for (const Accumulation model : kModels) {
    const SumOrder order{.model = model, .split_length = 384};
    omp_set_num_threads(1);
    const auto expected = bits(gemm_sums(a.view(), b.view(), order));
    omp_set_num_threads(3);
    std::fesetround(FE_UPWARD);
    EXPECT_EQ(bits(gemm_sums(a.view(), b.view(), order)), expected);
    std::fesetround(FE_TONEAREST);
  }
  omp_set_num_threads(threads);
}

TEST(Sums, RefusesBadArguments) {
  Random random(10);
  const Quantized b = random.quantized(1, 32, e4m3);
  const Floats unquantized = random.floats(FloatType::bf16, 1, 32, 0, 1);
  const auto refuses = [&](const GemmLeft& a, const SumOrder& order) {
    EXPECT_THROW(gemm_sums(a, b.view(), order), std::invalid_argument);
  };
  refuses(random.quantized(1, 16, e4m3).view(), {});
  refuses(random.floats(FloatType::f16, 1, 32, 0, 1).view(), {});
  refuses(Nvfp4Matrix{2, 32, b.data, b.scales}, {});
  refuses(unquantized.view(), {blackwell_fp4});
  refuses(unquantized.view(), {hopper, FloatType::f16});
  refuses(random.quantized(1, 32, ue5m3).view(), {hopper, FloatType::f16});
  refuses(b.view(), {hopper, FloatType::f32});
  refuses(b.view(), {.k_order = random.permutation(8)});
  refuses(b.view(), {.k_order = std::vector<std::int32_t>(16)});
  refuses(b.view(), {.model = blackwell_fp4, .k_order = random.permutation(32)});
  refuses(b.view(), {.split_length = 8});
  refuses(b.view(), {.split_length = -16});
}

}  // namespace
}  // namespace fp4check::reference::testing
