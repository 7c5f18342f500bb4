#include "reference/support/operands.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/slow/formats.hpp"

namespace fp4check::reference::testing {

std::vector<std::uint32_t> bits(const std::vector<float>& values) {
  std::vector<std::uint32_t> all(values.size());
  std::transform(values.begin(), values.end(), all.begin(), [](float value) { return bits(value); });
  return all;
}

Floats::Floats(FloatType float_type, std::int64_t row_count, const std::vector<float>& values)
    : type(float_type), rows(row_count), cols(rows == 0 ? 0 : std::ssize(values) / rows) {
  for (const float value : values) {
    const std::uint32_t code = encode_float(type, value);
    for (std::int64_t i = 0; i < size_of(type); ++i)
      bytes.push_back(static_cast<std::uint8_t>(code >> 8 * i));
  }
}

Quantized Quantized::row(const std::vector<Block>& blocks, ScaleType type) {
  Quantized matrix{1, std::ssize(blocks) * kBlockSize, type};
  for (Block block : blocks) {
    matrix.scales.push_back(static_cast<std::uint8_t>(encode_scale(type, block.scale)));
    block.elements.resize(kBlockSize);
    for (std::int64_t k = 0; k < kBlockSize; k += 2) {
      const auto low = static_cast<unsigned>(encode_e2m1(block.elements[k]));
      const auto high = static_cast<unsigned>(encode_e2m1(block.elements[k + 1]));
      matrix.data.push_back(static_cast<std::uint8_t>(low | high << 4));
    }
  }
  return matrix;
}

float Random::value(int lowest_exponent, int highest_exponent) {
  const auto significand = static_cast<float>(between(1 << 23, (1 << 24) - 1));
  const float magnitude = std::ldexp(significand, between(lowest_exponent, highest_exponent) - 23);
  return between(0, 1) == 0 ? magnitude : -magnitude;
}

std::vector<std::int32_t> Random::permutation(int length) {
  std::vector<std::int32_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < length; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

std::vector<std::int32_t> Random::block_permutation(int blocks) {
  std::vector<std::int32_t> order;
  for (const std::int32_t block : permutation(blocks)) {
    for (const std::int32_t k : permutation(16)) order.push_back(16 * block + k);
  }
  return order;
}

Quantized Random::quantized(std::int64_t rows, std::int64_t cols, ScaleType type) {
  const slow::Format::Definition& format = slow::scale_format(type).definition();
  const auto largest_code = static_cast<int>(format.largest_finite_code);
  Quantized matrix{rows, cols, type};
  for (std::int64_t row = 0; row < rows; ++row) {
    const bool whole_range = between(0, 1) == 0;
    const int low = whole_range ? 0 : between(0, largest_code);
    const int high = whole_range ? largest_code : std::min(low + between(0, 40), largest_code);
    const int one_in = between(0, 3) == 0 ? 6 : 1;
    const int last_element_code = between(0, 2) == 0 ? 7 : 15;
    const auto element = [&] { return between(1, one_in) == 1 ? between(0, last_element_code) : 0; };
    for (std::int64_t k = 0; k < cols; k += 2) {
      const int first = element();
      matrix.data.push_back(static_cast<std::uint8_t>(first | element() << 4));
    }
    for (std::int64_t k = 0; k < cols; k += kBlockSize) {
      const int ignored_bit = format.sign_bit != 0 ? between(0, 1) << 7 : 0;
      matrix.scales.push_back(static_cast<std::uint8_t>(between(low, high) | ignored_bit));
    }
  }
  return matrix;
}

Floats Random::floats(FloatType type, std::int64_t rows, std::int64_t cols, int lowest_exponent,
                      int highest_exponent) {
  std::vector<float> values;
  for (std::int64_t row = 0; row < rows; ++row) {
    const bool whole_range = between(0, 4) == 0;
    const int low = whole_range ? lowest_exponent : between(lowest_exponent, highest_exponent);
    const int high = whole_range ? highest_exponent : std::min(low + between(0, 50), highest_exponent);
    const int one_in = between(0, 3) == 0 ? 6 : 1;
    const bool has_signs = between(0, 2) != 0;
    for (std::int64_t k = 0; k < cols; ++k) {
      const float x = between(1, one_in) == 1 ? value(low, high) : 0;
      values.push_back(has_signs ? x : std::fabs(x));
    }
  }
  return {type, rows, values};
}

}  // namespace fp4check::reference::testing
