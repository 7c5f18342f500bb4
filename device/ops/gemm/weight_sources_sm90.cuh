// The two forms in which the `hopper` kernel streams weights: packed, or as a checkpoint holds them.
//
// A source has:
//   prefetch(product, job, slice)             brings the stage that starts at `slice` of the job to L2;
//   copy(product, job, slice, stage, filled)  brings it to shared memory;
//   read(stage, offsets(), slice)             gives a thread's share of one of a stage's slices.
#pragma once

#include "device/cuda/ptx_sm90.cuh"
#include "device/cuda/tensor_map.cuh"
#include "device/ops/gemm/gemm_epilogue.hpp"

// Offsets within a tile fit 32 bits, which are faster.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace fp4check::device::sm90 {

inline constexpr int kWeightSlices = kSplitSlices;  // In a stage.

// Where a thread's share of a stage's first slice lies.
struct Offsets {
  std::uint32_t data;
  std::uint32_t scales;
};

template <class Steps, int kPanels>
struct PackedSource {
  static constexpr int kSliceBytes = kPanels * kPanelBytes;

  struct Share {
    WeightPiece piece;
    std::uint32_t scales;

    [[nodiscard]] __device__ __forceinline__ Words<16> fragment(int step) const {
      return weight_fragment<Steps>(piece, scales, step);
    }
  };

  __device__ __forceinline__ void prefetch(const PackedProduct& product, const GemmJob& job,
                                           int slice) const {
    for (int i = 0; i < smaller(kWeightSlices, job.slices - slice); ++i)
      prefetch_to_l2(start_of(product, job, slice + i), kSliceBytes);
  }

  __device__ __forceinline__ void copy(const PackedProduct& product, const GemmJob& job, int slice,
                                       std::uint8_t* stage, CachePolicy policy, Barrier& filled) const {
    const int count = smaller(kWeightSlices, job.slices - slice);
    filled.arrive_expecting(count * kSliceBytes);
    for (int i = 0; i < count; ++i)
      bulk_copy(stage + i * kSliceBytes, start_of(product, job, slice + i), kSliceBytes, policy, filled);
  }

  [[nodiscard]] __device__ __forceinline__ Offsets offsets() const {
    const unsigned panel = threadIdx.x / kPanelThreads * kPanelBytes;
    const int thread = static_cast<int>(threadIdx.x % kPanelThreads);
    return {panel + piece_words_offset(thread), panel + piece_scales_offset(thread)};
  }

  __device__ __forceinline__ Share read(const std::uint8_t* stage, const Offsets& own, int slice) const {
    stage += slice * kSliceBytes;
    const WeightPiece piece{load<Words<16>>(stage + own.data), load<std::uint16_t>(stage + own.scales)};
    return {piece, Steps::widen_scales(piece.scales)};
  }

 private:
  static __device__ __forceinline__ const std::uint8_t* start_of(const PackedProduct& product,
                                                                 const GemmJob& job, int slice) {
    return product.weights + job.weights_offset + std::int64_t{slice} * kWeightSliceBytes;
  }
};

// Tensor copies need rows and addresses at multiples of 16 bytes. They would read the padding in a tile of
// scales that K ends within.
inline bool can_copy_in_place(const ConstNvfp4Matrix& b) {
  const ConstScales& scales = b.scales;
  const bool scales_fit = scales.layout == ScaleLayout::linear
                              ? fits_tensor_map(scales.data, scales.row_stride)
                              : scales.layout == ScaleLayout::tiled_128x4 && b.cols % kSliceLength == 0 &&
                                    fits_tensor_map(scales.data, 8 * b.cols);
  return scales_fit && b.cols > 0 && b.rows < INT32_MAX - kWeightTileRows &&
         fits_tensor_map(b.data, b.row_stride);
}

inline constexpr int kScaleTileRows = 128;
inline constexpr int kScaleTileBytes = kScaleTileRows * kSliceBlocks;
inline constexpr int kStageRowBytes = kWeightSlices * kSliceLength / 2;

struct WeightMaps {
  TensorMap data;
  TensorMap scales;
  bool is_tiled;
  ScaleWidening widening;

  Status describe(const ConstNvfp4Matrix& b, const GemmTiling& tiling) {
    is_tiled = b.scales.layout != ScaleLayout::linear;
    widening = widening_of(format_of(b.scale_type));
    const int rows = tiling.panels * kPanelRows;
    const auto describe_rows = [&](TensorMap& map, const void* bytes, TensorAxis row, std::int64_t stride) {
      return map.describe(bytes, row, {b.rows, rows, stride}, {1, 1, stride});
    };
    const Status status = describe_rows(data, b.data, {b.cols / 2, kStageRowBytes, 1}, b.row_stride);
    if (!status.ok()) return status;
    if (!is_tiled) {
      return describe_rows(scales, b.scales.data, {b.cols / kBlockSize, kWeightSlices * kSliceBlocks, 1},
                           b.scales.row_stride);
    }
    const std::int64_t slices = b.cols / kSliceLength;
    const std::int64_t tiles_down = b.rows / tiling.n * ceil_div(tiling.n, kScaleTileRows);
    return scales.describe(b.scales.data, {kScaleTileBytes, kScaleTileBytes, 1},
                           {slices, kWeightSlices, kScaleTileBytes},
                           {tiles_down, rows / kScaleTileRows, slices * kScaleTileBytes});
  }
};

// A stage holds 128 swizzled bytes of each row, and then the scales. What lies outside B arrives as zero.
template <class Steps, int kPanels>
struct InPlaceSource : WeightMaps {
  static constexpr int kRows = kPanels * kPanelRows;
  static constexpr int kRowBytes = kStageRowBytes;

  struct Share {
    Words<8> blocks[2];
    std::uint32_t scales;

    [[nodiscard]] __device__ __forceinline__ Words<16> fragment(int step) const {
      return plain_weight_fragment<Steps>(blocks, scales, step);
    }
  };

  __device__ __forceinline__ void prefetch(const PackedProduct& product, const GemmJob& job,
                                           int slice) const {
    const Corners at = corners_of(product.tiling, job, slice);
    prefetch_to_l2(&data, at.data);
    prefetch_to_l2(&scales, at.scales);
  }

  __device__ __forceinline__ void copy(const PackedProduct& product, const GemmJob& job, int slice,
                                       std::uint8_t* stage, CachePolicy policy, Barrier& filled) const {
    const Corners at = corners_of(product.tiling, job, slice);
    filled.arrive_expecting(kWeightSlices * kPanels * kPanelBytes);
    tensor_copy(stage, &data, at.data, policy, filled);
    // Later stages read the rest of a row's cache line.
    tensor_copy(stage + kRows * kRowBytes, &scales, at.scales, is_tiled ? policy : keeping_policy(), filled);
  }

  [[nodiscard]] __device__ __forceinline__ Offsets offsets() const {
    const unsigned row = threadIdx.x / 4 * 2;
    const unsigned block = threadIdx.x % 4;
    return {row * kRowBytes + (8 * block ^ 16 * (row % 8)),
            kRows * kRowBytes + block +
                (is_tiled ? row / 128 * kWeightSlices * kScaleTileBytes + row % 32 * 16 + row % 128 / 32 * 4
                          : row * 16)};
  }

  __device__ __forceinline__ Share read(const std::uint8_t* stage, const Offsets& own, int slice) const {
    const unsigned first = own.data ^ slice * (kSliceLength / 2);
    const std::uint8_t* codes = stage + own.scales + slice * (is_tiled ? kScaleTileBytes : kSliceBlocks);
    return {{load<Words<8>>(stage + first), load<Words<8>>(stage + (first ^ (kRowBytes + 16)))},
            widen_plain_scales(codes[0] | codes[16] << 16, widening)};
  }

 private:
  struct Corners {
    int3 data;
    int3 scales;
  };

  __device__ __forceinline__ Corners corners_of(const GemmTiling& tiling, const GemmJob& job,
                                                int slice) const {
    const int n = static_cast<int>(tiling.n);
    const int row = job.group * n + job.first_col;
    const int tile = job.group * ((n + kScaleTileRows - 1) / kScaleTileRows) + job.first_col / kScaleTileRows;
    slice += job.first_slice;
    const int3 of_data{slice * (kSliceLength / 2), row, 0};
    if (is_tiled) return {of_data, {0, slice, tile}};
    return {of_data, {slice * kSliceBlocks, row, 0}};
  }
};

}  // namespace fp4check::device::sm90
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
