#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "ops/quantize/dialects.hpp"
#include "ops/quantize/quantize.hpp"
#include "ops/quantize/scaled_matrix.hpp"

namespace fp4check::ops {
namespace {

using reference::Minifloat;

using ScaleFormula = float (*)(float b, const GlobalForms& g);
// `s` is the stored scale, and `b` the block's amax.
using ElementFormula = float (*)(float x, float s, float b, const GlobalForms& g);
using ElementRounding = unsigned (*)(const Minifloat& format, float x, float scaled);

float clamped(float multiplier) { return std::fmin(multiplier, FLT_MAX); }
float unless_zero(float x, float scaled) { return x == 0 ? x : scaled; }

constexpr ScaleFormula kScaleOrders[] = {
    [](float b, const GlobalForms& g) { return b * (g.encode * (1 / g.top)); },
    [](float b, const GlobalForms& g) { return b / g.top * g.encode; },
    [](float b, const GlobalForms& g) { return b * (1 / g.top) * g.encode; },
    [](float b, const GlobalForms& g) { return b * g.encode / g.top; },
    [](float b, const GlobalForms& g) { return b * (g.encode / g.top); },
    [](float b, const GlobalForms& g) { return b / g.top / g.decode; },
    [](float b, const GlobalForms& g) { return b / (g.top * g.decode); }};

constexpr ElementFormula kElementOrders[] = {
    [](float x, float s, float, const GlobalForms& g) { return x * clamped(1 / (s * (1 / g.encode))); },
    [](float x, float s, float, const GlobalForms& g) { return x * clamped(g.encode / s); },
    [](float x, float s, float, const GlobalForms& g) { return x * clamped(1 / (s * g.decode)); },
    [](float x, float s, float, const GlobalForms& g) { return x / (s * g.decode); },
    [](float x, float s, float, const GlobalForms& g) { return x / (s / g.encode); },
    [](float x, float s, float, const GlobalForms& g) { return x * g.encode / s; }};

constexpr ElementFormula kUnroundedScales[] = {
    [](float x, float, float b, const GlobalForms& g) { return x * clamped(g.top / b); },
    [](float x, float, float b, const GlobalForms& g) { return unless_zero(x, x * (g.top / b)); },
    [](float x, float, float b, const GlobalForms& g) { return unless_zero(x, x / (b / g.top)); },
    [](float x, float, float b, const GlobalForms& g) { return unless_zero(x, x * g.top / b); },
    [](float x, float, float b, const GlobalForms& g) { return unless_zero(x, x / b * g.top); },
    [](float x, float, float b, const GlobalForms& g) { return unless_zero(x, x / (b * (1 / g.top))); },
    [](float x, float, float b, const GlobalForms& g) { return x * clamped(1 / (b * (1 / g.top))); },
    [](float x, float, float b, const GlobalForms& g) { return x * clamped(1 / (b / g.top)); },
    [](float x, float, float b, const GlobalForms& g) {
      return kElementOrders[0](x, kScaleOrders[0](b, g), b, g);
    },
    [](float x, float, float b, const GlobalForms& g) {
      return kElementOrders[0](x, kScaleOrders[1](b, g), b, g);
    },
    [](float x, float, float b, const GlobalForms& g) {
      return kElementOrders[1](x, kScaleOrders[0](b, g), b, g);
    },
    [](float x, float, float b, const GlobalForms& g) {
      return kElementOrders[1](x, kScaleOrders[1](b, g), b, g);
    }};

unsigned to_nearest(const Minifloat& format, float /*x*/, float scaled) { return encode(format, scaled); }

unsigned ties_away(const Minifloat& format, float /*x*/, float scaled) {
  const unsigned code = encode(format, scaled);
  const bool is_below_a_tie = (code & ~format.sign_bit) < format.largest_code &&
                              decode(format, code) + decode(format, code + 1) == 2 * scaled;
  return is_below_a_tie ? code + 1 : code;
}

constexpr ElementRounding kLostZeroSigns[] = {
    [](const Minifloat& format, float x, float scaled) { return x == 0 ? 0 : encode(format, scaled); },
    [](const Minifloat& format, float /*x*/, float scaled) {
      return encode(format, scaled) == format.sign_bit ? 0 : encode(format, scaled);
    }};

struct Formulas {
  ElementFormula element = kElementOrders[0];
  ElementRounding round = to_nearest;
  ScaleFormula scale = nullptr;  // Null keeps the golden scales.
  int scale_direction = 0;       // -1 rounds scales down, and 1 up.
};

const Tensor* global_of(const Evidence& evidence, Orientation orientation = {false}) {
  const auto found = evidence.expected.outputs.find(orientation.name("global"));
  return found != evidence.expected.outputs.end() ? &found->second.values : nullptr;
}

void requantize(const OrientedGroups& groups, const Evidence& evidence, const Formulas& formulas,
                Expectation& predicted) {
  const reference::BlockFormat& format = *groups.options().storage.format;
  const std::int64_t length = format.block_length;
  const Tensor x = groups.values(evidence.inputs.at("x"));
  const auto own_copy = [&](const char* name) -> Tensor& {
    Tensor& values = predicted.outputs.at(groups.orientation().name(name)).values;
    return values = values.clone();
  };
  Tensor& data = own_copy("data");
  const std::span<std::uint8_t> scales = own_copy("scales").writable_bytes();
  const auto element = [&](std::int64_t index) {
    return static_cast<float>(value_of(x.dtype(), x.bits(index)));
  };
  const std::int64_t height = groups.options().recipe.square_blocks ? length : 1;
  const bool zero_is_code_0 = DialectHabits(groups.options()).quantize_loses_zero_sign;
  for_each_block(groups, global_of(evidence, groups.orientation()), [&](const BlockPlace& place) {
    float amax = 0;
    const std::int64_t corner = place.first_element - place.row % height * place.cols;
    for (std::int64_t i = 0; i < height * length; ++i)
      amax = std::max(amax, std::abs(element(corner + i / length * place.cols + i % length)));
    std::uint8_t& code = scales[place.scale_offset];
    if (formulas.scale != nullptr) {
      const float wanted = std::fmin(formulas.scale(amax, place.global), format.largest_scale());
      code = static_cast<std::uint8_t>(encode(format.scale, wanted));
      if (static_cast<float>(formulas.scale_direction) * (wanted - decode(format.scale, code)) > 0)
        code += formulas.scale_direction;
    }
    const float scale = decode(format.scale, code);
    for (std::int64_t i = place.first_element; i < place.first_element + length; ++i) {
      const float value = element(i);
      const float scaled = formulas.element(value, scale, amax, place.global);
      set_element_bits(data, i,
                       zero_is_code_0 && value == 0 ? 0 : formulas.round(format.element, value, scaled));
    }
  });
}

Expectation quantize_with(const QuantizeOptions& options, const Evidence& evidence,
                          const Formulas& formulas) {
  Expectation predicted = evidence.expected;
  for (const Orientation orientation : orientations_of(options))
    requantize({orientation, options, evidence.inputs}, evidence, formulas, predicted);
  return predicted;
}

// A fault is one change to formulas that give the golden bytes. Where none of ours do, only the fault
// that replaces the whole formula is tried.
void add_arithmetic_faults(const QuantizeOptions& options, FaultList& faults) {
  const Evidence& evidence = faults.evidence();
  const auto is_right = [&](const Formulas& formulas) {
    return gives(quantize_with(options, evidence, formulas), evidence.expected);
  };
  const auto add = [&](const char* id, const Formulas& formulas) {
    faults.add(id, [&options, &evidence, formulas] { return quantize_with(options, evidence, formulas); });
  };
  for (const ElementFormula unrounded : kUnroundedScales) add("unrounded-scale", {unrounded});
  const auto* element =
      std::ranges::find_if(kElementOrders, [&](ElementFormula order) { return is_right({order}); });
  if (element == std::end(kElementOrders)) return;
  add("ties-away", {*element, ties_away});
  for (const ElementRounding round : kLostZeroSigns) add("zero-sign", {*element, round});
  for (const ElementFormula order : kElementOrders) add("operation-order", {order});
  const auto* scale = std::ranges::find_if(
      kScaleOrders, [&](ScaleFormula order) { return is_right({*element, to_nearest, order}); });
  if (scale == std::end(kScaleOrders)) return;
  for (const int direction : {-1, 1}) add("scale-rounding", {*element, to_nearest, *scale, direction});
  for (const ScaleFormula order : kScaleOrders) {
    add("operation-order", {*element, to_nearest, order});
    add("operation-order", {kElementOrders[1], to_nearest, order});
  }
}

// The kernel stores the right global scales, and quantizes under changed ones.
void add_applied_global(const QuantizeOptions& options, FaultList& faults, const char* id,
                        const std::function<void(Tensor&)>& change) {
  faults.add(id, [&options, &evidence = faults.evidence(), change] {
    const bool has_global = options.scope != GlobalScope::none;
    QuantizeOptions calibrated = has_global ? options : with_one_global(options);
    calibrated.is_calibrated = true;
    Tensors inputs = evidence.inputs;
    for (const Orientation orientation : orientations_of(options)) {
      change(inputs[orientation.calibrated_spec(calibrated).name] =
                 has_global ? global_of(evidence, orientation)->clone() : Tensor());
    }
    Expectation predicted = evidence.expected;
    const Expectation changed = expect_quantized(calibrated, inputs);
    for (const TensorSpec& spec : options.tensors()) {
      if (spec.is_output() && spec.content != Content::global_scales)
        predicted.outputs[spec.name] = changed.outputs.at(spec.name);
    }
    return predicted;
  });
}

void add_global_faults(const QuantizeOptions& options, FaultList& faults) {
  if (options.scope == GlobalScope::none) {
    return add_applied_global(options, faults, "missing-amax-as-one",
                              [](Tensor& amax) { amax = Tensor::of_floats(std::array{1.0F}); });
  }
  const auto each_becomes = [&options](const std::function<float(float, const GlobalForms&)>& formula) {
    return [&options, formula](Tensor& global) {
      std::vector<float> values = global.floats();
      // An empty group has 0, whatever the kernel does with the others.
      for (float& value : values) value = value == 0 ? 0 : formula(value, global_forms(options, value));
      global = Tensor::of_floats(values);
    };
  };
  const char* inverted = "global-scale-inverted";
  const Strings stored{"global", "global_t"};
  if (options.grouping.is_grouped) add_applied_global(options, faults, "first-group-scale", repeat_the_first);
  add_applied_global(options, faults, inverted, invert_each);
  faults.add_miswriting(inverted, stored, invert_each);
  faults.add_miswriting(inverted, stored,
                        each_becomes([](float value, const GlobalForms&) { return 1 / value; }));
  if (options.dialect->global_kind == reference::GlobalKind::amax) {
    faults.add_miswriting(inverted, stored,
                          each_becomes([](float, const GlobalForms& g) { return g.encode; }));
    return add_applied_global(options, faults, inverted,
                              each_becomes([](float, const GlobalForms& g) { return g.range * g.encode; }));
  }
  // The reciprocal, as a kernel would compute it from the amax.
  const float amax = reference::amax(float_matrix(faults.evidence().inputs.at("x")));
  const auto from_amax = each_becomes([amax](float value, const GlobalForms& g) {
    return value == g.decode ? g.range / amax : amax / g.range;
  });
  faults.add_miswriting(inverted, stored, from_amax);
  add_applied_global(options, faults, inverted, from_amax);
}

// A kernel of another dialect may store anything as its global scale.
Hypothesis other_dialect(const QuantizeOptions& other, const Tensors& inputs, const Evidence& evidence) {
  const auto predict = [other, inputs, &evidence] {
    Expectation predicted = expect_quantized(other, inputs).settled_by(evidence.observed);
    predicted.outputs.erase("global");
    return predicted;
  };
  // Reciprocals that were not measured leave room for several orders of operations.
  const bool is_broad = other.dialect->uses_reciprocals();
  return {"dialect:" + other.dialect->name,
          std::string("that dialect gives these data and scales") +
              (is_broad ? ", under some reciprocals that are within one ulp" : ""),
          predict, is_broad};
}

// A kernel that is handed a global scale may take it as it is, or in its own convention.
void add_other_dialects(const QuantizeOptions& options, FaultList& faults) {
  const Evidence& evidence = faults.evidence();
  for (const reference::DialectModel& dialect : reference::built_in_dialects()) {
    if (&dialect == options.dialect) continue;
    QuantizeOptions other = options;
    other.dialect = &dialect;
    Tensors inputs = evidence.inputs;
    inputs.erase("reciprocals");
    faults.add(other_dialect(other, inputs, evidence));
    if (!options.is_calibrated) continue;
    std::vector<float> amax = inputs["global_in"].floats();
    for (float& value : amax) value = global_forms(options, value).amax;
    inputs["global_in"] = Tensor::of_floats(other.globals_of(amax));
    faults.add(other_dialect(other, inputs, evidence));
    other.is_calibrated = false;
    faults.add(other_dialect(other, inputs, evidence));
  }
}

}  // namespace

Hypotheses quantize_faults(const QuantizeOptions& options, const Evidence& evidence) {
  FaultList faults(evidence);
  faults.add_miswriting("nibble-order", {"data", "data_t"}, swap_nibbles);
  add_arithmetic_faults(options, faults);
  std::vector<ScaleMap> maps;
  for (const Orientation orientation : orientations_of(options)) {
    maps.push_back(scale_map_of({orientation, options, evidence.inputs}));
    add_layout_faults(faults, {maps.back()});
  }
  if (maps.size() > 1) add_layout_faults(faults, maps);
  add_global_faults(options, faults);
  if (!options.recipe.is_rowwise()) return faults.take();
  if (options.grouping.is_grouped)
    add_layout_faults(faults, {scale_map_without_groups({{false}, options, evidence.inputs})});
  add_other_dialects(options, faults);
  add_division_fault(options, faults);
  return faults.take();
}

}  // namespace fp4check::ops
