// The ops kv_quantize and kv_dequantize. Each is the grouped op on two groups, the keys and the values, whose
// rows are the heads of the tokens that have a slot. Only the places of those rows are new.
#include <algorithm>
#include <array>

#include "inputs/codes.hpp"
#include "op/compare.hpp"
#include "op/shared_options.hpp"
#include "op/slices.hpp"
#include "ops/cache/cache_options.hpp"
#include "ops/common/faults.hpp"
#include "ops/dequantize/dequantize.hpp"
#include "ops/quantize/dialects.hpp"
#include "ops/quantize/quantize.hpp"
#include "ops/registry.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {
namespace {

// One of the call's tensors, as half of one of the grouped op's.
struct Half {
  TensorSpec spec;
  std::string inner;
  std::int64_t first;  // Within the inner tensor.
  std::int64_t run;    // So many items stay together.
  Indices starts;      // Of each run, within the call's tensor.

  // Items are `size` elements of these ranges.
  template <class Outer, class Inner>
  void scatter(const Inner& from, Outer to, std::int64_t size = 1) const {
    for (std::int64_t i = 0; i < std::ssize(starts); ++i)
      std::copy_n(from.begin() + (first + i * run) * size, run * size, to.begin() + starts[i] * size);
  }

  [[nodiscard]] Tensor scattered(const Tensor& from) const {
    Tensor to = spec.tensor();
    scatter(from.bytes(), to.writable_bytes(), size_of(spec.dtype));
    return to;
  }

  [[nodiscard]] Roles scattered(Roles from) const {
    from.resize(2 * starts.size() * run, Role::defined);
    Roles to(spec.rows * spec.cols, Role::untouched);
    scatter(from, std::span(to));
    return to;
  }

  void gather(const Tensor& from, Tensor& to) const {
    const std::int64_t size = size_of(spec.dtype);
    for (std::int64_t i = 0; i < std::ssize(starts); ++i)
      std::copy_n(from.bytes().begin() + starts[i] * size, run * size,
                  to.writable_bytes().begin() + (first + i * run) * size);
  }
};

// A call, as one of the grouped op.
class Unpaged {
 public:
  Unpaged(const CacheOptions& options, const Indices& slots) : is_read_(options.is_read) {
    const TensorSpecs specs = options.tensors();
    const std::int64_t rows = (std::ssize(slots) - std::ranges::count(slots, -1)) * options.heads();
    MatrixOptions matrix = options.matrix;
    matrix.grouping = {.is_grouped = true, .count = 2, .split = Split::equal};
    matrix.shape = {2 * rows, options.head_size()};
    const QuantizeOptions quantizing{matrix, matrix.scope != GlobalScope::none};
    problem_ = is_read_ ? pose(DequantizeOptions{matrix}) : pose(quantizing);
    text_ = is_read_ ? text_of(DequantizeOptions{matrix}) : text_of(quantizing);
    const std::int64_t bytes = matrix.storage.format->data_bytes(options.head_size());
    const std::int64_t blocks = options.head_size() / matrix.storage.block();
    for (const std::string side : kCacheSides) {
      const std::int64_t first = side == "v" ? rows : 0;
      Half values{spec_named(specs, side), is_read_ ? "y" : "x", first * options.head_size(),
                  options.head_size()};
      Half data{spec_named(specs, side + "_data"), "data", first * bytes, bytes};
      Half scales{spec_named(specs, side + "_scales"), "scales", first * blocks, 1};
      for (std::int64_t token = 0; token < std::ssize(slots); ++token) {
        for (std::int64_t head = 0; slots[token] >= 0 && head < options.heads(); ++head) {
          values.starts.push_back((token * options.heads() + head) * options.head_size());
          data.starts.push_back(options.head_place(slots[token], head) * bytes);
          for (std::int64_t block = 0; block < blocks; ++block)
            scales.starts.push_back(options.scale_place(side == "v", slots[token], head, block));
        }
      }
      halves_.insert(halves_.end(), {values, data, scales});
    }
  }

  [[nodiscard]] const ProblemPointer& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Half>& halves() const { return halves_; }
  [[nodiscard]] const char* global_name() const { return is_read_ ? "global" : "global_in"; }

  // Those of the grouped op's tensors that `outer` has.
  [[nodiscard]] Tensors gathered(const Tensors& outer) const {
    const TensorSpecs specs = problem_->tensors();
    Tensors inner;
    for (const Half& half : halves_) {
      if (!outer.contains(half.spec.name)) continue;
      if (!inner.contains(half.inner)) inner[half.inner] = spec_named(specs, half.inner).tensor();
      half.gather(outer.at(half.spec.name), inner.at(half.inner));
    }
    if (outer.contains("k_global"))
      inner[global_name()] =
          Tensor::of_floats(std::array{outer.at("k_global").floats()[0], outer.at("v_global").floats()[0]});
    return inner;
  }

  [[nodiscard]] SeenCall gathered(const SeenCall& call) const {
    return {with_traits(call.options, text_.all()), gathered(call.inputs), gathered(call.outputs),
            call.poison};
  }

  [[nodiscard]] Expectation scattered(const Expectation& inner) const {
    Expectation outer{{}, inner.rule, inner.caveats, inner.notes};
    for (const Half& half : halves_) {
      if (!half.spec.is_output()) continue;
      const ExpectedTensor& own = inner.outputs.at(half.inner);
      ExpectedTensor& placed = outer.outputs[half.spec.name] = {
          half.scattered(own.values), half.scattered(own.roles), {}, {}, own.holds_elements};
      if (own.bounds) placed.bounds = {half.scattered(own.bounds->first), half.scattered(own.bounds->second)};
    }
    if (inner.nearest_to)
      outer.nearest_to = [call = *this, inner](const Tensors& observed) {
        return call.scattered(inner.nearest_to(call.gathered(observed)));
      };
    return outer;
  }

 private:
  bool is_read_;
  ProblemPointer problem_;
  Options text_;
  std::vector<Half> halves_;
};

Expectation expect_of_cache(const CacheOptions& options, const Tensors& inputs) {
  const Unpaged call(options, options.slots_of(inputs));
  return call.scattered(call.problem()->expect(call.gathered(inputs)));
}

class PagedCache : public ProblemWith<CacheOptions>, public Staged, public Diagnosable, public Identifiable {
 public:
  using ProblemWith::ProblemWith;

  [[nodiscard]] TensorSpecs tensors() const override { return options().tensors(); }

  [[nodiscard]] Measures measures() const override {
    Measures measures{
        {"tokens", options().tokens()}, {"heads", options().heads()}, {"head_size", options().head_size()}};
    if (options().is_read) measures.emplace_back("groups", options().sequences.count);
    return measures;
  }

  [[nodiscard]] Whereabouts locate(const Tensors& known, const TensorSpec& output,
                                   std::int64_t index) const override {
    const Indices slots = options().slots_of(known);
    const Unpaged call(options(), slots);
    const Half& half =
        *std::ranges::find(call.halves(), output.name, [](const Half& one) { return one.spec.name; });
    const std::int64_t per_item = elements_per_item(output.dtype);
    const std::int64_t item = index / per_item;
    const auto run = std::ranges::find(half.starts, item - item % half.run);
    if (run == half.starts.end())
      return {
          options().is_read
              ? fmt::format("token {}, which is past its sequence's length", item / output.cols)
              : fmt::format("page {}, byte {}, in no token's slot", item / output.cols, item % output.cols)};
    const std::int64_t own =
        ((run - half.starts.begin()) * half.run + item % half.run) * per_item + index % per_item;
    const bool is_scale = output.content == Content::block_scales;
    const std::int64_t width = options().head_size() / (is_scale ? options().matrix.storage.block() : 1);
    std::int64_t token = -1;
    for (std::int64_t before = own / width / options().heads(); before >= 0;)
      before -= slots[++token] >= 0 ? 1 : 0;
    return {fmt::format("token {} (slot {} of page {}), head {}, {} {}", token,
                        slots[token] % options().page_size, slots[token] / options().page_size,
                        own / width % options().heads(), is_scale ? "block" : "col", own % width),
            call.problem()
                ->locate(call.gathered(known), spec_named(call.problem()->tensors(), half.inner),
                         half.first * per_item + own)
                .context};
  }

  [[nodiscard]] Tensors generate(const InputSource& source) const override {
    Tensors inputs = options().generate_slots(source);
    Indices slots = options().slots_of(inputs);
    const Unpaged call(options(), slots);
    Tensors inner = call.problem()->generate(source);
    for (const Half& half : call.halves()) {
      if (half.spec.is_input()) inputs[half.spec.name] = half.scattered(inner.at(half.inner));
    }
    // A cache's global scales are a model's constants. They are not 0 because one call has only padding.
    if (!slots.empty() && std::ranges::max(slots) < 0) {
      slots.front() = 0;
      inner = Unpaged(options(), slots).problem()->generate(source);
    }
    for (std::int64_t side = 0; side < 2 && inner.contains(call.global_name()); ++side)
      inputs[std::string(kCacheSides[side]) + "_global"] =
          matrix_at(inner.at(call.global_name()), side, 1, 1);
    return inputs;
  }

  [[nodiscard]] RolesByTensor input_roles(const Tensors& inputs) const override {
    const Unpaged call(options(), options().slots_of(inputs));
    RolesByTensor roles;
    for (const Half& half : call.halves()) {
      if (half.spec.is_input()) roles[half.spec.name] = half.scattered(Roles{});
    }
    return roles;
  }

  [[nodiscard]] Expectation expect(const Tensors& inputs) const override {
    return expect_of_cache(options(), inputs);
  }

  [[nodiscard]] std::optional<Excerpt> failing_stage(const Evidence& evidence,
                                                     const Strings& /*wrong*/) const override {
    const Unpaged call(options(), options().slots_of(evidence.inputs));
    return Excerpt{call.problem(),
                   call.gathered(SeenCall{evidence.options, evidence.inputs, evidence.observed})};
  }

  [[nodiscard]] Hypotheses hypotheses(const Evidence& evidence) const override {
    FaultList faults(evidence);
    const auto add = [&](const char* id, bool CacheOptions::* field) {
      CacheOptions other = options();
      other.*field = !(other.*field);
      faults.add(id, [other, &evidence]() mutable {
        CacheOptions interleaved = other;
        interleaved.interleaves_v_scales |= other.interleaves_k_scales;
        interleaved.complete();
        return expect_of_cache(other, evidence.inputs).settled_by(evidence.observed);
      });
    };
    add("cache-layout", &CacheOptions::has_heads_first);
    add("scale-interleaving", &CacheOptions::interleaves_v_scales);
    add("scale-interleaving", &CacheOptions::interleaves_k_scales);
    return faults.take();
  }

  [[nodiscard]] std::vector<Traits> named_ways() const override {
    return without_tokens()->as<Identifiable>()->named_ways();
  }
  [[nodiscard]] std::vector<Traits> loosest_ways() const override {
    return without_tokens()->as<Identifiable>()->loosest_ways();
  }
  [[nodiscard]] std::vector<Traits> searched_ways(std::span<const SeenCall> calls) const override {
    std::vector<SeenCall> inner;
    for (const SeenCall& call : calls) {
      const CacheOptions own = parsed(call.options, options());
      inner.push_back(Unpaged(own, own.slots_of(call.inputs)).gathered(call));
    }
    return without_tokens()->as<Identifiable>()->searched_ways(inner);
  }

 private:
  [[nodiscard]] ProblemPointer without_tokens() const { return Unpaged(options(), {}).problem(); }
};

}  // namespace

void add_cache_ops(Ops& ops) {
  ops.push_back(make_op<PagedCache>("kv_quantize"));
  ops.push_back(
      make_op<PagedCache>("kv_dequantize", {.is_read = true, .matrix = {.input = code_patterns().front()}}));
}

}  // namespace fp4check::ops
