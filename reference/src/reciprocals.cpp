// What a reciprocal that is at most one ulp from the rounded one can do to the dialects that use one.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "conversion.hpp"
#include "execution.hpp"
#include "fp4check/reference/internal/scheme.hpp"
#include "validation.hpp"

namespace fp4check::reference {
namespace {

// The rounded reciprocal comes first, so that it wins every tie.
constexpr std::array kUlps{0, -1, 1};

// Subnormals count as zero, going in and coming out. Zero, infinity and NaN are exact.
float reciprocal(float value, int ulps) {
  const float rounded = flushed(1 / flushed(value));
  if (!std::isnormal(rounded)) return rounded;
  return flushed(std::bit_cast<float>(std::bit_cast<std::int32_t>(rounded) + ulps));
}

bool is_within_one_ulp(float result, float value) {
  return std::ranges::any_of(kUlps, [&](int ulps) {
    return encode_float(FloatType::f32, reciprocal(value, ulps)) == encode_float(FloatType::f32, result);
  });
}

float argument_for(std::size_t scale_code, float of_global) {
  return decode(kE4m3, static_cast<std::uint32_t>(scale_code)) * of_global;
}

// Differing bytes of data, by the magnitude of the block's expected scale code.
using Misses = std::array<std::int64_t, 128>;

Misses misses_of(const Quantized& linear, const QuantizedView& observed) {
  Misses misses{};
  for (std::size_t i = 0; i < linear.data.size(); ++i) {
    misses[linear.scales[i / 8] & 0x7F] += linear.data[i] != observed.data[i] ? 1 : 0;
  }
  return misses;
}

// Only the scales depend on it.
float closest_of_six(const FloatMatrix& x, Scheme scheme, Reciprocals trial,
                     const std::vector<std::uint8_t>& scales) {
  std::int64_t fewest = INT64_MAX;
  float closest = 0;
  for (std::size_t i = 0; i < kUlps.size() && fewest > 0; ++i) {
    trial.of_six = reciprocal(kLargestE2m1, kUlps[i]);
    scheme.reciprocals = trial;
    const std::int64_t misses =
        std::inner_product(scales.begin(), scales.end(), quantize_under(scheme, x).scales.begin(),
                           std::int64_t{0}, std::plus(), std::not_equal_to());
    if (misses >= fewest) continue;
    fewest = misses;
    closest = trial.of_six;
  }
  return closest;
}

// Blocks with the same scale share one reciprocal, and others are independent. Returns the misses left.
std::int64_t fit_scales(const FloatMatrix& x, Scheme scheme, Reciprocals& fitted,
                        const QuantizedView& observed) {
  Misses fewest;
  fewest.fill(INT64_MAX);
  std::int64_t total = INT64_MAX;
  for (std::size_t i = 0; i < kUlps.size() && total > 0; ++i) {
    Reciprocals trial = fitted;
    for (std::size_t code = 0; code < trial.of_scale.size(); ++code) {
      trial.of_scale[code] = reciprocal(argument_for(code, trial.of_global), kUlps[i]);
    }
    scheme.reciprocals = trial;
    const Misses misses = misses_of(quantize_under(scheme, x), observed);
    total = 0;
    for (std::size_t code = 0; code < trial.of_scale.size(); ++code) {
      if (misses[code] < fewest[code]) fitted.of_scale[code] = trial.of_scale[code];
      fewest[code] = std::min(fewest[code], misses[code]);
      total += fewest[code];
    }
  }
  return total;
}

}  // namespace

Reciprocals reciprocals_for(float global, const Reciprocator& reciprocator) {
  const DefaultFloatEnvironment environment;
  const auto invert = [&](std::span<float> values) {
    if (reciprocator) return reciprocator(values);
    for (float& value : values) value = reciprocal(value, 0);
  };
  std::array first{kLargestE2m1, global};
  invert(first);
  Reciprocals result{first[0], first[1]};
  for (std::size_t code = 0; code < result.of_scale.size(); ++code) {
    result.of_scale[code] = argument_for(code, result.of_global);
  }
  invert(result.of_scale);
  return result;
}

bool are_within_one_ulp(const Reciprocals& reciprocals, float global) {
  const DefaultFloatEnvironment environment;
  for (std::size_t code = 0; code < reciprocals.of_scale.size(); ++code) {
    if (!is_within_one_ulp(reciprocals.of_scale[code], argument_for(code, reciprocals.of_global)))
      return false;
  }
  return is_within_one_ulp(reciprocals.of_six, kLargestE2m1) &&
         is_within_one_ulp(reciprocals.of_global, global);
}

Reciprocals closest_reciprocals_under(Scheme scheme, const FloatMatrix& x, const QuantizedView& observed) {
  validate(scheme, observed);
  require(observed.rows == x.rows && observed.cols == x.cols, "the input and the output differ in shape");
  const DefaultFloatEnvironment environment;
  const std::vector<std::uint8_t> scales =
      convert_scales({scheme.layout, x.rows, x.cols / kBlockSize}, observed.scales, ScaleLayout::linear);
  scheme.layout = ScaleLayout::linear;
  const float global = scheme.global.value_or(1);
  Reciprocals closest = reciprocals_for(global);
  closest.of_six = closest_of_six(x, scheme, closest, scales);
  std::int64_t fewest = INT64_MAX;
  for (std::size_t i = 0; i < kUlps.size() && fewest > 0; ++i) {
    Reciprocals fitted{closest.of_six, reciprocal(global, kUlps[i])};
    const std::int64_t misses = fit_scales(x, scheme, fitted, observed);
    if (misses >= fewest) continue;
    fewest = misses;
    closest = fitted;
  }
  return closest;
}

}  // namespace fp4check::reference
