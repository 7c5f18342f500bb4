#include <algorithm>
#include <array>
#include <cmath>

#include "ops/dequantize/dequantize.hpp"
#include "ops/quantize/dialects.hpp"
#include "ops/quantize/scaled_matrix.hpp"

namespace fp4check::ops {
namespace {

using reference::Minifloat;

using ValueFormula = float (*)(float q, float s, const GlobalForms& g);
// `right` is the value of the scale `code`.
using ScaleDecoding = float (*)(float right, unsigned code, const Minifloat& type);

constexpr ValueFormula kOrders[] = {
    [](float q, float s, const GlobalForms& g) { return q * ((s * g.amax) * (1 / g.range)); },
    [](float q, float s, const GlobalForms& g) { return q * (s * g.decode); },
    [](float q, float s, const GlobalForms& g) { return q * (s / g.encode); },
    [](float q, float s, const GlobalForms& g) { return q * (s * (1 / g.encode)); },
    [](float q, float s, const GlobalForms& g) { return q * (s * (g.amax * (1 / g.range))); },
    [](float q, float s, const GlobalForms& g) { return q * (s * g.amax / g.range); },
    [](float q, float s, const GlobalForms& g) { return q * s * g.decode; },
    [](float q, float s, const GlobalForms& g) { return q * s / g.encode; },
    [](float q, float s, const GlobalForms& g) { return q * s * g.amax / g.range; }};

constexpr ValueFormula kInverted[] = {
    [](float q, float s, const GlobalForms& g) { return q * (s * (g.range / g.amax)); },
    [](float q, float s, const GlobalForms& g) { return q * (s * g.encode); },
    [](float q, float s, const GlobalForms& g) { return q * (s / g.decode); },
    [](float q, float s, const GlobalForms& g) { return q * s * g.encode; },
    [](float q, float s, const GlobalForms& g) { return q * s / g.decode; }};

float smallest_normal(const Minifloat& type) { return std::ldexp(1.0F, type.least_exponent()); }
bool is_subnormal(float scale, const Minifloat& type) {
  return scale != 0 && std::abs(scale) < smallest_normal(type);
}
float with_leading_one(float scale, const Minifloat& type) {
  return scale + std::copysign(smallest_normal(type), scale);
}

constexpr ScaleDecoding kSubnormalDecodings[] = {
    [](float s, unsigned, const Minifloat& type) { return is_subnormal(s, type) ? s * 0 : s; },
    [](float s, unsigned, const Minifloat& type) {
      return is_subnormal(s, type) ? with_leading_one(s, type) : s;
    },
    [](float s, unsigned, const Minifloat& type) {
      return is_subnormal(s, type) ? with_leading_one(s, type) / 2 : s;
    },
    // Code 0 too.
    [](float s, unsigned, const Minifloat& type) {
      return s == 0 || is_subnormal(s, type) ? with_leading_one(s, type) / 2 : s;
    }};

constexpr ScaleDecoding kTopBinadeDecodings[] = {
    [](float s, unsigned code, const Minifloat&) { return code >= 248 ? s * INFINITY : s; },
    [](float s, unsigned code, const Minifloat&) { return code >= 248 ? NAN : s; },
    [](float s, unsigned code, const Minifloat&) { return code > 248    ? NAN
                                                          : code == 248 ? INFINITY
                                                                        : s; }};

struct DecodeFormulas {
  ValueFormula value;
  ScaleDecoding decode = nullptr;
  bool truncates = false;
  bool loses_zero_sign = false;
};

const Tensor* input_global(const Evidence& evidence) {
  return evidence.inputs.contains("global") ? &evidence.inputs.at("global") : nullptr;
}

Expectation dequantize_with(const DequantizeOptions& options, const Evidence& evidence,
                            const DecodeFormulas& formulas) {
  const reference::BlockFormat& format = *options.storage.format;
  const DialectHabits habits(options);
  const Tensor& data = evidence.inputs.at("data");
  const Tensor& scales = evidence.inputs.at("scales");
  Expectation predicted = evidence.expected;
  Tensor& y = predicted.outputs.at("y").values;
  y = y.clone();
  const reference::FloatType type = float_type(y.dtype());
  constexpr auto kBf16 = reference::FloatType::bf16;
  const bool loses_zero_sign = formulas.loses_zero_sign || habits.dequantize_loses_zero_sign;
  for_each_block({{false}, options, evidence.inputs}, input_global(evidence), [&](const BlockPlace& place) {
    const auto code = static_cast<unsigned>(scales.bits(place.scale_offset));
    float scale = decode(format.scale, code);
    if (formulas.decode != nullptr) scale = formulas.decode(scale, code, format.scale);
    for (std::int64_t i = place.first_element; i < place.first_element + format.block_length; ++i) {
      const float q = decode(format.element, static_cast<std::uint32_t>(element_bits(data, i)));
      float value = formulas.value(loses_zero_sign && q == 0 ? 0 : q, scale, place.global);
      if (habits.dequantizes_through_bf16)
        value = reference::decode_float(kBf16, reference::encode_float(kBf16, value));
      const std::uint32_t nearest = reference::encode_float(type, value);
      const bool went_away = std::abs(reference::decode_float(type, nearest)) > std::abs(value);
      y.set_bits(i, formulas.truncates && went_away ? nearest - 1 : nearest);
    }
  });
  return predicted;
}

// A fault is one change to a formula that gives the golden values. Where none of ours does, none is tried.
void add_decoding_faults(const DequantizeOptions& options, FaultList& faults) {
  const Evidence& evidence = faults.evidence();
  const auto add = [&](const char* id, const DecodeFormulas& formulas) {
    faults.add(id, [&options, &evidence, formulas] { return dequantize_with(options, evidence, formulas); });
  };
  const auto* right = std::ranges::find_if(kOrders, [&](ValueFormula order) {
    return gives(dequantize_with(options, evidence, {order}), evidence.expected);
  });
  if (right == std::end(kOrders)) return;
  for (const ScaleDecoding decoding : kSubnormalDecodings) add("subnormal-scale-decode", {*right, decoding});
  for (const ScaleDecoding decoding : kTopBinadeDecodings) {
    if (options.storage.format->scale == reference::kUe5m3) add("ue5m3-top-binade", {*right, decoding});
  }
  add("output-truncated", {.value = *right, .truncates = true});
  add("zero-sign", {.value = *right, .loses_zero_sign = true});
  for (const ValueFormula inverted : kInverted) add("global-scale-inverted", {inverted});
  for (const ValueFormula order : kOrders) add("operation-order", {order});
}

}  // namespace

Hypotheses dequantize_faults(const DequantizeOptions& options, const Evidence& evidence) {
  FaultList faults(evidence);
  faults.add_misreading("nibble-order", {"data"}, swap_nibbles);
  faults.add_misreading("global-scale-inverted", {"global"}, invert_each);
  if (options.grouping.is_grouped) faults.add_misreading("first-group-scale", {"global"}, repeat_the_first);
  if (input_global(evidence) == nullptr) {
    faults.add("missing-amax-as-one", [&options, &evidence] {
      Tensors inputs = evidence.inputs;
      inputs["global"] = Tensor::of_floats(std::array{1.0F});
      return expect_dequantized(with_one_global(options), inputs);
    });
  }
  const OrientedGroups groups({false}, options, evidence.inputs);
  add_layout_faults(faults, {scale_map_of(groups)});
  if (options.grouping.is_grouped) add_layout_faults(faults, {scale_map_without_groups(groups)});
  add_decoding_faults(options, faults);
  return faults.take();
}

}  // namespace fp4check::ops
