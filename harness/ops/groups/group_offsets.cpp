// Row counts to offsets. The shape is that of the matrix that the groups must fit in.
#include "op/shared_options.hpp"
#include "op/slices.hpp"
#include "ops/groups/grouping.hpp"
#include "ops/registry.hpp"
#include "util/errors.hpp"

namespace fp4check::ops {
namespace {

struct GroupOffsetsOptions {
  Grouping grouping{.is_grouped = true};
  Shape shape;
  Storage storage;

  [[nodiscard]] GroupedExtent extent() const { return {shape[0], shape[1]}; }

  void declare(OptionBinder& bind) {
    grouping.declare_offsets(bind);
    bind.shape(kShape.stored(), shape, "RxK");
    declare_layout(bind, storage.layout);
    grouping.declare_scale_offsets(bind);
  }

  void complete() {
    storage.complete(shape[1]);
    grouping.validate(extent(), storage.layout);
    if (grouping.split == Split::inside_a_row || grouping.split == Split::late_start)
      reject("row counts cannot express the split {}", name_in(kSplits, grouping.split));
  }

  void infer(const StoredTensors& stored) {
    const Tensor counts = stored.integers("counts");
    if (counts.size() == 0) reject("'counts' is empty");
    grouping.count = counts.size();
    grouping.offsets_type = counts.dtype();
    if (reference::groups_from_counts(counts.integers(), shape[0]).faults.bad_groups == 0) return;
    if (!stored.has("status")) reject("'counts' has a negative count, or more rows than the shape");
    grouping.split = Split::wild;
  }

  void align_groups(std::int64_t multiple) { grouping.align(multiple, shape, 0); }
};

class GroupOffsets : public ProblemWith<GroupOffsetsOptions>, public Shrinkable {
 public:
  using ProblemWith::ProblemWith;

  [[nodiscard]] TensorSpecs tensors() const override {
    const Grouping& grouping = options().grouping;
    return {{"counts", Direction::in, grouping.offsets_type, 1, grouping.count},
            {"offsets", Direction::out, grouping.offsets_type, 1, grouping.count + 1},
            {"scale_starts", Direction::out, grouping.offsets_type, 1, grouping.count + 1},
            status_spec()};
  }

  [[nodiscard]] Measures measures() const override {
    Measures measures;
    options().grouping.add_measures(options().extent(), measures);
    return measures;
  }

  [[nodiscard]] Whereabouts locate(const Tensors& known, const TensorSpec& output,
                                   std::int64_t index) const override {
    return output.is_input() ? kStatusWord : Problem::locate(known, output, index);
  }

  [[nodiscard]] Tensors generate(const InputSource& source) const override {
    const SplitRequest request = options().grouping.split_request({options().shape[0], 1});
    Indices counts = make_offsets(request, source);
    // Wild offsets are wild counts as they stand, and their differences would overflow.
    if (source.second || request.split != Split::wild) {
      for (std::size_t g = 0; g + 1 < counts.size(); ++g) counts[g] = counts[g + 1] - counts[g];
    }
    counts.pop_back();
    return {{"counts", Tensor::of_integers(request.dtype, counts)}, {"status", generate_status(source)}};
  }

  [[nodiscard]] Expectation expect(const Tensors& inputs) const override {
    const auto& [grouping, shape, storage] = options();
    const reference::Groups groups = reference::groups_from_counts(inputs.at("counts").integers(), shape[0]);
    const auto in_units = [this](Indices rows, std::int64_t per_row) -> ExpectedTensor {
      for (std::int64_t& row : rows) row *= options().grouping.units_per_row({1, per_row});
      return {Tensor::of_integers(options().grouping.offsets_type, rows)};
    };
    Expectation expectation;
    expectation.outputs["offsets"] = in_units(groups.row_offsets, shape[1]);
    expectation.outputs["scale_starts"] =
        in_units(reference::scale_row_offsets(groups, storage.layout, grouping.scale_offsets),
                 storage.grid(0, shape[1]).padded_cols());
    expect_status(groups, inputs, expectation);
    storage.add_caveats(expectation.caveats);
    grouping.add_caveats(expectation.caveats);
    return expectation;
  }

  [[nodiscard]] Parts parts(const Tensors& /*inputs*/) const override {
    return is_bad(options().grouping.split) ? Parts{} : Parts{{Dimension::groups, options().grouping.count}};
  }

  [[nodiscard]] Call keep(const Tensors& inputs, Dimension /*dimension*/,
                          const Indices& kept) const override {
    GroupOffsetsOptions smaller = options();
    smaller.grouping.count = std::ssize(kept);
    smaller.complete();
    return {text_of(smaller),
            {{"counts", take_cols(inputs.at("counts"), kept)}, {"status", inputs.at("status")}}};
  }
};

}  // namespace

void add_group_ops(Ops& ops) { ops.push_back(make_op<GroupOffsets>("group_offsets")); }

}  // namespace fp4check::ops
