// The exact sum. Block sums are exact in FP64, and are added into a pair of FP64 values wherever the
// operands' ranges prove that the pair loses nothing. Other rows go to the long accumulator.
#include <climits>

#include "exact_arithmetic.hpp"
#include "gemm_blocks.hpp"
#include "gemm_models.hpp"

namespace fp4check::reference {
namespace {

constexpr std::int64_t kChunkBlocks = 8;

struct PairSums {
  Lanes<double> high;
  Lanes<double> low;

  template <class T>
  void add(const Lanes<T>& terms) {
#pragma omp simd
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      const double before = high[lane];
      high[lane] = two_sum(before, terms[lane]).sum;
      low[lane] += two_sum(before, terms[lane]).error;
    }
  }
};

FP4CHECK_VECTORISED Lanes<double> rounded_to_odd(const PairSums& pair) {
  Lanes<double> sums;
#pragma omp simd
  for (std::int64_t lane = 0; lane < kLanes; ++lane) sums[lane] = add_to_odd(pair.high[lane], pair.low[lane]);
  return sums;
}

// The width of a fixed-point format that holds every element times every scale.
constexpr int value_bits(const BlockFormat& format) {
  return greatest_exponent(format) - lowest_bit(format) + 1;
}

// The same for these values; more than any limit here if one is not finite.
int value_bits(std::span<const float> values) {
  int highest = INT_MIN;
  int lowest = INT_MAX;
  for (const float value : values) {
    if (!std::isfinite(value)) return 1000;
    if (value == 0) continue;
    highest = std::max(highest, exponent_of(value));
    lowest = std::min(lowest, lowest_bit_of(value));
  }
  return highest < lowest ? 0 : highest - lowest + 1;
}

// A block sum takes 4 bits more than a product. Each of n additions to `high` errs by 2^-53 of at most n
// such sums, and `low` has 53 bits for the total of those errors; one bit is kept in hand.
bool pair_is_exact(int product_bits, std::size_t blocks) {
  return product_bits + 4 + 2 * static_cast<int>(std::bit_width(blocks - 1)) <= 105;
}

// For products so narrow that a whole chunk of them adds up exactly in FP64.
FP4CHECK_VECTORISED void add_narrow_blocks(const BlockRows& a, std::int64_t row, const BlockPanel& b,
                                           Range blocks, PairSums& sums) {
  Lanes<double> chunk{};
  for (std::int64_t block = blocks.first; block < blocks.end(); ++block) {
    const Lanes<float> terms = block_terms(a, row, b, block);
#pragma omp simd
    for (std::int64_t lane = 0; lane < kLanes; ++lane) chunk[lane] += terms[lane];
  }
  sums.add(chunk);
}

FP4CHECK_VECTORISED void add_wide_blocks(const BlockRows& a, std::int64_t row, const BlockPanel& b,
                                         Range blocks, PairSums& sums) {
  for (std::int64_t block = blocks.first; block < blocks.end(); ++block) {
    sums.add(block_terms(a, row, b, block));
  }
}

// In one block, B's values are integers of 8 bits times one power of two, and the sum takes 4 bits more.
constexpr int kWidestBf16Block = 53 - 8 - 4;

FP4CHECK_VECTORISED void add_bf16_block(const float* a, const Lanes<double>* b, PairSums& sums) {
  Lanes<double> terms;
#pragma omp simd
  for (std::int64_t lane = 0; lane < kLanes; ++lane) {
    double sum = 0;
#pragma GCC unroll 16
    for (std::int64_t k = 0; k < kBlockSize; ++k) sum += a[k] * b[k][lane];
    terms[lane] = sum;
  }
  sums.add(terms);
}

// These two return the rows that they could not sum.
template <class T>
std::vector<std::int64_t> sum_nvfp4_rows(const Operand& a, const Operand& b, Blocks blocks,
                                         std::vector<T>& sums) {
  const int product_bits = value_bits(*a.format()) + value_bits(*b.format());
  if (!pair_is_exact(product_bits, blocks.size())) return first_indices(a.rows());
  const bool narrow = product_bits + std::bit_width(std::uint64_t{kChunkBlocks * kBlockSize} - 1) <= 53;
  const BlockRows left(a, blocks);
  for_each_tile(a.rows(), b.rows(), std::ssize(blocks) * kBlockSize, [&](Range rows, Range cols) {
    const BlockPanel right(b, cols, blocks);
    sweep<PairSums>(
        rows, std::ssize(blocks), kChunkBlocks,
        [&](std::int64_t row, Range chunk, PairSums& pair) {
          if (narrow) {
            add_narrow_blocks(left, row, right, chunk, pair);
          } else {
            add_wide_blocks(left, row, right, chunk, pair);
          }
        },
        [&](std::int64_t row, const PairSums& pair) {
          std::copy_n(rounded_to_odd(pair).begin(), cols.count, &sums[row * b.rows() + cols.first]);
        });
  });
  return {};
}

template <class T>
std::vector<std::int64_t> sum_bf16_rows(const Operand& a, const Operand& b, Places places,
                                        std::vector<T>& sums) {
  const std::int64_t length = std::ssize(places);
  const Rows<float> left(a.rows(), length,
                         [&](std::int64_t row, float* out) { a.read_values(row, places, out); });
  for_each_tile(a.rows(), b.rows(), length, [&](Range rows, Range cols) {
    std::vector<float> values(length);
    const Panel<double> right = make_panel<double>(cols, length, [&](std::int64_t row, double* out) {
      b.read_values(row, places, values.data());
      std::copy(values.begin(), values.end(), out);
    });
    sweep<PairSums>(
        rows, length, kBlockSize,
        [&](std::int64_t row, Range block, PairSums& pair) {
          add_bf16_block(left.stream(row, block.first), &right[block.first], pair);
        },
        [&](std::int64_t row, const PairSums& pair) {
          std::copy_n(rounded_to_odd(pair).begin(), cols.count, &sums[row * b.rows() + cols.first]);
        });
  });

  const int b_bits = value_bits(*b.format());
  std::vector<std::int64_t> too_wide;
  for (std::int64_t row = 0; row < a.rows(); ++row) {
    const std::span values(left[row], places.size());
    const int row_bits = value_bits(values);
    bool fits = pair_is_exact(row_bits + b_bits, places.size() / kBlockSize);
    for (std::int64_t k = 0; fits && row_bits > kWidestBf16Block && k < length; k += kBlockSize) {
      fits = value_bits(values.subspan(k, kBlockSize)) <= kWidestBf16Block;
    }
    if (!fits) too_wide.push_back(row);
  }
  return too_wide;
}

}  // namespace

template <class T>
std::vector<T> exact_sums(const Operand& a, const Operand& b, Places places) {
  // The order is immaterial, and sorting makes whole blocks again where it can.
  std::vector<std::int64_t> sorted(places.begin(), places.end());
  std::erase(sorted, kPadding);
  std::sort(sorted.begin(), sorted.end());
  std::vector<T> sums(a.rows() * b.rows());
  if (sorted.empty()) return sums;

  std::vector<std::int64_t> remaining = first_indices(a.rows());
  if (const auto blocks = whole_blocks(sorted)) {
    remaining =
        a.format() != nullptr ? sum_nvfp4_rows(a, b, *blocks, sums) : sum_bf16_rows(a, b, sorted, sums);
  }
  const auto dot = [](std::span<const float> x, std::span<const float> y) {
    return static_cast<T>(exact_dot(x, y, 0));
  };
  sum_rows_singly(remaining, a, b, sorted, dot, sums);
  return sums;
}

template std::vector<float> exact_sums(const Operand&, const Operand&, Places);
template std::vector<double> exact_sums(const Operand&, const Operand&, Places);

}  // namespace fp4check::reference
