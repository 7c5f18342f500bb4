#include "ops/dequantize/dequantize.hpp"

#include "inputs/codes.hpp"
#include "op/shared_options.hpp"
#include "ops/quantize/dialects.hpp"
#include "ops/quantize/matrix_problem.hpp"
#include "ops/registry.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {
namespace {

// The input is made of codes directly, or by the golden quantizer from one of its own patterns.
const Strings& dequantize_patterns() {
  static const Strings all = [] {
    Strings patterns = code_patterns();
    patterns.insert(patterns.end(), value_patterns().begin(), value_patterns().end());
    return patterns;
  }();
  return all;
}

void append(Bytes& all, Bytes part) {
  if (all.empty()) return all.swap(part);
  all.insert(all.end(), part.begin(), part.end());
}

// In the default dialect, with linear scales.
reference::Quantized quantized_groups(MatrixOptions options, const Partition& partition, const Tensor& x,
                                      const std::vector<float>& amax) {
  options.dialect = &reference::built_in_dialects().front();
  options.storage.layout = ScaleLayout::linear;
  const Indices& starts = partition.groups().row_offsets;
  reference::Quantized all;
  for (std::int64_t g = 0; g < partition.groups().count(); ++g) {
    if (starts[g] == starts[g + 1]) continue;
    reference::Quantized own = reference::quantize_under(
        options.scheme(amax, g), float_matrix(x).row_range(starts[g], starts[g + 1] - starts[g]));
    append(all.data, std::move(own.data));
    append(all.scales, std::move(own.scales));
  }
  return all;
}

class Dequantize : public MatrixProblem<DequantizeOptions>, public Diagnosable {
 public:
  using MatrixProblem::MatrixProblem;

  [[nodiscard]] Whereabouts locate(const Tensors& known, const TensorSpec& output,
                                   std::int64_t index) const override {
    if (!output.has_rows()) return options().locate_value(output, index);
    const Partition partition = options().partition(known);
    const std::int64_t row = index / options().cols();
    if (row >= partition.used_rows()) return {partition.place_of_element(index)};
    const Tensor& data = known.at("data");
    const Tensor& scales = known.at("scales");
    const std::int64_t block = index % options().cols() / options().storage.block();
    std::string context = fmt::format("q = {}, scale = {}", show(data.dtype(), element_bits(data, index)),
                                      show(scales.dtype(), scales.bits(partition.scale_offset(row, block))));
    if (options().global_count() > 0) {
      const std::int64_t group = options().global_count() > 1 ? partition.group_of_row(row) : 0;
      context += options().dialect->global_kind == reference::GlobalKind::amax ? ", amax = " : ", global = ";
      context +=
          show(FP4CHECK_F32, known.at("global").bits(options().scope == GlobalScope::row ? row : group));
    }
    return {partition.place_of_element(index), context};
  }

  [[nodiscard]] Tensors generate(const InputSource& source) const override {
    const DequantizeOptions& own = options();
    Tensors inputs;
    own.grouping.add_inputs(own.extent(), source, inputs);
    const Partition partition = own.partition(inputs);
    std::vector<float> amax(own.global_count());
    reference::Quantized linear;
    if (contains(code_patterns(), own.input)) {
      linear = make_codes(own.input, *own.storage.format, own.rows() * own.cols() / own.storage.block(),
                          source.random);
      for (std::size_t i = 0; i < amax.size(); ++i) amax[i] = arbitrary_amax(source.random.fork(i));
    } else {
      const Tensor x = own.generate_x(partition, source);
      amax = own.true_amax(partition, x);
      linear = quantized_groups(own, partition, x, amax);
    }
    const TensorSpecs specs = tensors();
    inputs["data"] = spec_named(specs, "data").tensor(std::move(linear.data));
    inputs["scales"] = partition.lay_out_scales(spec_named(specs, "scales"), std::move(linear.scales));
    if (!amax.empty()) inputs["global"] = own.given_globals(amax, source);
    return inputs;
  }

  [[nodiscard]] Expectation expect(const Tensors& inputs) const override {
    return expect_dequantized(options(), inputs);
  }

  [[nodiscard]] Hypotheses hypotheses(const Evidence& evidence) const override {
    return dequantize_faults(options(), evidence);
  }
};

}  // namespace

void DequantizeOptions::declare(OptionBinder& bind) {
  declare_matrix(bind);
  storage.declare(bind);
  storage.declare_scale_max(bind);
  made_with.declare_block(bind);
  made_with.declare_four_over_six(bind);
  declare_dialect(bind, dialect);
  bind.only(kHadamard, "off");  // Dequantize undoes no transform.
  declare_global_scope(bind, scope, grouping.is_grouped);
  bind.name(kInput, input, dequantize_patterns());
  declare_given_amax(bind, given_amax);
  grouping.declare(bind);
  grouping.declare_scale_offsets(bind);
}

void DequantizeOptions::infer(const StoredTensors& stored) {
  if (stored.has("y")) dtype = stored.float_dtype("y");
  const StoredTensors::Size size = stored.size_in_elements("data", storage.data_dtype());
  shape = {size.rows, size.cols};
  in_context("'data'", [&] { storage.require_whole_blocks(cols()); });
  infer_groups(stored);
}

TensorSpecs DequantizeOptions::tensors() const {
  TensorSpecs specs{storage.data_spec("data", Direction::in, rows(), cols()),
                    grouping.scales_spec("scales", Direction::in, storage, extent()),
                    float_spec("y", Direction::out)};
  if (global_count() > 0) specs.push_back(global_spec("global", Direction::in, global_count()));
  grouping.add_specs(specs);
  return specs;
}

Expectation expect_dequantized(const DequantizeOptions& options, const Tensors& inputs) {
  require_within_dialect(options, options.made_with);
  const reference::DialectModel& dialect = *options.dialect;
  if (!dialect.dequantize_formula) reject("{} has no dequantize of its own", dialect.name);
  const std::vector<float> globals =
      inputs.contains("global") ? inputs.at("global").floats() : std::vector<float>{};
  const Partition partition = options.partition(inputs);
  const reference::Groups& groups = partition.groups();
  Bytes golden;
  for (std::int64_t g = 0; g < groups.count(); ++g) {
    if (groups.rows(g) == 0) continue;
    const reference::QuantizedView matrix{
        groups.rows(g), options.cols(),
        inputs.at("data").bytes().subspan(groups.row_offsets[g] * inputs.at("data").row_bytes()),
        inputs.at("scales").bytes().subspan(partition.scale_starts()[g])};
    append(golden,
           reference::dequantize_under(options.scheme(globals, g), matrix, float_type(options.dtype)));
  }
  const TensorSpec y = options.float_spec("y", Direction::out);
  Expectation expectation;
  expectation.outputs["y"] = {y.tensor(std::move(golden)), partition.row_roles(y)};
  expect_status(groups, inputs, expectation);
  options.add_caveats(expectation.caveats);
  return expectation;
}

void add_dequantize_ops(Ops& ops, bool grouped) {
  ops.push_back(make_op<Dequantize>(grouped ? "grouped_dequantize" : "dequantize",
                                    {{.grouping = {grouped}, .input = code_patterns().front()}}));
}

}  // namespace fp4check::ops
