#include "ops/gemm/gemm_products.hpp"

#include <algorithm>

#include "op/slices.hpp"

namespace fp4check::ops {
namespace {

// What lies in no group is large, so that a kernel which reads it shows.
constexpr std::uint8_t kSpareByte = 0x77;

std::string part_name(char matrix, const char* part) { return std::string(1, matrix) + "_" + part; }

std::int64_t items_per_block(const reference::BlockFormat& format, DType dtype) {
  return format.block_length / elements_per_item(dtype);
}

// A vector has a value for each group, or one for all.
std::optional<float> value_for(const Tensors& inputs, const std::string& name, std::int64_t group) {
  if (!inputs.contains(name)) return std::nullopt;
  const Tensor& values = inputs.at(name);
  return matrix_at(values, values.size() > 1 ? group : 0, 1, 1).floats()[0];
}

void set_value(Tensors& inputs, const std::string& name, std::int64_t group, std::optional<float> value) {
  if (!value || (group > 0 && inputs.at(name).size() == 1)) return;
  place_at(inputs.at(name), group, Tensor::of_floats({&*value, 1}));
}

Operand with_rows(const Operand& operand, const Indices& rows) {
  Operand part{operand.format,
               take_rows(operand.data, rows),
               operand.scales ? std::optional(take_rows(*operand.scales, rows)) : std::nullopt,
               operand.amax,
               {},
               operand.scale_max};
  if (!operand.row_amax.empty())
    part.row_amax = take_cols(Tensor::of_floats(operand.row_amax), rows).floats();
  return part;
}

}  // namespace

Product with_rows(Product product, const Indices& rows) {
  product.a = with_rows(product.a, rows);
  if (product.c) product.c = take_rows(*product.c, rows);
  return product;
}

Product with_cols(Product product, const Indices& cols) {
  product.b = with_rows(product.b, cols);
  if (product.c) product.c = take_cols(*product.c, cols);
  if (product.bias) product.bias = take_cols(*product.bias, cols);
  return product;
}

Product with_blocks(Product product, const Indices& blocks) {
  for (Operand* operand : {&product.a, &product.b}) {
    operand->data =
        take_cols(operand->data, blocks, items_per_block(*operand->format, operand->data.dtype()));
    if (operand->scales) operand->scales = take_cols(*operand->scales, blocks);
  }
  return product;
}

ProductLayout::ProductLayout(const GemmOptions& options, const Tensors& inputs)
    : options_(options),
      specs_(options.tensors()),
      groups_(options.grouping.groups(options.extent(), inputs)) {
  const ScaleLayout layout = options.storage.layout;
  const auto append = [&](std::vector<Piece>& pieces, std::int64_t rows, std::int64_t blocks) {
    const Piece last = pieces.empty() ? Piece{} : pieces.back();
    pieces.push_back({{layout, rows, blocks},
                      last.first_block + last.grid.rows * last.grid.cols,
                      last.first_scale + last.grid.bytes()});
  };
  const Indices scale_rows = reference::scale_row_offsets(groups_, layout, options.grouping.scale_offsets);
  for (std::int64_t g = 0; g < groups_.count(); ++g) {
    const std::int64_t blocks = options.along_k ? groups_.rows(g) : options.k() / options.storage.block();
    append(a_, options.along_k ? options.m() : groups_.rows(g), blocks);
    append(b_, options.n(), blocks);
    if (!options.along_k) a_.back().first_scale = scale_rows[g] * a_.back().grid.padded_cols();
  }
}

Indices ProductLayout::output_starts() const {
  Indices starts{0};
  for (const Piece& piece : a_) starts.push_back(starts.back() + piece.grid.rows);
  return starts;
}

Operand ProductLayout::operand(const Tensors& inputs, char matrix, std::int64_t group) const {
  const auto& [grid, first_block, first_scale] = pieces(matrix)[group];
  const bool quantized = inputs.contains(part_name(matrix, "data"));
  const Tensor& data = inputs.at(quantized ? part_name(matrix, "data") : "a");
  const std::int64_t per_block = items_per_block(*options_.storage.format, data.dtype());
  Operand result{options_.storage.format,
                 matrix_at(data, first_block * per_block, grid.rows, grid.cols * per_block)};
  if (!quantized) return result;
  const Tensor own = matrix_at(inputs.at(part_name(matrix, "scales")), first_scale, 1, grid.bytes());
  result.scales = Tensor(own.dtype(), grid.rows, grid.cols,
                         reference::convert_scales(grid, own.bytes(), ScaleLayout::linear));
  result.scale_max = options_.storage.scale_max;
  const std::string global = part_name(matrix, "global");
  if (options_.has_row_globals(matrix) && inputs.contains(global)) {
    result.row_amax = inputs.at(global).floats();
  } else {
    result.amax = value_for(inputs, global, group);
  }
  return result;
}

std::vector<Product> ProductLayout::unpack(const Tensors& inputs) const {
  std::vector<Product> products;
  for (std::int64_t g = 0; g < groups_.count(); ++g) {
    Product& product =
        products.emplace_back(Product{operand(inputs, 'a', g), operand(inputs, 'b', g),
                                      value_for(inputs, "alpha", g), value_for(inputs, "beta", g)});
    if (inputs.contains("c")) product.c = inputs.at("c");
    if (inputs.contains("bias")) product.bias = take_rows(inputs.at("bias"), {g});
  }
  return products;
}

void ProductLayout::place(const Operand& operand, char matrix, std::int64_t group, Tensors& inputs) const {
  const auto& [grid, first_block, first_scale] = pieces(matrix)[group];
  place_at(inputs.at(operand.scales ? part_name(matrix, "data") : "a"),
           first_block * items_per_block(*operand.format, operand.data.dtype()), operand.data);
  if (!operand.scales) return;
  place_at(inputs.at(part_name(matrix, "scales")), first_scale,
           {operand.scales->dtype(), 1, grid.bytes(), laid_out(grid, operand.scales->bytes())});
  set_value(inputs, part_name(matrix, "global"), group, operand.amax);
  if (!operand.row_amax.empty()) inputs[part_name(matrix, "global")] = Tensor::of_floats(operand.row_amax);
}

void ProductLayout::pack(const std::vector<Product>& products, Tensors& inputs) const {
  for (const TensorSpec& spec : specs_) {
    if (spec.is_input()) inputs.insert({spec.name, spec.tensor(Bytes(spec.bytes(), kSpareByte))});
  }
  for (std::int64_t g = 0; g < groups_.count(); ++g) {
    const Product& product = products[g];
    place(product.a, 'a', g, inputs);
    place(product.b, 'b', g, inputs);
    set_value(inputs, "alpha", g, product.alpha);
    set_value(inputs, "beta", g, product.beta);
    if (product.c) inputs["c"] = *product.c;
    if (product.bias) place_at(inputs.at("bias"), g * options_.n(), *product.bias);
  }
}

RolesByTensor ProductLayout::input_roles() const {
  RolesByTensor all;
  for (const TensorSpec& spec : specs_) {
    if (!contains({"a", "a_data", "a_scales", "b_data", "b_scales"}, spec.name)) continue;
    Roles& roles = all[spec.name] = Roles(spec.rows * spec.cols, Role::untouched);
    for (const auto& [grid, first_block, first_scale] : pieces(spec.name[0])) {
      if (grid.bytes() == 0) continue;
      if (spec.content == Content::block_scales) {
        mark_scales(roles, first_scale, grid, Role::unspecified);
      } else {
        const std::int64_t per_block = items_per_block(*options_.storage.format, spec.dtype);
        std::fill_n(roles.begin() + first_block * per_block, grid.rows * grid.cols * per_block,
                    Role::defined);
      }
    }
    if (std::ranges::count(roles, Role::defined) == std::ssize(roles)) roles.clear();
  }
  return all;
}

}  // namespace fp4check::ops
