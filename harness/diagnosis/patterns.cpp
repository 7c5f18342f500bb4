#include "diagnosis/patterns.hpp"

#include <algorithm>
#include <cmath>

#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

using Words = std::optional<std::string>;

template <class Value>
struct Span {
  Value least = std::numeric_limits<Value>::max();
  Value most = std::numeric_limits<Value>::lowest();

  void add(Value value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

// The extremes of a tensor's wrong elements.
struct Survey {
  std::int64_t count = 0;
  Span<std::int64_t> rows;
  Span<std::int64_t> cols;
  Span<int> bytes;
  Span<double> ratios;
  bool all_have_a_ratio = true;
  bool all_one_step = true;
  bool all_only_in_sign = true;
};

Survey survey_of(const ExpectedTensor& expected, const Tensor& observed, const CompareRule& rule) {
  const DType dtype = observed.dtype();
  const std::int64_t per_item = elements_per_item(dtype);
  Survey survey;
  for_each_mismatch(expected, observed, rule, [&](std::int64_t index) {
    ++survey.count;
    survey.rows.add(index / (observed.cols() * per_item));
    survey.cols.add(index % (observed.cols() * per_item));
    for (const std::uint8_t byte :
         observed.bytes().subspan(index / per_item * size_of(dtype), size_of(dtype)))
      survey.bytes.add(byte);
    const std::uint64_t got = element_bits(observed, index);
    const std::uint64_t wanted = element_bits(expected.values, index);
    const double ratio = value_of(dtype, got) / value_of(dtype, wanted);
    survey.all_have_a_ratio &= std::isnormal(ratio);
    survey.ratios.add(ratio);
    survey.all_one_step &= got + 1 == wanted || wanted + 1 == got;
    survey.all_only_in_sign &= got != wanted && value_of(dtype, got) == -value_of(dtype, wanted);
  });
  return survey;
}

Words unwritten(const Survey& survey, const CompareRule& rule) {
  const int byte = survey.bytes.least;
  if (byte != survey.bytes.most) return std::nullopt;
  if (rule.poison == byte) return fmt::format("unwritten bytes, which still hold the poison 0x{:02X}", byte);
  if (survey.count < 4) return std::nullopt;
  return fmt::format("every wrong byte is 0x{:02X}{}", byte,
                     rule.poison ? "" : ", as unwritten bytes might be");
}

Words only_padding(const Evidence& evidence, const std::string& name, const CompareRule& rule) {
  const std::optional<Options> lenient = with_any_padding(evidence.options);
  if (!lenient) return std::nullopt;
  const Tensors observed{{name, evidence.observed.at(name)}};
  if (!compare(evidence.op.with(*lenient)->expect(evidence.inputs), observed, rule).empty())
    return std::nullopt;
  return "only padding, which must be 0 unless padding=unspecified is claimed";
}

Words only_one_group(const Survey& survey, const Indices& starts) {
  if (starts.empty()) return std::nullopt;
  if (survey.rows.least >= starts.back()) return "only rows past the last offset";
  const auto next = std::ranges::upper_bound(starts, survey.rows.least);
  if (survey.rows.most >= *next || *next - next[-1] == starts.back()) return std::nullopt;
  return fmt::format("only group {}", next - starts.begin() - 1);
}

// The kernel's tile is not known, so this names the shortest power of two whose last tile holds them all.
Words only_the_last_tile(const Span<std::int64_t>& wrong, std::int64_t size, std::int64_t shortest,
                         const char* unit) {
  for (std::int64_t tile = shortest; tile < size; tile *= 2) {
    const std::int64_t first = (size - 1) / tile * tile;
    if (first <= wrong.least && 2 * (size - first) < size) {
      return fmt::format("only the last tile of {0} ({0} {1} to {2})", unit, first, size - 1);
    }
  }
  return std::nullopt;
}

Words constant_factor(const Survey& survey, const TensorSpec& spec) {
  const DType dtype = spec.dtype;
  if (!is_float(dtype) || !survey.all_have_a_ratio ||
      survey.count < std::min<std::int64_t>(4, spec.rows * spec.cols))
    return std::nullopt;
  // Both values were rounded, and an FP32 sum several times.
  const double slack = dtype == FP4CHECK_BF16 ? 0x1p-6 : dtype == FP4CHECK_F16 ? 0x1p-9 : 0x1p-12;
  const double factor = (survey.ratios.least + survey.ratios.most) / 2;
  const bool is_constant = survey.ratios.most - survey.ratios.least <= slack * std::abs(factor);
  if (!is_constant || std::abs(factor - 1) <= slack) return std::nullopt;
  return fmt::format("a constant factor of about {:.4g}", factor);
}

}  // namespace

Strings patterns_of(const Evidence& evidence, const std::string& name, const CompareRule& rule) {
  const Tensor& observed = evidence.observed.at(name);
  const Survey survey = survey_of(evidence.expected.outputs.at(name), observed, rule);
  const TensorSpec spec = spec_named(evidence.problem->tensors(), name);
  Strings patterns;
  const auto add = [&](const Words& words) {
    if (words) patterns.push_back(*words);
  };
  add(unwritten(survey, rule));
  if (spec.has_rows()) {
    const bool of_scales = spec.is_linear_scales();
    add(only_one_group(survey, group_starts_of(*evidence.problem, evidence.inputs)));
    add(only_the_last_tile(survey.rows, spec.rows, 8, "rows"));
    add(only_the_last_tile(survey.cols, spec.cols * elements_per_item(spec.dtype), of_scales ? 4 : 16,
                           of_scales ? "blocks" : "cols"));
  } else if (spec.content == Content::block_scales) {
    add(only_padding(evidence, name, rule));
  }
  if (survey.all_only_in_sign) {
    patterns.emplace_back("only the sign is wrong");
  } else if (survey.all_one_step) {
    patterns.emplace_back("each is one step from the right value, as a different rounding would give");
  } else {
    add(constant_factor(survey, spec));
  }
  return patterns;
}

}  // namespace fp4check
