#include "op/compare.hpp"

#include <algorithm>
#include <cmath>

#include "util/errors.hpp"

namespace fp4check {
namespace {

Role role_at(const ExpectedTensor& expected, std::int64_t item) {
  return expected.roles.empty() ? Role::defined : expected.roles[item];
}

// `index` and `bits` are those of an element, so of a nibble of FP4 data.
bool is_tolerated(const ExpectedTensor& expected, std::int64_t index, std::uint64_t bits,
                  const CompareRule& rule) {
  const DType dtype = expected.values.dtype();
  if (!is_float(dtype) && !expected.bounds) return false;
  const double observed = value_of(dtype, bits);
  const double wanted = value_of(dtype, element_bits(expected.values, index));
  if (std::isnan(observed) || std::isnan(wanted)) {
    return is_float(dtype) && rule.any_nan_matches && std::isnan(observed) && std::isnan(wanted);
  }
  if (!expected.bounds) return false;
  // -0 lies below +0, so that bounds can fix the sign of a zero.
  const auto is_below = [](double a, double b) {
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
  };
  const double low = value_of(dtype, element_bits(expected.bounds->first, index));
  const double high = value_of(dtype, element_bits(expected.bounds->second, index));
  return !std::isnan(low) && !std::isnan(high) && !is_below(observed, low) && !is_below(high, observed);
}

// Whether a stretch of items can be passed over without a look at each.
bool is_plainly_right(const ExpectedTensor& expected, const Tensor& observed, std::int64_t first,
                      std::int64_t count, const CompareRule& rule) {
  const std::int64_t size = size_of(observed.dtype());
  const auto bytes = observed.bytes().subspan(first * size, count * size);
  const auto untouched =
      expected.roles.empty()
          ? 0
          : std::ranges::count(std::span(expected.roles).subspan(first, count), Role::untouched);
  if (untouched == count) return !rule.poison || std::ranges::count(bytes, *rule.poison) == std::ssize(bytes);
  return untouched == 0 &&
         std::memcmp(bytes.data(), &expected.values.bytes()[first * size], bytes.size()) == 0;
}

std::string expectation_in_words(const ExpectedTensor& expected, std::int64_t index) {
  const DType dtype = expected.values.dtype();
  const std::uint64_t low = element_bits(expected.bounds ? expected.bounds->first : expected.values, index);
  const std::uint64_t high = element_bits(expected.bounds ? expected.bounds->second : expected.values, index);
  return low == high ? show(dtype, low) : show(dtype, low) + " to " + show(dtype, high);
}

}  // namespace

void for_each_mismatch(const ExpectedTensor& expected, const Tensor& observed, const CompareRule& rule,
                       const std::function<void(std::int64_t)>& visit) {
  if (observed.dtype() != expected.values.dtype() || observed.size() != expected.values.size() ||
      (!expected.roles.empty() && std::ssize(expected.roles) != observed.size())) {
    throw std::logic_error("an output and its expectation differ in type or size");
  }
  constexpr std::int64_t kStretch = 256;
  const std::uint64_t poison =
      rule.poison.value_or(0) * (0x0101010101010101 >> (64 - 8 * size_of(observed.dtype())));
  for (std::int64_t first = 0; first < observed.size(); first += kStretch) {
    const std::int64_t count = std::min(kStretch, observed.size() - first);
    if (is_plainly_right(expected, observed, first, count, rule)) continue;
    for (std::int64_t item = first; item < first + count; ++item) {
      const Role role = role_at(expected, item);
      if (role != Role::defined && !(role == Role::untouched && rule.poison)) continue;
      const std::uint64_t bits = observed.bits(item);
      const std::uint64_t wrong = bits ^ (role == Role::defined ? expected.values.bits(item) : poison);
      const auto judge = [&](std::int64_t index, std::uint64_t element) {
        if (role != Role::defined || !is_tolerated(expected, index, element, rule)) visit(index);
      };
      if (elements_per_item(observed.dtype()) == 1) {
        if (wrong != 0) judge(item, bits);
        continue;
      }
      if ((wrong & 0x0F) != 0) judge(2 * item, bits & 0xF);
      if ((wrong & 0xF0) != 0) judge(2 * item + 1, bits >> 4);
    }
  }
}

std::vector<Difference> compare(const Expectation& expected, const Tensors& observed,
                                const CompareRule& rule) {
  std::vector<Difference> differences;
  for (const auto& [name, tensor] : observed) {
    const ExpectedTensor& wanted = expected.outputs.at(name);
    Difference difference{name};
    for_each_mismatch(wanted, tensor, rule, [&](std::int64_t index) {
      if (difference.count++ == 0) difference.first = index;
    });
    if (const auto flaw =
            difference.count == 0 && wanted.flaw_of_whole ? wanted.flaw_of_whole(tensor) : std::nullopt) {
      difference.count = flaw->count;
      difference.flaw = flaw->words;
    }
    if (difference.count == 0) continue;
    const std::int64_t per_item = elements_per_item(tensor.dtype());
    const auto unjudged = std::ranges::count_if(wanted.roles, [&](Role role) {
      return role != Role::defined && !(role == Role::untouched && rule.poison);
    });
    difference.compared = (tensor.size() - unjudged) * per_item;
    difference.first_is_untouched = role_at(wanted, difference.first / per_item) == Role::untouched;
    differences.push_back(difference);
  }
  return differences;
}

Expectation same_bits_as(const Tensors& observed, const Expectation& expected) {
  Expectation same;
  for (const auto& [name, tensor] : observed) {
    Roles roles = expected.outputs.at(name).roles;
    std::ranges::replace(roles, Role::unsampled, Role::defined);
    same.outputs[name] = {tensor, std::move(roles)};
  }
  return same;
}

WrongElement wrong_element(const Evidence& evidence, const std::string& tensor, std::int64_t index) {
  Tensors known = evidence.inputs;
  for (const auto& [name, expected] : evidence.expected.outputs) known[name] = expected.values;
  const Whereabouts where =
      evidence.problem->locate(known, spec_named(evidence.problem->tensors(), tensor), index);
  const Tensor& observed = evidence.observed.at(tensor);
  const ExpectedTensor& expected = evidence.expected.outputs.at(tensor);
  const bool untouched = role_at(expected, index / elements_per_item(observed.dtype())) == Role::untouched;
  return {where.place, where.context, untouched ? "not written" : expectation_in_words(expected, index),
          show(observed.dtype(), element_bits(observed, index))};
}

Strings describe(const Evidence& evidence, const std::vector<Difference>& differences) {
  Strings lines;
  for (const Difference& difference : differences) {
    if (!difference.flaw.empty()) {
      lines.push_back(difference.tensor + ": " + difference.flaw);
      continue;
    }
    const WrongElement first = wrong_element(evidence, difference.tensor, difference.first);
    lines.push_back(fmt::format("{}: {} of {} elements differ; first at {}", difference.tensor,
                                difference.count, difference.compared, first.place));
    lines.push_back(difference.first_is_untouched
                        ? "  it belongs to no group and must not be written, but got " + first.got
                        : fmt::format("  {}expected {}, got {}",
                                      first.context.empty() ? "" : first.context + ": ", first.expected,
                                      first.got));
  }
  return lines;
}

}  // namespace fp4check
