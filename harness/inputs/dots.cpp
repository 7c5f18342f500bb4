#include "inputs/dots.hpp"

#include <array>
#include <cmath>

#include "inputs/values.hpp"

namespace fp4check {
namespace {

// Of a pattern's operands.
struct Binades {
  std::int64_t lowest;
  std::int64_t highest;
};

Binades binades_of(const std::string& pattern, bool is_f16) {
  if (pattern == "subnormals") return is_f16 ? Binades{-24, -10} : Binades{-133, -120};
  if (pattern == "underflow") return is_f16 ? Binades{-24, -14} : Binades{-80, -60};
  if (pattern == "overflow") return is_f16 ? Binades{12, 15} : Binades{60, 64};
  return pattern == "wide" ? Binades{-12, 8} : Binades{-2, 1};
}

double any_in(const Binades& binades, Random& random) {
  const double significand = random.sign() * (1 + 0.99 * random.fraction());
  return significand * power_of_two(random.between(binades.lowest, binades.highest));
}

struct Row {
  std::vector<double> a;
  std::vector<double> b;
  double c;
};

Row make_row(const std::string& pattern, std::int64_t length, bool is_f16, Random random) {
  const Binades left = binades_of(pattern, is_f16);
  const Binades right = pattern == "subnormals" ? Binades{0, 14} : left;
  Row row{
      {},
      {},
      random.one_in(3) ? 0 : any_in({left.lowest + right.lowest, left.highest + right.highest - 2}, random)};
  for (std::int64_t i = 0; i < length; ++i) {
    row.a.push_back(any_in(left, random));
    row.b.push_back(any_in(right, random));
  }
  if (length == 0) return row;
  const std::int64_t here = random.between(0, length - 1);
  const std::int64_t there = random.between(0, length - 1);
  if (pattern == "cancelling") {
    // Two large products cancel, which leaves the bits that the others kept.
    row.a[here] = any_in({8, 13}, random);
    row.b[here] = row.b[there] = any_in({8, 13}, random);
    row.a[there] = -row.a[here];
  }
  if (pattern == "zeros") {
    // A zero times a large value must not count toward the largest exponent.
    const bool all = random.one_in(4);
    for (double& a : row.a) a *= all || random.one_in(2) ? 0 : 1;
    row.a[here] = random.sign() * 0.0;
    row.b[here] = 0x1p15;
    if (all) row.c *= random.sign() * 0.0;
  }
  if (pattern == "specials") {
    constexpr std::array<double, 5> kSpecials{HUGE_VAL, -HUGE_VAL, std::numeric_limits<double>::quiet_NaN(),
                                              0, 1};
    for (double* target : {&row.a[here], &row.b[random.one_in(2) ? here : there], &row.c}) {
      if (random.one_in(2)) *target = kSpecials[random.between(0, kSpecials.size() - 1)];
    }
  }
  return row;
}

}  // namespace

const Strings& dot_patterns() {
  static const Strings names{"wide",       "narrow",    "cancelling", "zeros",
                             "subnormals", "underflow", "overflow",   "specials"};
  return names;
}

Tensors make_dots(const std::string& pattern, const TensorSpec& operand, const Random& random) {
  Tensor a = operand.tensor();
  Tensor b = operand.tensor();
  std::vector<float> c;
  const auto encoded = [&](double value) {
    return reference::encode_float(float_type(operand.dtype), static_cast<float>(value));
  };
  for (std::int64_t index = 0; index < operand.rows; ++index) {
    const Row row = make_row(pattern, operand.cols, operand.dtype == FP4CHECK_F16,
                             random.fork(static_cast<std::uint64_t>(index)));
    for (std::int64_t i = 0; i < operand.cols; ++i) {
      a.set_bits(index * operand.cols + i, encoded(row.a[i]));
      b.set_bits(index * operand.cols + i, encoded(row.b[i]));
    }
    c.push_back(static_cast<float>(row.c));
  }
  return {{"a", a}, {"b", b}, {"c", Tensor::of_floats(c)}};
}

}  // namespace fp4check
