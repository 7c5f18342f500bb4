// Dot products of 16-bit values, which tell how a tensor core adds.
#include <algorithm>
#include <cmath>

#include "inputs/dots.hpp"
#include "op/compare.hpp"
#include "op/shared_options.hpp"
#include "op/slices.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/registry.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {
namespace {

// `any`, and the models of instructions that take 16-bit operands.
constexpr auto kDotModels = std::span(kAccumulationModels).first<4>();

struct DotOptions {
  Shape shape;
  DType dtype = FP4CHECK_BF16;
  AccumulationModel model;
  std::string input = dot_patterns().front();

  void declare(OptionBinder& bind) {
    bind.shape(kShape, shape, "NxK");
    bind.dtype(kDtype, dtype, {FP4CHECK_BF16, FP4CHECK_F16});
    bind.choice(kAccumulate, model, kDotModels);
    bind.name(kInput, input, dot_patterns());
  }

  void complete() const {
    if (shape[1] > 1 << 22) reject("a dot product may have at most 2^22 terms");
  }

  void infer(const StoredTensors& stored) {
    dtype = stored.float_dtype("a");
    if (dtype == FP4CHECK_F32) reject("'a' must be BF16 or F16");
    shape = {stored.size("a").rows, stored.size("a").cols};
  }
};

Expectation by_model(reference::Accumulation model, const Tensors& inputs) {
  const std::vector<float> d = reference::dot(model, float_matrix(inputs.at("a")),
                                              float_matrix(inputs.at("b")), inputs.at("c").floats());
  return {{{"d", {Tensor::of_floats(d)}}}, rule_of_model(model)};
}

// No partial sum, and no power of two that a step aligns to, exceeds this. A subnormal operand aligns as the
// smallest normal one. Terms that are not finite decide the result alone.
double sum_of_magnitudes(const Tensors& inputs, std::int64_t row) {
  const reference::FloatMatrix a = float_matrix(inputs.at("a"));
  const reference::FloatMatrix b = float_matrix(inputs.at("b"));
  const double smallest_normal = a.type == reference::FloatType::f16 ? 0x1p-14 : 0x1p-126;
  const auto raised = [&](double value) {
    return value == 0 ? 0 : std::max(std::abs(value), smallest_normal);
  };
  const auto finite = [](double value) { return std::isfinite(value) ? value : 0; };
  double sum = finite(std::abs(value_of(FP4CHECK_F32, inputs.at("c").bits(row))));
  for (std::int64_t i = 0; i < a.cols; ++i) sum += finite(raised(a.at(row, i)) * raised(b.at(row, i)));
  return sum;
}

// Each of the k joins errs by less than one ulp of twice that sum, as does the rounding of the exact result
// and of either end. docs/reference/gemm-numerics.md derives it.
std::pair<Tensor, Tensor> bounds_around(const Tensor& exact, const Tensors& inputs) {
  std::vector<float> low = exact.floats();
  std::vector<float> high = low;
  for (std::int64_t row = 0; row < exact.size(); ++row) {
    const double reach = 2 * sum_of_magnitudes(inputs, row);
    if (reach >= 0x1p127)
      throw NoVerdict("some orders of addition overflow here; state an accumulation model");
    const double ulp = std::ldexp(1.0, std::ilogb(std::max(reach, 0x1p-126)) - 23);
    const double error = static_cast<double>(inputs.at("a").cols() + 2) * ulp;
    low[row] = static_cast<float>(low[row] - error);
    high[row] = static_cast<float>(high[row] + error);
  }
  return {Tensor::of_floats(low), Tensor::of_floats(high)};
}

class Dot : public ProblemWith<DotOptions>, public Observable, public Diagnosable, public Shrinkable {
 public:
  using ProblemWith::ProblemWith;

  [[nodiscard]] TensorSpecs tensors() const override {
    const auto& [shape, dtype, model, input] = options();
    return {{"a", Direction::in, dtype, shape[0], shape[1], Form::matrix},
            {"b", Direction::in, dtype, shape[0], shape[1], Form::matrix},
            {"c", Direction::in, FP4CHECK_F32, 1, shape[0]},
            {"d", Direction::out, FP4CHECK_F32, 1, shape[0]}};
  }

  [[nodiscard]] Measures measures() const override {
    return {{"n", options().shape[0]}, {"k", options().shape[1]}};
  }

  [[nodiscard]] Whereabouts locate(const Tensors& known, const TensorSpec& /*output*/,
                                   std::int64_t index) const override {
    return {fmt::format("product {}", index), "c = " + show(FP4CHECK_F32, known.at("c").bits(index))};
  }

  [[nodiscard]] Tensors generate(const InputSource& source) const override {
    return make_dots(options().input, tensors().front(), source.random);
  }

  [[nodiscard]] Expectation expect(const Tensors& inputs) const override {
    if (const AccumulationModel model = options().model) return by_model(*model, inputs);
    const Tensor exact = by_model(reference::Accumulation::exact, inputs).outputs.at("d").values;
    return {{{"d", {exact, {}, bounds_around(exact, inputs)}}}, rule_of_bound()};
  }

  [[nodiscard]] Observations observe(const Tensors& inputs, const Tensors& outputs) const override {
    Strings fitting;
    for (const auto& [name, model] : kDotModels) {
      if (model && compare(by_model(*model, inputs), outputs, {}).empty()) fitting.emplace_back(name);
    }
    return {{"the accumulation model", fitting}};
  }

  [[nodiscard]] Hypotheses hypotheses(const Evidence& evidence) const override {
    Hypotheses others;
    for (const auto& [name, model] : kDotModels) {
      if (model)
        others.push_back(
            other_model(*model, [&evidence, own = *model] { return by_model(own, evidence.inputs); }));
    }
    return others;
  }

  [[nodiscard]] Parts parts(const Tensors& /*inputs*/) const override {
    return {{Dimension::n, options().shape[0]}, {Dimension::k, options().shape[1]}};
  }

  [[nodiscard]] Call keep(const Tensors& inputs, Dimension dimension, const Indices& kept) const override {
    Tensors fewer = inputs;
    for (const char* name : {"a", "b"})
      fewer[name] =
          dimension == Dimension::n ? take_rows(inputs.at(name), kept) : take_cols(inputs.at(name), kept);
    if (dimension == Dimension::n) fewer["c"] = take_cols(inputs.at("c"), kept);
    DotOptions smaller = options();
    smaller.shape = {fewer["a"].rows(), fewer["a"].cols()};
    return {text_of(smaller), fewer};
  }
};

}  // namespace

void add_dot_ops(Ops& ops) { ops.push_back(make_op<Dot>("dot")); }

}  // namespace fp4check::ops
