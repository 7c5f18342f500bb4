// The two ways in which tokens reach the `hopper` kernel: packed beforehand, or as BF16 rows that it
// reorders.
#pragma once

#include "device/ops/gemm/rings_sm90.cuh"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm90 {

inline bool can_copy_in_place(const ConstMatrix& a) {
  return a.cols > 0 && larger(a.rows, 2 * a.cols) < INT32_MAX - kHighestBand &&
         fits_tensor_map(a.data, 2 * a.row_stride);
}

// A copy brings `rows` rows of one slice. What lies outside A arrives as zero.
inline Status describe_tokens(TensorMap& map, const ConstMatrix& a, int rows) {
  return map.describe(a.data, {2 * a.cols, kTokenRowBytes, 1}, {a.rows, rows, 2 * a.row_stride},
                      {1, 1, 2 * a.row_stride});
}

template <class Steps, class Rings>
__device__ __forceinline__ void copy_packed_tokens(const PackedProduct& product, bool is_paired,
                                                   Rings& rings) {
  Cursor<Rings::kTokenStages> at;
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    const int bytes = job.rows * kTokenRowBytes;
    const int own_half = is_paired ? static_cast<int>(blockIdx.x % 2) * bytes / 2 : 0;
    const std::uint8_t* tokens = product.tokens + job.tokens_offset + own_half;
    for (int slice = 0; slice < job.slices; slice += Rings::kTokenSlices, at.advance()) {
      Barrier& filled = rings.token_gates.await_drained(at);
      filled.arrive_expecting(Rings::kTokenSlices * bytes);
      for (int i = 0; i < Rings::kTokenSlices; ++i, tokens += Rings::kTokenBytes) {
        if (is_paired) {
          bulk_copy_to_both(rings.tokens[at.stage()][i] + own_half, tokens, bytes / 2, filled);
        } else {
          bulk_copy(rings.tokens[at.stage()][i], tokens, bytes, keeping_policy(), filled);
        }
      }
    }
  });
  // A block must outlive its partner's arrivals, and its own copies to that partner.
  for (int i = 0; is_paired && i < Rings::kTokenStages; ++i, at.advance())
    rings.token_gates.await_drained(at);
}

template <class Steps, class Rings>
__device__ __forceinline__ void copy_plain_tokens(const PackedProduct& product, const TensorMap& map,
                                                  Rings& rings) {
  Cursor<Rings::kTokenStages> at;
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    int3 corner{job.first_slice * kTokenRowBytes, static_cast<int>(job.first_row), 0};
    for (int slice = 0; slice < job.slices; slice += Rings::kTokenSlices, at.advance()) {
      rings.token_gates.await_drained(at);
      Barrier& landed = rings.landed[at.stage()];
      landed.arrive_expecting(sizeof rings.tokens[0]);
      for (int i = 0; i < Rings::kTokenSlices; ++i, corner.x += kTokenRowBytes)
        tensor_copy(rings.tokens[at.stage()][i], &map, corner, keeping_policy(), landed);
    }
  });
}

// Brings one slice of each stage into the order of summation, where it lies. Of 8 rows, the first or second
// halves of the four blocks are four matrices, and a lane's pair from each of them makes a chunk.
template <class Steps, class Rings>
__device__ __forceinline__ void reorder_tokens(const PackedProduct& product, int own_slice, Rings& rings) {
  static_assert(Rings::kTokenSlices == 2, "two warps are spare");
  constexpr int kEightRows = 8 * kTokenRowBytes;
  const int lane = static_cast<int>(threadIdx.x % 32);
  // Neighbouring lanes store to rows that are four apart, and so to other banks.
  const auto row_of = [](int index) { return index / 2 + index % 2 * 4; };
  const int source = token_chunk_offset(row_of(lane % 8), lane / 8 * 2);
  const int target = token_chunk_offset(row_of(lane / 4), lane % 4);
  Cursor<Rings::kTokenStages> at;
  for_each_job<Steps>(product, [&](const GemmJob& job) {
    FP4CHECK_NO_UNROLL
    for (int left = job.slices; left > 0; left -= Rings::kTokenSlices, at.advance()) {
      rings.landed[at.stage()].wait(at.parity());
      std::uint8_t* rows = rings.tokens[at.stage()][own_slice];
      FP4CHECK_NO_UNROLL
      for (int turn = 0; turn < Rings::kHeight / 16; ++turn, rows += 2 * kEightRows) {
        Words<16> chunks[4];
        FP4CHECK_UNROLL
        for (int i = 0; i < 4; ++i)
          chunks[i] = load_four_matrices(rows + (source ^ i % 2 * 16) + i / 2 * kEightRows);
        __syncwarp();
        FP4CHECK_UNROLL
        for (int i = 0; i < 4; ++i) store<16>(rows + (target ^ i % 2 * 64) + i / 2 * kEightRows, chunks[i]);
      }
      publish_shared_writes();
      __syncwarp();
      rings.token_gates.filled[at.stage()].arrive_if(lane == 0);
    }
  });
}

}  // namespace fp4check::device::sm90
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
