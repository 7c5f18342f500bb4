#include <algorithm>
#include <array>

#include "blocks.hpp"
#include "fp4check/reference/recipe.hpp"
#include "runs.hpp"
#include "validation.hpp"

namespace fp4check::reference {
namespace {

FP4CHECK_VECTORISED std::uint32_t amax_of_run(FloatType type, const std::uint8_t* x, std::int64_t count) {
  std::array<float, kRunElements> values;
  widen(type, x, count, values.data());
  return largest_magnitude_bits(values.data(), count);
}

}  // namespace

float amax(const FloatMatrix& x) {
  validate(x);
  std::vector<std::uint32_t> of_run(run_count(x.rows * x.cols) + 1);
  for_each_run(x.rows * x.cols, [&](std::int64_t first, std::int64_t count) {
    of_run[first / kRunElements] = amax_of_run(x.type, &x.bytes[first * size_of(x.type)], count);
  });
  return std::bit_cast<float>(*std::max_element(of_run.begin(), of_run.end()));
}

std::vector<float> row_amax(const FloatMatrix& x) {
  validate(x);
  std::vector<float> of_row(x.rows);
  parallel_for(x.rows, x.cols, [&](std::int64_t row) {
    std::uint32_t largest = 0;
    for (std::int64_t col = 0; col < x.cols; col += kRunElements) {
      const std::uint8_t* run = &x.bytes[(row * x.cols + col) * size_of(x.type)];
      largest = std::max(largest, amax_of_run(x.type, run, std::min(kRunElements, x.cols - col)));
    }
    of_row[row] = std::bit_cast<float>(largest);
  });
  return of_row;
}

}  // namespace fp4check::reference
