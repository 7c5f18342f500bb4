// The installed functions on NVFP4 matrices, each as a scheme.
#include "fp4check/reference/dequantize.hpp"
#include "fp4check/reference/internal/scheme.hpp"
#include "validation.hpp"

namespace fp4check::reference {
namespace {

Scheme scheme_of(const QuantizeOptions& options) {
  return {&nvfp4_with(options.scale_type),
          &model_of(Dialect::te),
          options.scale_layout,
          options.amax,
          options.row_amax,
          options.scale_max};
}

Scheme scheme_of(const DialectOptions& options) {
  return {.dialect = &model_of(options.dialect),
          .layout = options.scale_layout,
          .global = options.global,
          .reciprocals = options.reciprocals};
}

QuantizedView view_of(const Nvfp4Matrix& matrix) {
  return {matrix.rows, matrix.cols, matrix.data, matrix.scales};
}

}  // namespace

Quantized quantize(const FloatMatrix& x, const QuantizeOptions& options) {
  return quantize_under(scheme_of(options), x);
}

Quantized quantize(const FloatMatrix& x, const QuantizeOptions& options, const Recipe& recipe) {
  return quantize_under(scheme_of(options), x, recipe);
}

std::vector<float> scaled_elements(const FloatMatrix& x, const QuantizeOptions& options,
                                   const Recipe& recipe) {
  return scaled_elements_under(scheme_of(options), x, recipe);
}

float global_scale_of(Dialect dialect, float amax, FloatType type) {
  return global_scale_under({.dialect = &model_of(dialect)}, amax, type);
}

Quantized quantize_as(const FloatMatrix& x, const DialectOptions& options) {
  return quantize_under(scheme_of(options), x);
}

Reciprocals closest_reciprocals(const FloatMatrix& x, DialectOptions options, const Nvfp4Matrix& observed) {
  options.scale_layout = observed.scale_layout;
  return closest_reciprocals_under(scheme_of(options), x, view_of(observed));
}

std::vector<std::uint8_t> dequantize(const Nvfp4Matrix& matrix, FloatType type) {
  return dequantize_as(Dialect::te, matrix, type);
}

std::vector<std::uint8_t> dequantize_as(Dialect dialect, const Nvfp4Matrix& matrix, FloatType type) {
  return dequantize_under({&nvfp4_with(matrix.scale_type), &model_of(dialect), matrix.scale_layout,
                           matrix.amax, matrix.row_amax, matrix.scale_max},
                          view_of(matrix), type);
}

}  // namespace fp4check::reference
