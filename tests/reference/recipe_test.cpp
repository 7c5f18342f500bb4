// The training recipe and the other dialects: against the slow model, published answers, and their
// properties.
#include "reference/slow/recipe.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "fp4check/reference/dequantize.hpp"
#include "reference/slow/formats.hpp"
#include "reference/slow/quantize.hpp"
#include "reference/support/compare.hpp"
#include "reference/support/inputs.hpp"
#include "reference/support/options.hpp"

namespace fp4check::test {
namespace {

using namespace reference;

constexpr Shape kShape{32, 48};
constexpr std::array kRules{Stochastic::te, Stochastic::cvt_rs};
constexpr BlockShape kSquare = BlockShape::square_16x16;

std::vector<float> decoded(const Input& x, const QuantizeOptions& options, const Recipe& recipe) {
  const Quantized quantized = quantize(x.view(), options, recipe);
  return slow::from_bytes(FloatType::f32, dequantize(view_of(quantized, x.shape, options), FloatType::f32));
}

Bytes transform(const Input& x, std::optional<HadamardSum> sum) {
  return columnwise_values(x.view(), equal_groups(1, x.shape.rows), sum);
}

// Random123's kat_vectors.
TEST(Philox, GivesThePublishedAnswers) {
  for (const auto generator :
       {reference::philox, +[](PhiloxWords c, std::uint64_t k) { return slow::philox(c, k); }}) {
    EXPECT_EQ(generator({}, 0), (PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
    EXPECT_EQ(generator({~0U, ~0U, ~0U, ~0U}, ~0ULL),
              (PhiloxWords{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
    EXPECT_EQ(generator({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
              (PhiloxWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
  }
}

TEST(Stochastic, EachRuleIsTheSlowModelsAndGivesANeighbour) {
  Random random(1);
  const std::vector<float> probes = conversion_probes();
  for (std::size_t i = 0; i < probes.size(); i += 5) {
    const auto word = static_cast<std::uint32_t>(i % 3 == 0 ? ~0ULL : random.bits());
    const int position = random.between(0, 3);
    const Neighbours neighbours = neighbours_of(probes[i]);
    for (const Stochastic rule : kRules) {
      const E2m1Code code = encode_e2m1(probes[i], rule, word, position);
      ASSERT_EQ(static_cast<std::uint32_t>(code), slow::round_stochastically(probes[i], rule, word, position))
          << probes[i];
      ASSERT_TRUE(code == neighbours.toward_zero || code == neighbours.away_from_zero) << probes[i];
    }
  }
}

TEST(Stochastic, OverAllRandomBitsAValueRisesByItsFractionOfTheGap) {
  for (const auto& [rule, levels] : {std::pair{Stochastic::te, 256.0F}, {Stochastic::cvt_rs, 65536.0F}}) {
    for (int position = 0; position < 4; ++position) {
      const float value = std::array{0.1F, -1.9F, 2.7F, 5.999F}[position];
      float rises = 0;
      for (std::uint32_t bits = 0; bits < 65536; ++bits) {
        const std::uint32_t word = (bits & 0xFF) * 0x0101 + (bits >> 8) * 0x01010000;
        if (encode_e2m1(value, rule, word, position) == neighbours_of(value).away_from_zero) ++rises;
      }
      EXPECT_EQ(rises / 65536, std::floor(levels * neighbours_of(value).fraction) / levels) << value;
    }
  }
}

TEST(Recipe, EveryVariantIsTheSlowModels) {
  const Recipe recipes[] = {{},
                            {.block = kSquare},
                            {.four_over_six = FourOverSix::mae},
                            {.four_over_six = FourOverSix::mse},
                            {.block = kSquare, .four_over_six = FourOverSix::mae},
                            {.fast_math = true},
                            {.stochastic = Stochastic::te},
                            {.fast_math = true, .stochastic = Stochastic::cvt_rs}};
  Random random(2);
  for (Recipe recipe : recipes) {
    for (const Content content : kContents) {
      for (const FloatType type : kFloatTypes) {
        const Input x = random_input(random, content, type, kShape);
        const std::vector<float> of_row = row_amax(x.view());
        QuantizeOptions options{kScaleTypes[random.between(0, 1)], kLayouts[random.between(0, 2)]};
        if (random.between(0, 1) == 0)
          options.scale_max = options.scale_type == ScaleType::e4m3 ? 256 : 65536;
        const int scope = random.between(recipe.block == kSquare ? 1 : 0, 4);
        if (scope == 0) options.row_amax = of_row;
        if (scope > 1) options.amax = slow::amax(x.values);
        recipe.random = {random.bits(), random.bits(), random.between(0, 1) == 0,
                         16LL << random.between(0, 34)};
        ASSERT_TRUE(same_quantized(quantize(x.view(), options, recipe),
                                   slow::quantize(x.values, kShape.cols, options, recipe)))
            << name_of(content) << ' ' << name_of(type) << ", scope " << scope;
      }
    }
  }
}

TEST(Recipe, ThreadsChangeNothing) {
  Random random(3);
  const Input x = random_input(random, Content::fading_blocks, FloatType::bf16, {144, 1040});
  const QuantizeOptions options{.amax = slow::amax(x.values)};
  const Recipe recipe{.stochastic = Stochastic::te, .random = {5, 6}};
  EXPECT_TRUE(
      same_quantized(quantize(x.view(), options, recipe), slow::quantize(x.values, 1040, options, recipe)));
  EXPECT_TRUE(same_bytes(transform(x, HadamardSum::butterfly),
                         slow::to_bytes(x.type, slow::hadamard(slow::transposed(x.values, 1040)))));
}

TEST(Recipe, BothOrientationsOfSquareBlocksDecodeToOneMatrix) {
  Random random(4);
  for (const Content content : {Content::ordinary, Content::fading_blocks, Content::e4m3_ties}) {
    const Input x = random_input(random, content, FloatType::bf16, kShape);
    const Input transpose =
        make_input(x.type, {kShape.cols, kShape.rows}, slow::transposed(x.values, kShape.cols));
    const QuantizeOptions options{.amax = slow::amax(x.values)};
    const std::vector<float> expected =
        slow::transposed(decoded(x, options, {.block = kSquare}), kShape.cols);
    EXPECT_EQ(decoded(transpose, options, {.block = kSquare}), expected);
    EXPECT_NE(decoded(transpose, options, {}), slow::transposed(decoded(x, options, {}), kShape.cols));
  }
}

TEST(Recipe, WithAnAmaxForEachRowEachIsATensorOfItsOwn) {
  Random random(5);
  const Input x = random_input(random, Content::fading_blocks, FloatType::f32, {3, 2064});
  const std::vector<float> of_row = row_amax(x.view());
  const std::vector<float> together = decoded(x, {.row_amax = of_row}, {});
  for (std::int64_t row = 0; row < 3; ++row) {
    const Input alone = make_input(x.type, {1, 2064}, {&x.values[row * 2064], &x.values[row * 2064] + 2064});
    EXPECT_EQ(of_row[row], slow::amax(alone.values));
    EXPECT_TRUE(std::ranges::equal(decoded(alone, {.amax = of_row[row]}, {}),
                                   std::span(together).subspan(row * 2064, 2064)));
  }
}

TEST(Recipe, FourOverSixMapsTheAmaxToFourOnlyIfThatIsBetter) {
  // Three quarters of the amax is a code only under 4, and a twelfth only under 6; the amax alone is a tie.
  for (const auto& [second, scale] : {std::pair{4.5F, 0x3C}, {0.5F, 0x38}, {0.0F, 0x38}}) {
    const Input x = make_input(FloatType::f32, {1, 16}, {6, second});
    EXPECT_EQ(quantize(x.view(), {}, {.four_over_six = FourOverSix::mse}).scales[0], scale) << second;
  }
}

TEST(Recipe, SenselessCombinationsAreRefused) {
  const Input x = make_input(FloatType::f16, {16, 16}, {});
  const std::vector<float> of_row(16);
  EXPECT_THROW(quantize(x.view().row_range(0, 8), {}, {.block = kSquare}), std::invalid_argument);
  EXPECT_THROW(quantize(x.view(), {.row_amax = of_row}, {.block = kSquare}), std::invalid_argument);
  EXPECT_THROW(quantize(x.view(), {}, {.four_over_six = FourOverSix::mae, .stochastic = Stochastic::te}),
               std::invalid_argument);
  EXPECT_THROW(quantize(x.view(), {.scale_max = 512}), std::invalid_argument);
  EXPECT_THROW(transform(x, HadamardSum::butterfly), std::invalid_argument);
  EXPECT_THROW(columnwise_values(x.view(), equal_groups(2, 16), std::nullopt), std::invalid_argument);
}

TEST(Columnwise, EachGroupIsItsOwnTranspose) {
  Random random(6);
  const Groups groups{{0, 16, 16, 96}};
  for (const FloatType type : kFloatTypes) {
    const Input x = random_input(random, Content::ordinary, type, {112, 48});
    std::vector<float> expected = slow::transposed({&x.values[0], &x.values[16L * 48]}, 48);
    for (const float value : slow::transposed({&x.values[16L * 48], &x.values[96L * 48]}, 48))
      expected.push_back(value);
    EXPECT_TRUE(
        same_bytes(columnwise_values(x.view(), groups, std::nullopt), slow::to_bytes(type, expected)));
  }
  EXPECT_EQ(columnwise_scale_offsets(groups, 48, ScaleLayout::linear),
            (std::vector<std::int64_t>{0, 48, 48, 288}));
  EXPECT_EQ(columnwise_scale_offsets(groups, 48, ScaleLayout::tiled_128x4),
            (std::vector<std::int64_t>{0, 512, 512, 1536}));
}

TEST(Hadamard, TheButterflyIsTheSlowModelsOnAnyInput) {
  Random random(7);
  for (const Content content : kContents) {
    const Input x = random_input(random, content, FloatType::bf16, kShape);
    EXPECT_TRUE(same_bytes(transform(x, HadamardSum::butterfly),
                           slow::to_bytes(x.type, slow::hadamard(slow::transposed(x.values, kShape.cols)))))
        << name_of(content);
  }
}

TEST(Hadamard, TheTwoSumsAgreeWhereTheyAreExactAndNotElsewhere) {
  Random random(8);
  std::vector<float> values(kShape.rows * kShape.cols);
  for (float& value : values) value = static_cast<float>(random.between(-255, 255) * random.between(0, 1));
  const Input exact = make_input(FloatType::bf16, kShape, values);
  EXPECT_TRUE(same_bytes(transform(exact, HadamardSum::hopper), transform(exact, HadamardSum::butterfly)));
  // Tensor cores cut the small term before the large ones cancel.
  const Input cancelling = make_input(FloatType::bf16, {16, 1}, {0x1p30F, -0x1p30F, 1});
  EXPECT_EQ(slow::from_bytes(FloatType::bf16, transform(cancelling, HadamardSum::butterfly))[0], 0.25F);
  EXPECT_EQ(slow::from_bytes(FloatType::bf16, transform(cancelling, HadamardSum::hopper))[0], 0);
}

float rounded_reciprocal(float value) { return 1 / value; }

// Off by -kUlps, 0 or kUlps, as its argument's significand has it.
template <int kUlps>
float sloppy_reciprocal(float value) {
  const auto choice = static_cast<int>((std::bit_cast<std::uint32_t>(value) & 0x7FFFFF) % 3) - 1;
  return std::bit_cast<float>(std::bit_cast<std::int32_t>(1 / value) + choice * kUlps);
}

TEST(Dialects, EachIsTheSlowModels) {
  Random random(9);
  for (const DialectFacts& facts : std::span(kDialects).subspan(1)) {
    for (const Content content : kContents) {
      for (const FloatType type : kFloatTypes) {
        const Input x = random_input(random, content, type, kShape);
        const float global = global_scale_of(facts.dialect, slow::amax(x.values), type);
        ASSERT_TRUE(
            same_quantized(quantize_as(x.view(), {.dialect = facts.dialect, .global = global}),
                           slow::quantize_as(facts.dialect, x.values, type, global, rounded_reciprocal)))
            << facts.name << ' ' << name_of(content) << ' ' << name_of(type);
      }
    }
  }
}

TEST(Dialects, OneUlpReciprocalsAreFoundAndLargerErrorsAreNot) {
  Random random(10);
  int needed_a_search = 0;
  int beyond_the_search = 0;
  for (int round = 0; round < 12; ++round) {
    const Dialect dialect = round % 2 == 0 ? Dialect::vllm : Dialect::flashinfer;
    const Input x = random_input(random, Content::e4m3_ties, FloatType::f32, kShape);
    DialectOptions options{.dialect = dialect,
                           .global = global_scale_of(dialect, slow::amax(x.values), x.type)};
    const auto is_reproduced = [&](float (*rcp)(float), bool search) {
      const Quantized observed =
          slow::quantize_as(dialect, x.values, x.type, options.global.value_or(1), rcp);
      options.reciprocals.reset();
      if (search) options.reciprocals = closest_reciprocals(x.view(), options, view_of(observed, kShape, {}));
      return static_cast<bool>(same_quantized(quantize_as(x.view(), options), observed));
    };
    EXPECT_TRUE(is_reproduced(sloppy_reciprocal<1>, true));
    EXPECT_TRUE(are_within_one_ulp(options.reciprocals.value_or(Reciprocals{}), options.global.value_or(1)));
    needed_a_search += is_reproduced(sloppy_reciprocal<1>, false) ? 0 : 1;
    beyond_the_search += is_reproduced(sloppy_reciprocal<4>, true) ? 0 : 1;
  }
  EXPECT_GT(needed_a_search, 6);
  EXPECT_GT(beyond_the_search, 6);
}

// As TransformerEngine's fused kernel gave, emulated.
TEST(Recipe, PropagatedNanSpoilsItsBlockAndAnInfiniteAmaxSpoilsAll) {
  std::vector<float> values(48, -1);
  values[16] = NAN;
  values[32] = INFINITY;
  const Bytes x = slow::to_bytes(FloatType::bf16, values);
  const auto under = [&](float amax) {
    return quantize({FloatType::bf16, 1, 48, x}, {.amax = amax}, {.propagates_nan = true});
  };
  EXPECT_EQ(under(1).scales, (Bytes{0x7E, 0x7F, 0x7E}));
  EXPECT_EQ(under(1).data[7], 0xFF);
  EXPECT_EQ(under(1).data[15], 0x77);
  EXPECT_EQ(under(INFINITY).scales, (Bytes{0, 0x7F, 0x7F}));
  EXPECT_EQ(under(INFINITY).data, Bytes(24, 0x77));
}

// As the libraries' kernels gave, emulated.
TEST(Dialects, VllmAndFlashinferZeroABlockWithoutAScaleAndKeepABlockOfNan) {
  std::vector<float> values(16, 0x1p-20F);
  values.resize(32, NAN);
  const Bytes x = slow::to_bytes(FloatType::bf16, values);
  for (const Dialect dialect : {Dialect::vllm, Dialect::flashinfer}) {
    const Quantized result = quantize_as({FloatType::bf16, 1, 32, x}, {.dialect = dialect, .global = 1.0F});
    EXPECT_EQ(result.scales, (Bytes{0, 0x7F}));
    EXPECT_EQ(result.data, (Bytes{0, 0, 0, 0, 0, 0, 0, 0, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77, 0x77}));
  }
}

TEST(Dialects, DequantizeFollowsEachFormula) {
  const Bytes data{0x38, 0, 0, 0, 0, 0, 0, 0};  // -0 and 1.5.
  const Bytes scales{0x3B};                     // 1.375.
  const Nvfp4Matrix matrix{.rows = 1, .cols = 16, .data = data, .scales = scales, .amax = 0.3F};
  const auto y = [&](Dialect dialect) {
    return slow::from_bytes(FloatType::f32, dequantize_as(dialect, matrix, FloatType::f32));
  };
  EXPECT_TRUE(same_float(y(Dialect::torchao)[0], -0.0F));
  EXPECT_TRUE(same_float(y(Dialect::modelopt)[0], 0.0F));
  EXPECT_EQ(y(Dialect::torchao)[1], 1.5F * (0.3F * 1.375F));
  EXPECT_EQ(y(Dialect::compressed_tensors)[1], 6.875F);
  EXPECT_THROW(y(Dialect::vllm), std::invalid_argument);
}

}  // namespace
}  // namespace fp4check::test
