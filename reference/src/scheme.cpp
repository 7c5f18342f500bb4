// Quantize and dequantize by a dialect's formulas, one run of blocks at a time.
#include "fp4check/reference/internal/scheme.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "blocks.hpp"
#include "fp4check/reference/internal/large_bytes.hpp"
#include "recipe_model.hpp"
#include "runs.hpp"
#include "validation.hpp"

namespace fp4check::reference {
namespace {

using BlockValues = std::array<float, kRunElements / kShortestBlock>;
using ElementValues = std::array<float, kRunElements>;

// The variables that follow from the scheme alone, for the run of `count` elements from element `first`.
class SchemeRun : public Run {
 public:
  SchemeRun(const Scheme& scheme, FloatType input_type, std::int64_t cols, std::int64_t first,
            std::int64_t count)
      : Run{input_type, scheme.format->scale, scheme.format->element},
        largest_element_(scheme.format->largest_element()),
        largest_scale_(scheme.scale_max.value_or(scheme.format->largest_scale())) {
    const bool is_amax = scheme.dialect->global_kind == GlobalKind::amax;
    globals_[0] = scheme.global.value_or(is_amax ? largest_element_ * largest_scale_ : 1);
    std::size_t of_rows = 0;
    for (std::int64_t at = first; !scheme.row_globals.empty() && at < first + count;
         at += scheme.format->block_length) {
      globals_[of_rows++] = scheme.row_globals[at / cols];
    }
    (*this)[Variable::global] = {globals_.data(), std::max<std::size_t>(of_rows, 1)};
    (*this)[Variable::largest_element] = {&largest_element_, 1};
    (*this)[Variable::largest_scale] = {&largest_scale_, 1};
    if (!scheme.reciprocals) return;
    (*this)[Variable::rcp_of_largest_element] = {&scheme.reciprocals->of_six, 1};
    (*this)[Variable::rcp_of_global] = {&scheme.reciprocals->of_global, 1};
  }
  SchemeRun(const SchemeRun&) = delete;
  SchemeRun& operator=(const SchemeRun&) = delete;

 private:
  float largest_element_;
  float largest_scale_;
  BlockValues globals_;
};

// rcp(s * rcp(G)). The table has the finite magnitudes.
float reciprocal_of_scale(const Minifloat& format, std::uint32_t code, const Reciprocals& reciprocals) {
  const std::uint32_t magnitude = code & ~format.sign_bit;
  if (magnitude > format.largest_code) return NAN;
  return code == magnitude ? reciprocals.of_scale[magnitude] : -reciprocals.of_scale[magnitude];
}

// By halves, since a maximum within one vector is slow.
void find_block_amax(std::span<const float> values, std::span<float> block_amax) {
  alignas(64) std::array<std::array<std::uint32_t, kRunElements / 2>, 2> levels;
  std::int64_t count = std::ssize(values) / 2;
  std::uint32_t* bits = levels[0].data();
  std::uint32_t* halved = levels[1].data();
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i)
    bits[i] = std::max(magnitude_bits(values[2 * i]), magnitude_bits(values[2 * i + 1]));
  for (; count > std::ssize(block_amax); std::swap(bits, halved)) {
    count /= 2;
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) halved[i] = std::max(bits[2 * i], bits[2 * i + 1]);
  }
  std::memcpy(block_amax.data(), bits, block_amax.size_bytes());
}

// For each block of a row, that of the square that it is in.
std::vector<float> square_amax(const FloatMatrix& x, std::int64_t side) {
  require(x.rows % side == 0, "16x16 blocks need a multiple of 16 rows");
  const std::int64_t across = x.cols / side;
  std::vector<float> amax(x.rows * across);
  parallel_for(x.rows / side * across, side * side, [&](std::int64_t square) {
    const std::int64_t corner = square / across * side * across + square % across;
    std::array<float, kLongestBlock * kLongestBlock> values;
    for (std::int64_t row = 0; row < side; ++row)
      widen(x.type, &x.bytes[(corner + row * across) * side * size_of(x.type)], side, &values[row * side]);
    const auto largest = std::bit_cast<float>(largest_magnitude_bits(values.data(), side * side));
    for (std::int64_t row = 0; row < side; ++row) amax[corner + row * across] = largest;
  });
  return amax;
}

// Element 2i of E2M1 is the low nibble of byte i. A code of any other format is a byte.
void encode_codes(const Minifloat format, const float* __restrict values, std::int64_t count,
                  std::uint8_t* __restrict bytes) {
  if (format != kE2m1) {
    for (std::int64_t i = 0; i < count; ++i) bytes[i] = static_cast<std::uint8_t>(encode(format, values[i]));
    return;
  }
  std::array<std::uint8_t, kRunElements> codes;
  for (std::int64_t i = 0; i < count; ++i) codes[i] = static_cast<std::uint8_t>(encode(kE2m1, values[i]));
  for (std::int64_t i = 0; i < count / 2; ++i)
    bytes[i] = static_cast<std::uint8_t>(codes[2 * i] | codes[2 * i + 1] << 4);
}

// `given_amax`, unless it is empty, has that of every block.
FP4CHECK_VECTORISED void quantize_run(const Scheme& scheme, const FloatMatrix& x,
                                      std::span<const float> given_amax, std::int64_t first,
                                      std::int64_t count, Quantized& linear) {
  const BlockFormat& format = *scheme.format;
  const std::int64_t blocks = count / format.block_length;
  alignas(64) ElementValues values;
  BlockValues block_amax;
  BlockValues scales;
  BlockValues reciprocals;
  SchemeRun run(scheme, x.type, x.cols, first, count);
  run[Variable::element] = std::span(values).first(count);
  run[Variable::block_amax] = std::span(block_amax).first(blocks);
  run[Variable::scale] = std::span(scales).first(blocks);
  run[Variable::rcp_of_scale] = std::span(reciprocals).first(blocks);

  const std::size_t size = count * size_of(x.type);
  const auto bytes = x.bytes.subspan(first * size_of(x.type));
  // The next run arrives in quarters, while this one is worked on.
  const auto prefetch = [&](std::size_t quarter) {
    const std::size_t start = size + quarter * size / 4;
    for (std::size_t at = start; at < std::min(start + size / 4, bytes.size()); at += 64)
      __builtin_prefetch(&bytes[at]);
  };
  widen(x.type, bytes.data(), count, values.data());
  prefetch(0);
  find_block_amax(run[Variable::element], std::span(block_amax).first(blocks));
  prefetch(1);
  if (!given_amax.empty()) std::copy_n(&given_amax[first / format.block_length], blocks, block_amax.begin());
  const std::uint32_t places = scheme.dialect->nan_amax_places;
  for (std::int64_t b = 0; places != 0 && b < blocks; ++b) {
    std::uint32_t nans = 0;
    for (int i = 0; i < format.block_length; ++i)
      nans |= (std::isnan(values[b * format.block_length + i]) ? 1U : 0U) << i;
    if ((nans & places) == places) block_amax[b] = NAN;
  }
  scheme.dialect->scale_formula.evaluate(run, std::span(scales).first(blocks));
  std::uint8_t* codes = &linear.scales[first / format.block_length];
  encode_codes(format.scale, scales.data(), blocks, codes);
  if (!scheme.given_scales.empty())
    std::copy_n(&scheme.given_scales[first / format.block_length], blocks, codes);
  decode_codes(format.scale, codes, blocks, scales.data());
  for (std::int64_t b = 0; scheme.reciprocals && b < blocks; ++b) {
    reciprocals[b] = reciprocal_of_scale(format.scale, codes[b], *scheme.reciprocals);
  }
  prefetch(2);
  scheme.dialect->element_formula.evaluate(run, std::span(values).first(count));
  prefetch(3);
  encode_codes(format.element, values.data(), count, &linear.data[format.data_bytes(first)]);
}

FP4CHECK_VECTORISED void dequantize_run(const Scheme& scheme, const Formula& formula,
                                        const QuantizedView& linear, std::int64_t first, std::int64_t count,
                                        FloatType type, std::uint8_t* y) {
  const BlockFormat& format = *scheme.format;
  const std::int64_t blocks = count / format.block_length;
  alignas(64) ElementValues values;
  BlockValues scales;
  SchemeRun run(scheme, type, linear.cols, first, count);
  run[Variable::element] = std::span(values).first(count);
  run[Variable::scale] = std::span(scales).first(blocks);

  decode_codes(format.scale, &linear.scales[first / format.block_length], blocks, scales.data());
  decode_codes(format.element, &linear.data[format.data_bytes(first)], count, values.data());
  formula.evaluate(run, std::span(values).first(count));
  narrow(type, values.data(), count, y + first * size_of(type));
}

}  // namespace

float global_scale_under(const Scheme& scheme, float amax, FloatType type) {
  const DefaultFloatEnvironment environment;
  SchemeRun run(scheme, type, 0, 0, 0);
  run[Variable::global] = {&amax, 1};
  float global = 0;
  scheme.dialect->global_formula.evaluate(run, {&global, 1});
  return global;
}

Quantized quantize_under(const Scheme& scheme, const FloatMatrix& x, const Recipe& recipe) {
  validate(x);
  validate(scheme, x.rows, x.cols);
  require(!scheme.dialect->scale.empty(), "the dialect has no quantize of its own");
  require(!scheme.dialect->uses_reciprocals() || (*scheme.format == kNvfp4 && scheme.row_globals.empty()),
          "approximate reciprocals are modelled only for E4M3 scales under one global scale");
  const BlockFormat& format = *scheme.format;
  const ScaleGrid grid{ScaleLayout::linear, x.rows, x.cols / format.block_length};
  Quantized result{zero_bytes(format.data_bytes(x.rows * x.cols)), zero_bytes(grid.bytes())};
  if (follows_formulas(recipe)) {
    const bool is_square = recipe.block == BlockShape::square_16x16;
    require(!is_square || scheme.row_globals.empty(),
            "the rows of a 16x16 block share a scale, so they must share an amax");
    const std::vector<float> amax = is_square ? square_amax(x, format.block_length) : std::vector<float>{};
    Scheme whole = scheme;
    if (!whole.reciprocals && scheme.dialect->uses_reciprocals())
      whole.reciprocals = reciprocals_for(scheme.global.value_or(1));
    for_each_run(x.rows * x.cols, [&](std::int64_t first, std::int64_t count) {
      quantize_run(whole, x, amax, first, count, result);
    });
  } else {
    quantize_by_recipe(scheme, x, recipe, result);
  }
  if (scheme.layout != grid.layout) result.scales = convert_scales(grid, result.scales, scheme.layout);
  return result;
}

std::vector<std::uint8_t> dequantize_under(const Scheme& scheme, const QuantizedView& matrix,
                                           FloatType type) {
  validate(scheme, matrix);
  const std::optional<Formula>& formula = scheme.dialect->dequantize_formula;
  if (!formula) throw std::invalid_argument(scheme.dialect->name + " has no dequantize of its own");
  const std::vector<std::uint8_t> scales =
      convert_scales({scheme.layout, matrix.rows, matrix.cols / scheme.format->block_length}, matrix.scales,
                     ScaleLayout::linear);
  const QuantizedView linear{matrix.rows, matrix.cols, matrix.data, scales};
  std::vector<std::uint8_t> y = zero_bytes(matrix.rows * matrix.cols * size_of(type));
  for_each_run(matrix.rows * matrix.cols, [&](std::int64_t first, std::int64_t count) {
    dequantize_run(scheme, *formula, linear, first, count, type, y.data());
  });
  return y;
}

}  // namespace fp4check::reference
