#include "op/shares.hpp"

#include "op/slices.hpp"

namespace fp4check {

TensorSpec share_of(TensorSpec stacked, std::int64_t ranks) {
  (stacked.has_rows() ? stacked.rows : stacked.cols) /= ranks;
  return stacked;
}

TensorSpec stack_of(TensorSpec share, std::int64_t ranks) {
  (share.has_rows() ? share.rows : share.cols) *= ranks;
  return share;
}

Tensor share_of(const Tensor& stacked, const TensorSpec& share, std::int64_t rank) {
  return matrix_at(stacked, rank * share.rows * share.cols, share.rows, share.cols);
}

}  // namespace fp4check
