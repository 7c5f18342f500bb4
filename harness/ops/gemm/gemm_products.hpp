// A GEMM call as plain products, one for each group, and where their operands lie in its tensors.
#pragma once

#include "inputs/operands.hpp"
#include "ops/gemm/gemm_options.hpp"

namespace fp4check::ops {

struct Product {
  Operand a;
  Operand b;
  std::optional<float> alpha;
  std::optional<float> beta;
  std::optional<Tensor> c;
  std::optional<Tensor> bias;

  [[nodiscard]] std::int64_t m() const { return a.data.rows(); }
  [[nodiscard]] std::int64_t n() const { return b.data.rows(); }
  [[nodiscard]] std::int64_t k() const { return b.data.cols() * elements_per_item(b.data.dtype()); }
};

// These keep only some rows of D, columns of D, or blocks of K.
Product with_rows(Product product, const Indices& rows);
Product with_cols(Product product, const Indices& cols);
Product with_blocks(Product product, const Indices& blocks);

class ProductLayout {
 public:
  // Of `inputs`, it reads only the offsets.
  ProductLayout(const GemmOptions& options, const Tensors& inputs);

  struct Piece {
    ScaleGrid grid;
    std::int64_t first_block;  // Within the tensor of data.
    std::int64_t first_scale;
  };

  [[nodiscard]] const reference::Groups& groups() const { return groups_; }
  // `matrix` is 'a' or 'b'.
  [[nodiscard]] const std::vector<Piece>& pieces(char matrix) const { return matrix == 'a' ? a_ : b_; }
  // The row of D at which each group starts, and last, the one at which they end.
  [[nodiscard]] Indices output_starts() const;

  [[nodiscard]] std::vector<Product> unpack(const Tensors& inputs) const;
  // Adds the products' tensors to `inputs`.
  void pack(const std::vector<Product>& products, Tensors& inputs) const;
  [[nodiscard]] RolesByTensor input_roles() const;

 private:
  [[nodiscard]] Operand operand(const Tensors& inputs, char matrix, std::int64_t group) const;
  void place(const Operand& operand, char matrix, std::int64_t group, Tensors& inputs) const;

  GemmOptions options_;
  TensorSpecs specs_;
  reference::Groups groups_;
  std::vector<Piece> a_;
  std::vector<Piece> b_;
};

}  // namespace fp4check::ops
