#include "reference/slow/gemm.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/slow/formats.hpp"
#include "reference/support/operands.hpp"

namespace fp4check::reference::testing {
namespace {

// A two's-complement count of units of 2^kUnit.
class BigSum {
 public:
  // Adds `value` without its bits below 2^last_bit.
  void add(double value, int last_bit = kUnit) {
    if (value == 0) return;
    BigSum term;
    int position = std::ilogb(value);
    for (double rest = std::scalbn(std::fabs(value), -position); rest != 0 && position >= last_bit;
         --position) {
      if (rest >= 1) term.set(position);
      rest = 2 * (rest >= 1 ? rest - 1 : rest);
    }
    add(value < 0 ? term.negated() : term);
  }

  [[nodiscard]] float to_f32(bool to_nearest) const {
    if (bit(kTop)) return -negated().to_f32(to_nearest);
    int top = kTop;
    while (top > kUnit && !bit(top)) --top;
    const int last = std::max(top - 23, -149);
    std::int32_t kept = 0;
    for (int position = top; position >= last; --position) kept = 2 * kept + (bit(position) ? 1 : 0);
    if (to_nearest && bit(last - 1)) {
      bool above_half = false;
      for (int position = last - 2; position >= kUnit; --position) above_half = above_half || bit(position);
      if (above_half || kept % 2 == 1) ++kept;
    }
    return std::ldexp(static_cast<float>(kept), last);
  }

 private:
  static constexpr int kUnit = -288;
  static constexpr int kWords = 18;
  static constexpr int kTop = kUnit + 32 * kWords - 1;

  [[nodiscard]] bool bit(int position) const {
    return ((words_[(position - kUnit) / 32] >> (position - kUnit) % 32) & 1) != 0;
  }
  void set(int position) { words_[(position - kUnit) / 32] |= 1U << (position - kUnit) % 32; }

  void add(const BigSum& other) {
    std::uint64_t carry = 0;
    for (int i = 0; i < kWords; ++i) {
      carry += std::uint64_t{words_[i]} + other.words_[i];
      words_[i] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }

  [[nodiscard]] BigSum negated() const {
    BigSum result;
    BigSum one;
    one.set(kUnit);
    for (int i = 0; i < kWords; ++i) result.words_[i] = ~words_[i];
    result.add(one);
    return result;
  }

  std::array<std::uint32_t, kWords> words_{};
};

struct Term {
  double value;
  int exponent;
};

int exponent(float value, int smallest) { return std::max(std::ilogb(value), smallest); }

// `terms` has only those that count toward E.
float step(std::vector<Term> terms, float c, int fraction_bits, int lowest_exponent) {
  if (std::isinf(c)) return c;
  if (c != 0) terms.push_back({c, exponent(c, -126)});
  int largest = lowest_exponent;
  for (const Term& term : terms) largest = std::max(largest, term.exponent);
  BigSum sum;
  for (const Term& term : terms) sum.add(term.value, largest - fraction_bits);
  const float result = sum.to_f32(false);
  return result == 0 ? 0.0F : result;
}

float scale_at(const Nvfp4Matrix& matrix, std::int64_t row, std::int64_t k) {
  return std::fabs(decode_scale(matrix.scale_type, matrix.scale(row, k / kBlockSize)));
}

int scale_exponent(const Nvfp4Matrix& matrix, std::int64_t row, std::int64_t k) {
  return exponent(scale_at(matrix, row, k),
                  1 - fp4check::slow::scale_format(matrix.scale_type).definition().bias);
}

// The operands of one element of D, in the order of summation.
struct Pairs {
  std::vector<float> a;
  std::vector<float> b;
  std::vector<int> scale_exponents;
};

float slow_blackwell(const Pairs& pairs) {
  float sum = 0;
  for (std::size_t first = 0; first < pairs.a.size(); first += 64) {
    std::vector<Term> terms;
    for (std::size_t block = first; block < std::min(first + 64, pairs.a.size()); block += 16) {
      double block_sum = 0;
      bool counts = false;
      for (std::size_t k = block; k < block + 16; ++k) {
        block_sum += double{pairs.a[k]} * pairs.b[k];
        counts = counts || (pairs.a[k] != 0 && pairs.b[k] != 0);
      }
      if (counts) terms.push_back({block_sum, pairs.scale_exponents[block]});
    }
    sum = step(terms, sum, 35, -139);
  }
  return sum;
}

float slow_element(const GemmLeft& a, const Nvfp4Matrix& b, std::int64_t row, std::int64_t col,
                   const SumOrder& order) {
  std::vector<float> x = row_values(a, row);
  std::vector<float> y = row_values(b, col);
  const std::int64_t period = order.k_order.empty() ? 1 : std::ssize(order.k_order);
  const std::int64_t length = (b.cols + period - 1) / period * period;
  x.resize(length);
  y.resize(length);
  const bool blackwell = order.model == Accumulation::blackwell_fp4;
  const std::int64_t split = order.split_length == 0 ? length : order.split_length;
  float total = 0;
  for (std::int64_t first = 0; first < length; first += split) {
    Pairs pairs;
    for (std::int64_t place = first; place < std::min(first + split, length); ++place) {
      const std::int64_t k = period == 1 ? place : place - place % period + order.k_order[place % period];
      pairs.a.push_back(x[k]);
      pairs.b.push_back(y[k]);
      pairs.scale_exponents.push_back(blackwell && k < b.cols
                                          ? scale_exponent(std::get<Nvfp4Matrix>(a), row, k) +
                                                scale_exponent(b, col, k)
                                          : 0);
    }
    const float partial =
        blackwell ? slow_blackwell(pairs) : slow_dot(order.model, order.decoded, pairs.a, pairs.b, 0);
    total = first == 0 ? partial : total + partial;
  }
  return std::isnan(total) ? kNan : total;
}

}  // namespace

std::vector<float> row_values(const GemmLeft& matrix, std::int64_t row) {
  std::vector<float> values(std::visit([](const auto& view) { return view.cols; }, matrix));
  const auto* quantized = std::get_if<Nvfp4Matrix>(&matrix);
  for (std::int64_t k = 0; k < std::ssize(values); ++k) {
    values[k] = quantized != nullptr ? decode_e2m1(quantized->code(row, k)) * scale_at(*quantized, row, k)
                                     : std::get<FloatMatrix>(matrix).at(row, k);
  }
  return values;
}

float slow_dot(Accumulation model, FloatType type, const std::vector<float>& a, const std::vector<float>& b,
               float c) {
  if (model == Accumulation::exact) {
    BigSum sum;
    sum.add(c);
    for (std::size_t k = 0; k < a.size(); ++k) sum.add(double{a[k]} * b[k]);
    return sum.to_f32(true);
  }
  const bool ampere = model == Accumulation::ampere;
  const std::size_t per_step = ampere ? 8 : 16;
  const int smallest = type == FloatType::f16 ? -14 : -126;
  for (std::size_t first = 0; first < a.size(); first += per_step) {
    std::vector<Term> terms;
    for (std::size_t k = first; k < std::min(first + per_step, a.size()); ++k) {
      if (a[k] == 0 || b[k] == 0) continue;
      terms.push_back({double{a[k]} * b[k], exponent(a[k], smallest) + exponent(b[k], smallest)});
    }
    c = ampere ? step(terms, c, 24, -132) : step(terms, c, 25, -133);
  }
  return c;
}

std::vector<float> slow_sums(const GemmLeft& a, const Nvfp4Matrix& b, const SumOrder& order) {
  const std::int64_t rows = std::visit([](const auto& view) { return view.rows; }, a);
  std::vector<float> sums(rows * b.rows);
  for (std::int64_t i = 0; i < std::ssize(sums); ++i)
    sums[i] = slow_element(a, b, i / b.rows, i % b.rows, order);
  return sums;
}

}  // namespace fp4check::reference::testing
