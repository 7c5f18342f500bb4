// A GEMM operand as the models read it, and the parts of K that they read.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "conversion.hpp"
#include "fp4check/reference/gemm.hpp"
#include "fp4check/reference/internal/block_format.hpp"

namespace fp4check::reference {

// Indices along K, in the order in which they are summed: of elements, or of whole blocks.
using Places = std::span<const std::int64_t>;
using Blocks = std::span<const std::int64_t>;
inline constexpr std::int64_t kPadding = -1;  // In either list, it stands for zeros.

// The blocks that `places` visits, unless some 16 places do not make up one block.
std::optional<std::vector<std::int64_t>> whole_blocks(Places places);
std::vector<std::int64_t> first_indices(std::int64_t count);

struct GemmShape {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

// Validates both operands.
GemmShape gemm_shape(const GemmLeft& a, const Nvfp4Matrix& b);

// The exponent of the largest element times the largest scale, at most.
constexpr int greatest_exponent(const BlockFormat& format) {
  return format.element.greatest_exponent() + format.scale.greatest_exponent() + 1;
}

constexpr int lowest_bit(const BlockFormat& format) {
  return format.element.lowest_bit() + format.scale.lowest_bit();
}

// A value is element times scale. A BF16 matrix has only values.
class Operand {
 public:
  explicit Operand(const GemmLeft& matrix);

  // The same without signs, and with zero for BF16's infinities and NaNs.
  [[nodiscard]] Operand magnitudes() const;

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  // Null for BF16.
  [[nodiscard]] const BlockFormat* format() const { return format_; }

  // Each writes one row's results. Elements are doubled and scales halved, to make the elements integers.
  void read_values(std::int64_t row, Places places, float* values) const;
  void read_doubled_elements(std::int64_t row, Blocks blocks, std::int16_t* elements) const;
  void read_halved_scales(std::int64_t row, Blocks blocks, float* scales) const;

 private:
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::span<const std::uint8_t> bytes_;
  const BlockFormat* format_ = nullptr;
  std::vector<std::uint8_t> linear_scales_;
  std::array<float, 256> halved_scale_of_code_{};
  std::array<std::int16_t, 16> doubled_element_of_code_{};
  bool magnitudes_ = false;
};

}  // namespace fp4check::reference
