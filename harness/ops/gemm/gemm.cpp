#include "ops/gemm/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "op/slices.hpp"
#include "ops/registry.hpp"

namespace fp4check::ops {
namespace {

Product with_parts(const Product& product, Dimension dimension, const Indices& kept) {
  if (dimension == Dimension::m) return with_rows(product, kept);
  if (dimension == Dimension::n) return with_cols(product, kept);
  return dimension == Dimension::k ? with_blocks(product, kept) : product;
}

class Gemm : public ProblemWith<GemmOptions>,
             public Grouped,
             public Diagnosable,
             public Shrinkable,
             public MatrixProducts {
 public:
  using ProblemWith::ProblemWith;

  [[nodiscard]] TensorSpecs tensors() const override { return options().tensors(); }

  [[nodiscard]] Measures measures() const override {
    Measures measures{{"m", options().m()}, {"n", options().n()}, {"k", options().k()}};
    options().grouping.add_measures(options().extent(), measures);
    if (options().along_k) measures.back().second *= options().storage.block();
    return measures;
  }

  [[nodiscard]] Whereabouts locate(const Tensors& known, const TensorSpec& output,
                                   std::int64_t index) const override {
    const Storage& storage = options().storage;
    if (output.is_input()) return kStatusWord;
    if (output.content == Content::elements) return {storage.place_of_element(index, options().n())};
    if (output.content == Content::block_scales)
      return {place_of_scale(storage.grid(options().m(), options().n()), index)};
    Whereabouts where = Problem::locate(known, output, index);
    const Indices starts = group_starts(known);
    if (starts.empty()) return where;
    const std::int64_t row = index / options().n();
    const auto group = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
    where.place += row < starts.back() ? fmt::format(", in group {}", group) : ", past the last offset";
    return where;
  }

  [[nodiscard]] Tensors generate(const InputSource& source) const override {
    return generate_gemm(options(), source);
  }

  [[nodiscard]] RolesByTensor input_roles(const Tensors& inputs) const override {
    return ProductLayout(options(), inputs).input_roles();
  }

  [[nodiscard]] Expectation expect(const Tensors& inputs) const override {
    const ProductLayout layout(options(), inputs);
    Expectation expectation = expect_products(options(), layout.unpack(inputs), inputs);
    expect_status(layout.groups(), inputs, expectation);
    Strings& caveats = expectation.caveats;
    if (options().scope != GlobalScope::none) caveats.emplace_back("TransformerEngine's GEMM factor [read]");
    if (options().sum.model == reference::Accumulation::blackwell_fp4) {
      caveats.emplace_back(options().storage.format->scale == reference::kUe5m3
                               ? "blackwell-fp4 with UE5M3 scales [open]"
                               : "blackwell-fp4, from MMA-Sim; on silicon [open]");
    }
    options().storage.add_caveats(caveats, options().scope);
    options().grouping.add_caveats(caveats);
    return expectation;
  }

  [[nodiscard]] Indices group_starts(const Tensors& inputs) const override {
    return options().grouping.is_grouped ? ProductLayout(options(), inputs).output_starts() : Indices{};
  }

  [[nodiscard]] Hypotheses hypotheses(const Evidence& evidence) const override {
    return gemm_faults(options(), evidence);
  }

  [[nodiscard]] std::vector<Indices> products(const Tensors& inputs) const override {
    const ProductLayout layout(options(), inputs);
    std::vector<Indices> sizes;
    for (const ProductLayout::Piece& a : layout.pieces('a'))
      sizes.push_back({a.grid.rows, options().n(), a.grid.cols * options().storage.block()});
    return sizes;
  }

  [[nodiscard]] Parts parts(const Tensors& inputs) const override {
    if (ProductLayout(options(), inputs).groups().faults.bad_groups > 0) return {};
    return {{Dimension::groups, options().grouping.count},
            {Dimension::m, options().m()},
            {Dimension::n, options().n()},
            {Dimension::k, options().k() / options().storage.block()}};
  }

  [[nodiscard]] Call keep(const Tensors& inputs, Dimension dimension, const Indices& kept) const override {
    const bool along_k = options().along_k;
    const bool is_divided = dimension == (along_k ? Dimension::k : Dimension::m);
    const ProductLayout whole(options(), inputs);
    const Indices& starts = whole.groups().row_offsets;
    const std::vector<Product> all = whole.unpack(inputs);
    std::vector<Product> products;
    Indices sizes;
    for (const std::int64_t g : dimension == Dimension::groups ? kept : indices_up_to(std::ssize(all))) {
      products.push_back(
          with_parts(all[g], dimension, is_divided ? within(kept, starts[g], starts[g + 1]) : kept));
      sizes.push_back(along_k ? products.back().k() : products.back().m());
    }
    // What lies past the last offset is a part too.
    const std::int64_t spare = is_divided ? std::ssize(within(kept, starts.back(), INT64_MAX))
                                          : options().extent().rows - starts.back();
    const std::int64_t total =
        std::accumulate(sizes.begin(), sizes.end(), spare * (along_k ? options().storage.block() : 1));
    const Product& first = products.front();
    GemmOptions smaller = options();
    smaller.shape = {along_k ? first.m() : total, first.n(), along_k ? total : first.k()};
    smaller.is_sampled = false;
    Tensors fewer;
    for (const char* name : {"offsets", "status", "d_global"}) {
      if (inputs.contains(name)) fewer[name] = inputs.at(name);
    }
    smaller.grouping.regroup(sizes, along_k ? 1 : smaller.grouping.units_per_row(smaller.extent()), fewer);
    smaller.complete();
    ProductLayout(smaller, fewer).pack(products, fewer);
    require_sizes(smaller.tensors(), fewer);
    return {text_of(smaller), fewer};
  }
};

}  // namespace

ProblemPointer pose(const GemmOptions& options) { return std::make_shared<Gemm>(options); }

// Each names the other's tensors too, so that a dump that has them is refused.
void add_gemm_ops(Ops& ops) {
  ops.push_back(make_op<Gemm>("gemm", {}, {"offsets", "status"}));
  ops.push_back(make_op<Gemm>("grouped_gemm", {{true}}, {"beta", "c", "d_data", "d_scales", "d_global"}));
}

}  // namespace fp4check::ops
