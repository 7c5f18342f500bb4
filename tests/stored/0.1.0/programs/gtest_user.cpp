// Includes every installed header of the golden models, and calls every function in them.
#include <fp4check/gtest.hpp>
#include <fp4check/reference/accumulation.hpp>
#include <fp4check/reference/dequantize.hpp>
#include <fp4check/reference/dialects.hpp>
#include <fp4check/reference/formats.hpp>
#include <fp4check/reference/gemm.hpp>
#include <fp4check/reference/grouped.hpp>
#include <fp4check/reference/groups.hpp>
#include <fp4check/reference/layout.hpp>
#include <fp4check/reference/matrix.hpp>
#include <fp4check/reference/quantize.hpp>
#include <fp4check/reference/recipe.hpp>
#include <fp4check/reference/stochastic.hpp>

namespace {

using namespace fp4check::reference;
using Bytes = std::vector<std::uint8_t>;
using Counts = std::vector<std::int64_t>;
using testing::ElementsAre;

Bytes bytes_of(const std::vector<float>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + sizeof(float) * values.size()};
}

const Bytes kValues = bytes_of({0.5, 6, 2.5, -3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
const Bytes kDecoded = bytes_of({0.5, 6, 2, -3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
const Quantized kCodes{{0x71, 0xD4, 0, 0, 0, 0, 0, 0}, {0x38}};
const FloatMatrix kX{FloatType::f32, 1, kBlockSize, kValues};
const Nvfp4Matrix kMatrix{1, kBlockSize, kCodes.data, kCodes.scales, ScaleType::e4m3, ScaleLayout::linear};

TEST(Released, Matchers) {
  EXPECT_THAT(kCodes, fp4check::is_quantization_of(kX, {}));
  EXPECT_THAT(kDecoded, fp4check::is_dequantization_of(kMatrix, FloatType::f32));
  EXPECT_THAT(bytes_of({49.25}), fp4check::is_product_of(kMatrix, kMatrix, FloatType::f32));
  EXPECT_THAT(kValues, testing::Not(fp4check::is_dequantization_of(kMatrix, FloatType::f32)));
}

TEST(Released, Formats) {
  EXPECT_EQ(decode_e2m1(encode_e2m1(7)), kLargestE2m1);
  EXPECT_EQ(decode_scale(ScaleType::ue5m3, encode_scale(ScaleType::ue5m3, 1e9)), 114688);
  EXPECT_EQ(largest_scale(ScaleType::e4m3), 448);
  EXPECT_EQ(decode_float(FloatType::bf16, encode_float(FloatType::bf16, 257)), 256);
  EXPECT_EQ(convert_scales(kMatrix.scale_grid(), kCodes.scales, ScaleLayout::tiled_128x4).size(), 512);
  EXPECT_EQ((ScaleGrid{ScaleLayout::tiled_8x4, 9, 5}.offset(8, 4)), 96);
  EXPECT_EQ(kMatrix.code(0, 1), E2m1Code{7});
  EXPECT_EQ(kMatrix.scale(0, 0), ScaleCode{0x38});
  EXPECT_EQ(kX.row_range(0, 1).at(0, 3), -3);
}

TEST(Released, Recipe) {
  const auto [data, scales] = quantize(kX, {ScaleType::e4m3, ScaleLayout::linear, amax(kX)});
  EXPECT_EQ(data, kCodes.data);
  EXPECT_THAT(scales, ElementsAre(0x7E));
  EXPECT_THAT(row_amax(kX), ElementsAre(6));
  EXPECT_EQ(quantize(kX, {}, {.fast_math = true}).data, kCodes.data);
  EXPECT_EQ(scaled_elements(kX, {}, {})[2], 2.5);
  EXPECT_EQ(philox({}, 0)[0], 0x6627E8D5);
  EXPECT_EQ(encode_e2m1(2.5, Stochastic::te, 0xFF, 0), neighbours_of(2.5).away_from_zero);
  const Bytes zeros(1024);
  EXPECT_EQ(columnwise_values({FloatType::f32, 16, 16, zeros}, equal_groups(1, 16), {}), zeros);
  EXPECT_THAT(columnwise_scale_offsets(equal_groups(1, 16), 16, ScaleLayout::linear), ElementsAre(0, 16));
}

TEST(Released, Dialects) {
  EXPECT_EQ(kDialects.size(), 6);
  for (const auto& [dialect, name, global, serving] : kDialects) {
    EXPECT_EQ(global_scale_of(dialect, 2688, FloatType::f32), global == GlobalKind::amax ? 2688 : 1) << name;
    EXPECT_EQ(quantize_as(kX, {dialect}).data, kCodes.data) << name;
    EXPECT_TRUE(serving || dequantize_as(dialect, kMatrix, FloatType::f32) == kDecoded) << name;
  }
  EXPECT_EQ(reciprocals_for(4).of_global, 0.25);
  EXPECT_TRUE(are_within_one_ulp(closest_reciprocals(kX, {Dialect::vllm}, kMatrix), 1));
}

TEST(Released, Groups) {
  const Groups groups = groups_from_offsets(Counts{0, 0, 1}, OffsetsUnit::rows, 1, 16);
  EXPECT_EQ(groups.row_offsets, groups_from_counts(Counts{0, 1}, 1).row_offsets);
  EXPECT_THAT(scale_row_offsets(groups, ScaleLayout::tiled_8x4, ScaleOffsetRule::packed),
              ElementsAre(0, 0, 8));
  EXPECT_THAT(grouped_amax(kX, groups), ElementsAre(0, 6));
  EXPECT_EQ(grouped_quantize(kX, groups, {}).data, kCodes.data);
  const GroupedNvfp4Matrix grouped{16, kCodes.data, kCodes.scales};
  EXPECT_EQ(split_groups(grouped, groups).back().rows, 1);
  EXPECT_EQ(grouped_dequantize(grouped, groups, FloatType::f32), kDecoded);
}

TEST(Released, Gemm) {
  const std::vector<float> sums = gemm_sums(kMatrix, kMatrix, {Accumulation::hopper});
  EXPECT_THAT(apply_epilogue(kMatrix, kMatrix, sums, {.alpha = 2}, EpilogueOrder::fused), ElementsAre(98.5));
  const Allowed allowed = gemm_allowed(GemmLeft(kMatrix), kMatrix, {}).front();
  EXPECT_TRUE(allowed.has_verdict() && allowed.admits(49.25));
  const Bytes two{0, 0x40};
  const FloatMatrix row{FloatType::bf16, 1, 1, two};
  EXPECT_THAT(dot(Accumulation::exact, row, row, std::vector{1.0F}), ElementsAre(5));
}

}  // namespace
