// The transpose that the columnwise output is made from, and the random Hadamard transform.
#include "blocks.hpp"
#include "execution.hpp"
#include "fp4check/reference/internal/large_bytes.hpp"
#include "fp4check/reference/internal/scheme.hpp"
#include "fp4check/reference/recipe.hpp"
#include "scalar_dot.hpp"
#include "validation.hpp"

namespace fp4check::reference {
namespace {

// Bit i is set where row i of 16 is negated.
constexpr std::uint32_t kRandomSigns = 0xD7E8;

constexpr float signed_quarter(int i) { return (kRandomSigns >> i & 1) != 0 ? -0.25F : 0.25F; }

// Adding +0 to each term leaves no -0, and then no sum or difference is -0 either.
Block butterfly_sums(const Block& x) {
  Block z;
  for (int i = 0; i < kBlockSize; ++i) z[i] = x[i] * signed_quarter(i) + 0.0F;
#pragma GCC unroll 4
  for (int distance = 1; distance < kBlockSize; distance *= 2) {
    const Block before = z;
#pragma GCC unroll 16
    for (int j = 0; j < kBlockSize; ++j) {
      z[j] = (j & distance) == 0 ? before[j] + before[j + distance] : before[j - distance] - before[j];
    }
  }
  return z;
}

Block tensor_core_sums(const Block& x) {
  Block z;
  for (unsigned j = 0; j < kBlockSize; ++j) {
    Block column;
    for (int i = 0; i < kBlockSize; ++i) {
      column[i] = std::popcount(i & j) % 2 == 0 ? signed_quarter(i) : -signed_quarter(i);
    }
    z[j] = stepped_dot(kHopperRule, FloatType::bf16, x, column, 0);
  }
  return z;
}

Block sums_of(HadamardSum hadamard, const Block& x) {
  return hadamard == HadamardSum::butterfly ? butterfly_sums(x) : tensor_core_sums(x);
}

// Rows `first` to `first + 15` of x become the same columns of `to`.
template <class Bits>
void transpose_strip(const FloatMatrix& x, std::int64_t first, std::optional<HadamardSum> hadamard,
                     std::uint8_t* to) {
  for (std::int64_t col = 0; col < x.cols; ++col) {
    std::uint8_t* block = to + (col * x.rows + first) * sizeof(Bits);
    for (std::int64_t i = 0; i < kBlockSize; ++i) {
      std::memcpy(block + i * sizeof(Bits), &x.bytes[((first + i) * x.cols + col) * sizeof(Bits)],
                  sizeof(Bits));
    }
    if (!hadamard) continue;
    Block values;
    widen(FloatType::bf16, block, kBlockSize, values.data());
    values = sums_of(*hadamard, values);
    narrow(FloatType::bf16, values.data(), kBlockSize, block);
  }
}

void require_whole_block_rows(const Groups& groups) {
  validate(groups);
  for (const std::int64_t offset : groups.row_offsets) {
    require(offset % kBlockSize == 0, "the columnwise output needs a multiple of 16 rows in each group");
  }
}

}  // namespace

std::vector<std::uint8_t> columnwise_values(const FloatMatrix& x, const Groups& groups,
                                            std::optional<HadamardSum> hadamard) {
  require_whole_block_rows(groups);
  validate(x.row_range(0, groups.row_offsets.back()));
  require(!hadamard || x.type == FloatType::bf16, "the Hadamard transform takes BF16");
  const std::int64_t row_bytes = x.cols * size_of(x.type);
  std::vector<std::uint8_t> values = zero_bytes(groups.row_offsets.back() * row_bytes);
  const auto transpose =
      x.type == FloatType::f32 ? transpose_strip<std::uint32_t> : transpose_strip<std::uint16_t>;
  for (std::int64_t g = 0; g < groups.count(); ++g) {
    const FloatMatrix group = x.row_range(groups.row_offsets[g], groups.rows(g));
    parallel_for(group.rows / kBlockSize, kBlockSize * x.cols, [&](std::int64_t strip) {
      transpose(group, strip * kBlockSize, hadamard, values.data() + groups.row_offsets[g] * row_bytes);
    });
  }
  return values;
}

std::vector<std::int64_t> columnwise_scale_offsets(const Groups& groups, std::int64_t cols,
                                                   ScaleLayout layout) {
  require_whole_block_rows(groups);
  require_shape(groups.row_offsets.back(), cols);
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t g = 0; g < groups.count(); ++g) {
    offsets.push_back(offsets.back() + ScaleGrid{layout, cols, groups.rows(g) / kBlockSize}.bytes());
  }
  return offsets;
}

std::vector<float> unrounded_hadamard(const FloatMatrix& x, const Groups& groups, HadamardSum hadamard) {
  require(x.type == FloatType::bf16, "the Hadamard transform takes BF16");
  const std::vector<std::uint8_t> transposed = columnwise_values(x, groups, std::nullopt);
  std::vector<float> sums(transposed.size() / size_of(x.type));
  const FloatMatrix blocks{x.type, 1, std::ssize(sums), transposed};
  parallel_for(blocks.cols / kBlockSize, kBlockSize, [&](std::int64_t block) {
    std::ranges::copy(sums_of(hadamard, read_block(blocks, block)), &sums[block * kBlockSize]);
  });
  return sums;
}

}  // namespace fp4check::reference
