#include "reference/slow/recipe.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cfloat>
#include <cmath>

#include "reference/slow/formats.hpp"
#include "reference/slow/layout.hpp"
#include "reference/slow/quantize.hpp"

namespace fp4check::slow {
namespace {

using reference::Dialect;
using reference::FourOverSix;
using reference::Stochastic;
using Values = std::vector<float>;

// As fminf is specified: NaN loses to a number.
float at_most(float value, float limit) { return value < limit ? value : limit; }

float through(const Format& format, float value) { return format.decode(format.encode(value)); }

std::vector<std::uint8_t> packed(const std::vector<std::uint32_t>& codes) {
  std::vector<std::uint8_t> data;
  for (std::size_t i = 0; i < codes.size(); i += 2) data.push_back(codes[i] + 16 * codes[i + 1]);
  return data;
}

// The global scale of one row, and what follows from it.
struct Row {
  const Format& format;
  float scale_max;
  std::optional<float> amax;

  [[nodiscard]] float global() const {
    if (!amax || *amax == 0) return 1;
    const float scale = at_most((6 * scale_max) / *amax, FLT_MAX);
    return scale == 0 ? 1 : scale;
  }

  [[nodiscard]] float scaled(float x, float scale, bool fast_math) const {
    if (!fast_math) return x * at_most(1 / (scale * (1 / global())), FLT_MAX);
    return std::fma(x, through(bf16(), at_most(global() / scale, bf16().largest())), 0.0F);
  }

  // Of rows first, first + step, ... of the block. Halving them in this way adds rows 8 apart first.
  [[nodiscard]] float error(const Values& block, float scale, FourOverSix measure, std::size_t first = 0,
                            std::size_t step = 1) const {
    if (16 * step < block.size()) {
      return error(block, scale, measure, first, 2 * step) +
             error(block, scale, measure, first + step, 2 * step);
    }
    float sum = 0;
    for (std::size_t i = 16 * first; i < 16 * first + 16; ++i) {
      const float q = through(e2m1(), scaled(block[i], scale, false));
      const float d = ((q * scale) * amax.value_or(6 * scale_max)) / (6 * scale_max) - block[i];
      sum += measure == FourOverSix::mae ? std::fabs(d) : d * d;
    }
    return sum;
  }

  [[nodiscard]] std::uint32_t scale_code(const Values& block, FourOverSix measure) const {
    const float b = slow::amax(block);
    if (measure == FourOverSix::off) return format.encode(at_most(b * (global() * (1.0F / 6)), FLT_MAX));
    const float t = (b / 6) * global();
    const bool four =
        error(block, through(format, t * 1.5F), measure) < error(block, through(format, t), measure);
    return format.encode(four ? t * 1.5F : t);
  }
};

// The word for element [row, col] of a [rows, cols] matrix, which may be a transpose.
std::uint32_t random_word(const reference::RandomSource& source, std::int64_t row, std::int64_t col,
                          std::int64_t rows, std::int64_t cols) {
  const std::int64_t x_row = source.first_row + (source.columnwise ? col : row);
  const std::uint64_t number =
      source.columnwise ? (1ULL << 63) + x_row / 16 * rows + row : (x_row * cols + col) / 16;
  const auto counter = std::bit_cast<reference::PhiloxWords>(std::array{source.offset, number});
  return slow::philox(counter, source.seed)[col % 16 / 4];
}

float hadamard_sum(const float* x, unsigned j, unsigned first, unsigned count) {
  if (count > 1)
    return hadamard_sum(x, j, first, count / 2) + hadamard_sum(x, j, first + count / 2, count / 2);
  const bool negated = std::bitset<16>(0xD7E8)[first] != (std::popcount(first & j) % 2 == 1);
  return (negated ? -x[first] : x[first]) / 4;
}

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? value * 0 : value; }

struct DialectBlock {
  Dialect dialect;
  reference::FloatType type;
  float global;
  float (*rcp_of_normal)(float);
  float b;

  [[nodiscard]] float rcp(float value) const {
    return flushed(std::isnormal(value) ? rcp_of_normal(value) : 1 / flushed(value));
  }

  [[nodiscard]] float scale() const {
    const auto clamped = [](float t, float low) { return through(e4m3(), t < low ? low : t); };
    if (dialect == Dialect::torchao) return clamped((b / 6) / global, 0x1p-6F);
    if (dialect == Dialect::modelopt) return b / (6 * global) == 0 ? 1 : clamped(b / (6 * global), 0x1p-9F);
    if (dialect == Dialect::vllm) return through(e4m3(), global * (b * rcp(6)));
    if (dialect == Dialect::flashinfer)
      return through(e4m3(), flushed(global) * flushed(flushed(b) * rcp(6)));
    const float s = through(e4m3(), global * from_bytes(type, to_bytes(type, {b / 6}))[0]);
    return s == 0 ? 0.125F : s;
  }

  [[nodiscard]] std::uint32_t code(float x, float s) const {
    if (dialect == Dialect::torchao) return e2m1().encode(x * ((1 / global) / s));
    if (dialect == Dialect::vllm) return e2m1().encode(x * (s == 0 ? 0 : rcp(s * rcp(global))));
    if (dialect == Dialect::flashinfer)
      return e2m1().encode(flushed(x) * (s == 0 ? 0 : rcp(s * rcp(global))));
    const float y = dialect == Dialect::modelopt ? x / (s * global) : x / (s / global);
    return y == 0 ? 0 : e2m1().encode(y);
  }
};

}  // namespace

reference::PhiloxWords philox(const reference::PhiloxWords& counter, std::uint64_t key) {
  constexpr std::uint64_t kWord = 1ULL << 32;
  std::array<std::uint64_t, 4> c{counter[0], counter[1], counter[2], counter[3]};
  for (std::uint64_t round = 0; round < 10; ++round) {
    const std::uint64_t k0 = (key % kWord + round * 0x9E3779B9) % kWord;
    const std::uint64_t k1 = (key / kWord + round * 0xBB67AE85) % kWord;
    c = {(c[2] * 0xCD9E8D57 / kWord) ^ k0 ^ c[1], c[2] * 0xCD9E8D57 % kWord,
         (c[0] * 0xD2511F53 / kWord) ^ k1 ^ c[3], c[0] * 0xD2511F53 % kWord};
  }
  reference::PhiloxWords words;
  std::ranges::copy(c, words.begin());
  return words;
}

std::uint32_t round_stochastically(float value, Stochastic rule, std::uint32_t word, int position) {
  if (!std::isfinite(value) || rule == Stochastic::off) return e2m1().encode(value);
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(word);
  const float y = std::fabs(value);
  if (rule == Stochastic::te) {
    const auto h = [](float v) { return v < 2 ? 0.5F : v < 4 ? 1.0F : 2.0F; };
    const float t = std::fma(static_cast<float>(bytes[position]) / 256, h(y), y);
    return e2m1().encode(std::copysign(std::fmin(std::floor(t / h(t)) * h(t), 6.0F), value));
  }
  const int operand = 4 - position;
  std::string digits =
      std::bitset<16>(operand <= 2 ? bytes[3] * 256 + bytes[1] : bytes[2] * 256 + bytes[0]).to_string();
  if (operand % 2 == 1) std::ranges::reverse(digits);
  std::uint32_t code = 7;
  while (e2m1().decode(code) > y) --code;
  if (code < 7) {
    const double fraction =
        (double{y} - e2m1().decode(code)) / (e2m1().decode(code + 1) - e2m1().decode(code));
    if (std::floor(65536 * fraction) + std::stoi(digits, nullptr, 2) >= 65536) ++code;
  }
  return code + (std::signbit(value) ? 8 : 0);
}

reference::Quantized quantize(const Values& x, std::int64_t cols, const reference::QuantizeOptions& options,
                              const reference::Recipe& recipe) {
  const Format& format = scale_format(options.scale_type);
  const std::int64_t rows = std::ssize(x) / cols;
  const std::int64_t height = recipe.block == reference::BlockShape::square_16x16 ? 16 : 1;
  std::vector<std::uint32_t> codes;
  std::vector<std::uint8_t> scales;
  for (std::int64_t r = 0; r < rows; ++r) {
    const Row row{format, options.scale_max.value_or(format.largest()),
                  options.row_amax.empty() ? options.amax : options.row_amax[r]};
    for (std::int64_t c = 0; c < cols; ++c) {
      if (c % 16 == 0) {
        Values block;
        for (std::int64_t i = 0; i < 16 * height; ++i)
          block.push_back(x[(r - r % height + i / 16) * cols + c + i % 16]);
        scales.push_back(row.scale_code(block, recipe.four_over_six));
      }
      const float y = row.scaled(x[r * cols + c], format.decode(scales.back()), recipe.fast_math);
      codes.push_back(round_stochastically(y, recipe.stochastic, random_word(recipe.random, r, c, rows, cols),
                                           static_cast<int>(c % 4)));
    }
  }
  return {packed(codes), lay_out({options.scale_layout, rows, cols / 16}, scales)};
}

Values transposed(const Values& x, std::int64_t cols) {
  Values result;
  for (std::int64_t col = 0; col < cols; ++col) {
    for (std::int64_t i = col; i < std::ssize(x); i += cols) result.push_back(x[i]);
  }
  return result;
}

Values hadamard(const Values& x) {
  Values z;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const float sum = hadamard_sum(&x[i - i % 16], i % 16, 0, 16);
    z.push_back(sum == 0 ? 0 : sum);
  }
  return z;
}

reference::Quantized quantize_as(Dialect dialect, const Values& x, reference::FloatType type, float global,
                                 float (*rcp)(float)) {
  std::vector<std::uint32_t> codes;
  std::vector<std::uint8_t> scales;
  for (auto start = x.begin(); start != x.end(); start += 16) {
    // Two of them take the maxima of the even and the odd elements, from the first of each and not from 0.
    std::array<float, 2> halves{NAN, NAN};
    for (int i = 0; i < 16; ++i) {
      float& half = halves[i % 2];
      if (std::isnan(half) || std::fabs(start[i]) > half) half = std::fabs(start[i]);
    }
    float b = amax({start, start + 16});
    if (dialect == Dialect::vllm && std::isnan(halves[0]) && std::isnan(halves[1])) b = NAN;
    if (dialect == Dialect::flashinfer) b = halves[0] > halves[1] ? halves[0] : halves[1];
    const DialectBlock block{dialect, type, global, rcp, b};
    const float scale = block.scale();
    scales.push_back(e4m3().encode(scale));
    for (auto element = start; element != start + 16; ++element) codes.push_back(block.code(*element, scale));
  }
  return {packed(codes), scales};
}

}  // namespace fp4check::slow
