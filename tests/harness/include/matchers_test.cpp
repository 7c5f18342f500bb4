// The public GoogleTest matchers reject wrong results, and say where.
#include <bit>

#include "fp4check/gtest.hpp"

namespace fp4check {
namespace {

using reference::FloatType;
using Bytes = std::vector<std::uint8_t>;
using ::testing::HasSubstr;

template <class Value>
std::string objection(const ::testing::Matcher<const Value&>& matcher, const Value& value) {
  ::testing::StringMatchResultListener why;
  EXPECT_EQ(matcher.Matches(value), matcher.MatchAndExplain(value, &why));
  EXPECT_EQ(matcher.Matches(value), why.str().empty());
  return why.str();
}

Bytes bytes_of(float value) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(value);
  return {bytes.begin(), bytes.end()};
}

TEST(Matchers, QuantizationIsHeldToEveryBit) {
  const Bytes values(128, 0x40);
  const reference::FloatMatrix x{FloatType::bf16, 2, 32, values};
  const auto matcher = is_quantization_of(x, {.amax = 3});
  reference::Quantized got = reference::quantize(x, {.amax = 3});
  EXPECT_EQ(objection(matcher, got), "");
  got.scales[3] ^= 1;
  EXPECT_THAT(objection(matcher, got), HasSubstr("scales: 1 of 4 elements differ; first at row 1, col 1"));
  got.data[17] ^= 0x80;
  EXPECT_THAT(objection(matcher, got), HasSubstr("first at row 1, col 3: expected code 7, got 15"));
  got.data.pop_back();
  EXPECT_THAT(objection(matcher, got), HasSubstr("data has 31 bytes, not 32"));
}

TEST(Matchers, DequantizationTellsZerosApartButNotNans) {
  const Bytes data(16, 0x00);
  const Bytes scales{0x38, 0x7F};
  const reference::Nvfp4Matrix matrix{1, 32, data, scales};
  const auto matcher = is_dequantization_of(matrix, FloatType::bf16);
  Bytes got = reference::dequantize(matrix, FloatType::bf16);
  got[32] ^= 1;
  EXPECT_EQ(objection(matcher, got), "");
  got[3] = 0x80;
  EXPECT_THAT(objection(matcher, got), HasSubstr("1 of 32 elements differ; first at row 0, col 1"));
  got[33] = 0;
  EXPECT_THAT(objection(matcher, got), HasSubstr("2 of 32"));
}

TEST(Matchers, AnExactProductIsHeldToEveryBit) {
  const Bytes data(8, 0x33);
  const Bytes scales{0x38};
  const reference::Nvfp4Matrix matrix{1, 16, data, scales};
  const auto matcher = is_product_of(matrix, matrix, FloatType::f32);
  EXPECT_EQ(objection(matcher, bytes_of(36)), "");
  for (const float wrong : {std::nextafter(36.0F, 0.0F), std::nextafter(36.0F, 99.0F), NAN})
    EXPECT_THAT(objection(matcher, bytes_of(wrong)), HasSubstr("expected 36, got"));
}

}  // namespace
}  // namespace fp4check
