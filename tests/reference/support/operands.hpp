// Matrices that own their bytes, and random ones that stress the models.
#pragma once

#include <bit>
#include <cstdint>
#include <random>
#include <vector>

#include "fp4check/reference/gemm.hpp"

namespace fp4check::reference::testing {

inline constexpr float kNan = std::bit_cast<float>(0x7FFFFFFF);

inline std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }
std::vector<std::uint32_t> bits(const std::vector<float>& values);

struct Floats {
  Floats(FloatType float_type, std::int64_t row_count, const std::vector<float>& values);
  [[nodiscard]] FloatMatrix view() const { return {type, rows, cols, bytes}; }

  FloatType type;
  std::int64_t rows;
  std::int64_t cols;
  std::vector<std::uint8_t> bytes;
};

struct Block {
  float scale;
  std::vector<float> elements;  // The rest are zero.
};

struct Quantized {
  // One row. Every value must be representable.
  static Quantized row(const std::vector<Block>& blocks, ScaleType type = ScaleType::e4m3);
  [[nodiscard]] Nvfp4Matrix view() const {
    return {rows, cols, data, scales, type, ScaleLayout::linear, amax};
  }

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  ScaleType type = ScaleType::e4m3;
  std::vector<std::uint8_t> data;
  std::vector<std::uint8_t> scales;
  std::optional<float> amax;
};

class Random {
 public:
  explicit Random(int seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  float value(int lowest_exponent, int highest_exponent);
  std::vector<std::int32_t> permutation(int length);
  // Permutes whole blocks, and the elements inside each.
  std::vector<std::int32_t> block_permutation(int blocks);

  // Rows differ in their range of magnitudes, their share of zeros and whether they have signs.
  Quantized quantized(std::int64_t rows, std::int64_t cols, ScaleType type);
  Floats floats(FloatType type, std::int64_t rows, std::int64_t cols, int lowest_exponent,
                int highest_exponent);

 private:
  std::mt19937 engine_;
};

}  // namespace fp4check::reference::testing
