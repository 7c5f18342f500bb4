#include "op/tensor.hpp"

#include <cmath>
#include <optional>
#include <stdexcept>

#include "fp4check/reference/internal/large_bytes.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::int64_t size;
  // An integer type has neither.
  std::optional<reference::FloatType> float_type;
  const reference::Minifloat* minifloat = nullptr;
};

// In the order of fp4check_dtype.
constexpr DTypeFacts kDTypes[] = {{"bf16", 2, reference::FloatType::bf16},
                                  {"f16", 2, reference::FloatType::f16},
                                  {"f32", 4, reference::FloatType::f32},
                                  {"i32", 4},
                                  {"i64", 8},
                                  {"e2m1x2", 1, {}, &reference::kE2m1},
                                  {"e4m3", 1, {}, &reference::kE4m3},
                                  {"ue5m3", 1, {}, &reference::kUe5m3},
                                  {"e5m2", 1, {}, &reference::kE5m2},
                                  {"e8m0", 1, {}, &reference::kE8m0}};

std::int64_t integer_of(DType dtype, std::uint64_t bits) {
  return dtype == FP4CHECK_I32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

}  // namespace

std::int64_t size_of(DType dtype) { return kDTypes[dtype].size; }

std::string_view name_of(DType dtype) { return kDTypes[dtype].name; }

std::int64_t elements_per_item(DType dtype) {
  const reference::Minifloat* format = kDTypes[dtype].minifloat;
  return format != nullptr && format->bits() == 4 ? 2 : 1;
}

bool is_float(DType dtype) { return kDTypes[dtype].float_type.has_value(); }

Coding coding_of(DType dtype) {
  if (const reference::Minifloat* format = kDTypes[dtype].minifloat)
    return {format->sign_bit, std::max(format->largest_code, format->infinity_code)};
  if (!is_float(dtype)) return {0, UINT64_MAX};
  return {reference::encode_float(float_type(dtype), -0.0F),
          reference::encode_float(float_type(dtype), INFINITY)};
}

reference::FloatType float_type(DType dtype) {
  if (const auto type = kDTypes[dtype].float_type) return *type;
  throw std::logic_error("a tensor is not of a floating-point type");
}

DType dtype_of(const reference::Minifloat& format) {
  for (const DTypeFacts& facts : kDTypes) {
    if (facts.minifloat != nullptr && *facts.minifloat == format) return static_cast<DType>(&facts - kDTypes);
  }
  throw std::logic_error("the plugin interface has no type for a format");
}

Tensor::Tensor(DType dtype, std::int64_t rows, std::int64_t cols, Bytes bytes)
    : dtype_(dtype),
      rows_(rows),
      cols_(cols),
      bytes_(std::make_shared<Bytes>(reference::resized(std::move(bytes), rows * cols * size_of(dtype)))) {}

Tensor Tensor::of_floats(std::span<const float> values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {FP4CHECK_F32, 1, std::ssize(values), Bytes(first, first + values.size_bytes())};
}

Tensor Tensor::of_integers(DType dtype, std::span<const std::int64_t> values) {
  Tensor tensor(dtype, 1, std::ssize(values));
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_bits(i, values[i]);
  return tensor;
}

std::uint64_t Tensor::bits(std::int64_t index) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes_->at(index * size_of(dtype_)), size_of(dtype_));
  return bits;
}

void Tensor::set_bits(std::int64_t index, std::uint64_t bits) {
  std::memcpy(&bytes_->at(index * size_of(dtype_)), &bits, size_of(dtype_));
}

std::vector<float> Tensor::floats() const {
  std::vector<float> values(size());
  for (std::int64_t i = 0; i < size(); ++i) values[i] = static_cast<float>(value_of(dtype_, bits(i)));
  return values;
}

std::vector<std::int64_t> Tensor::integers() const {
  std::vector<std::int64_t> values(size());
  for (std::int64_t i = 0; i < size(); ++i) values[i] = integer_of(dtype_, bits(i));
  return values;
}

reference::FloatMatrix float_matrix(const Tensor& tensor) {
  return {float_type(tensor.dtype()), tensor.rows(), tensor.cols(), tensor.bytes()};
}

std::uint64_t element_bits(const Tensor& tensor, std::int64_t index) {
  if (elements_per_item(tensor.dtype()) == 1) return tensor.bits(index);
  return tensor.bits(index / 2) >> (index % 2 * 4) & 0xF;
}

void set_element_bits(Tensor& tensor, std::int64_t index, std::uint64_t bits) {
  if (elements_per_item(tensor.dtype()) == 1) return tensor.set_bits(index, bits);
  const std::int64_t shift = index % 2 * 4;
  tensor.set_bits(index / 2, (tensor.bits(index / 2) & ~(0xFU << shift)) | bits << shift);
}

double value_of(DType dtype, std::uint64_t bits) {
  const auto code = static_cast<std::uint32_t>(bits);
  if (is_float(dtype)) return reference::decode_float(float_type(dtype), code);
  const reference::Minifloat* format = kDTypes[dtype].minifloat;
  if (format == nullptr) return static_cast<double>(integer_of(dtype, bits));
  return decode(*format, code & ((1U << format->bits()) - 1));
}

std::string show(DType dtype, std::uint64_t bits) {
  if (!is_float(dtype) && kDTypes[dtype].minifloat == nullptr) return std::to_string(integer_of(dtype, bits));
  const auto value = static_cast<float>(value_of(dtype, bits));
  if (elements_per_item(dtype) == 2) return fmt::format("{} (code {})", value, bits & 0xF);
  return fmt::format("{} (0x{:0{}X})", value, bits, 2 * size_of(dtype));
}

}  // namespace fp4check
