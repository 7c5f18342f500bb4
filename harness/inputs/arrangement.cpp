#include "inputs/arrangement.hpp"

#include <algorithm>
#include <cmath>

#include "fp4check/reference/recipe.hpp"
#include "op/shared_options.hpp"

namespace fp4check {
namespace {

// Each block of `seeds` becomes a square of its rotations.
void spread_to_squares(const Tensor& seeds, std::int64_t side, std::span<std::uint8_t> bytes, Random random) {
  const std::int64_t size = size_of(seeds.dtype());
  for (std::int64_t first = 0; first < seeds.size(); first += side) {
    const reference::FloatMatrix block{float_type(seeds.dtype()), 1, side,
                                       seeds.bytes().subspan(first * size)};
    const float peak = reference::amax(block);
    const std::int64_t row_of_peak = random.between(0, side - 1);
    const std::int64_t corner = first / seeds.cols() * side * seeds.cols() + first % seeds.cols();
    for (std::int64_t row = 0; row < side; ++row) {
      for (std::int64_t i = 0; i < side; ++i) {
        if (row != row_of_peak && peak > 0 && std::fabs(block.at(0, i)) == peak) continue;
        std::memcpy(&bytes[(corner + row * seeds.cols() + (i + row) % side) * size], &block.bytes[i * size],
                    size);
      }
    }
  }
}

// Some rows stay zero.
void fill_rows(std::span<std::uint8_t> bytes, std::int64_t rows, ValueRequest request, InputSource source) {
  const Random random = source.random;
  for (std::int64_t row = 0; row < rows; ++row) {
    if (row % 7 == (source.second ? 5 : 3)) continue;
    source.random = random.fork(static_cast<std::uint64_t>(row));
    request.amax_random = source.random.fork("amax");
    fill_values(bytes.subspan(row * (bytes.size() / rows), bytes.size() / rows), request, source);
  }
}

void fill_along_rows(std::span<std::uint8_t> bytes, const Arrangement& arrangement,
                     const ValueRequest& request, const InputSource& source) {
  if (arrangement.amax_per_row) return fill_rows(bytes, arrangement.rows, request, source);
  if (!arrangement.squares) return fill_values(bytes, request, source);
  Tensor seeds(request.dtype, arrangement.rows / request.format->block_length, arrangement.cols);
  fill_values(seeds.writable_bytes(), request, source);
  spread_to_squares(seeds, request.format->block_length, bytes, source.random.fork("squares"));
}

}  // namespace

void fill_matrix(std::span<std::uint8_t> bytes, Arrangement arrangement, const ValueRequest& request,
                 const InputSource& source) {
  if (request.pattern == kCheckpointInput) return fill_values(bytes, request, source);
  if (!arrangement.down_columns) return fill_along_rows(bytes, arrangement, request, source);
  std::swap(arrangement.rows, arrangement.cols);
  Tensor transposed(request.dtype, arrangement.rows, arrangement.cols);
  fill_along_rows(transposed.writable_bytes(), arrangement, request, source);
  std::ranges::copy(reference::columnwise_values(float_matrix(transposed),
                                                 reference::equal_groups(1, transposed.rows()), {}),
                    bytes.begin());
}

}  // namespace fp4check
