#include "gemm_operand.hpp"

#include <cmath>
#include <numeric>

#include "validation.hpp"

namespace fp4check::reference {

std::optional<std::vector<std::int64_t>> whole_blocks(Places places) {
  if (std::ssize(places) % kBlockSize != 0) return std::nullopt;
  std::vector<std::int64_t> blocks(places.size() / kBlockSize);
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    const std::int64_t block = places[i] == kPadding ? kPadding : places[i] / kBlockSize;
    if (i % kBlockSize == 0) blocks[i / kBlockSize] = block;
    if (blocks[i / kBlockSize] != block) return std::nullopt;
  }
  return blocks;
}

std::vector<std::int64_t> first_indices(std::int64_t count) {
  std::vector<std::int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

GemmShape gemm_shape(const GemmLeft& a, const Nvfp4Matrix& b) {
  validate(b);
  const auto* unquantized = std::get_if<FloatMatrix>(&a);
  require(unquantized == nullptr || unquantized->type == FloatType::bf16, "A must be NVFP4 or BF16");
  return std::visit(
      [&](const auto& left) {
        validate(left);
        require(left.cols == b.cols, "A and B differ in K");
        require(b.rows == 0 || left.rows <= (std::int64_t{1} << 52) / b.rows,
                "D has more than 2^52 elements");
        return GemmShape{left.rows, b.rows, b.cols};
      },
      a);
}

Operand::Operand(const GemmLeft& matrix) {
  if (const auto* unquantized = std::get_if<FloatMatrix>(&matrix)) {
    rows_ = unquantized->rows;
    cols_ = unquantized->cols;
    bytes_ = unquantized->bytes;
    return;
  }
  const auto& quantized = std::get<Nvfp4Matrix>(matrix);
  rows_ = quantized.rows;
  cols_ = quantized.cols;
  bytes_ = quantized.data;
  format_ = &nvfp4_with(quantized.scale_type);
  linear_scales_ = convert_scales(quantized.scale_grid(), quantized.scales, ScaleLayout::linear);
  for (std::uint32_t code = 0; code < halved_scale_of_code_.size(); ++code) {
    halved_scale_of_code_[code] = std::fabs(decode(format_->scale, code)) / 2;
  }
  for (std::uint32_t code = 0; code < doubled_element_of_code_.size(); ++code) {
    doubled_element_of_code_[code] = static_cast<std::int16_t>(2 * decode(format_->element, code));
  }
}

Operand Operand::magnitudes() const {
  Operand copy = *this;
  copy.magnitudes_ = true;
  std::copy_n(doubled_element_of_code_.begin(), 8, copy.doubled_element_of_code_.begin() + 8);
  return copy;
}

void Operand::read_values(std::int64_t row, Places places, float* values) const {
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto index = static_cast<std::size_t>(row * cols_ + places[i]);
    if (places[i] == kPadding) {
      values[i] = 0;
    } else if (format_ != nullptr) {
      const std::int16_t element = doubled_element_of_code_[(bytes_[index / 2] >> (index % 2 * 4)) & 0xF];
      values[i] = static_cast<float>(element) * halved_scale_of_code_[linear_scales_[index / kBlockSize]];
    } else {
      const float value = decode_bf16(load_u16(bytes_.data(), static_cast<std::int64_t>(index)));
      const float magnitude = std::isfinite(value) ? std::fabs(value) : 0;
      values[i] = magnitudes_ ? magnitude : value;
    }
  }
}

void Operand::read_doubled_elements(std::int64_t row, Blocks blocks, std::int16_t* elements) const {
  for (const std::int64_t block : blocks) {
    for (std::int64_t i = 0; i < kBlockSize / 2; ++i) {
      const unsigned pair = block == kPadding ? 0 : bytes_[(row * cols_ + block * kBlockSize) / 2 + i];
      *elements++ = doubled_element_of_code_[pair & 0xF];
      *elements++ = doubled_element_of_code_[pair >> 4];
    }
  }
}

void Operand::read_halved_scales(std::int64_t row, Blocks blocks, float* scales) const {
  for (const std::int64_t block : blocks) {
    *scales++ =
        block == kPadding ? 0 : halved_scale_of_code_[linear_scales_[row * cols_ / kBlockSize + block]];
  }
}

}  // namespace fp4check::reference
