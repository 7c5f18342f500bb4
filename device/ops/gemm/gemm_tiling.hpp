// Cuts a GEMM into jobs: one band of tokens times one tile of weights, over a range of slices.
#pragma once

#include "device/ops/gemm/gemm_problem.hpp"
#include "device/steps/gemm.hpp"

namespace fp4check::device {

inline constexpr int kPaddedLength = kPaddedSlices * kSliceLength;
inline constexpr int kSplitSlices = 4;           // A split of K starts at a multiple of this many slices.
inline constexpr int kHighestGatheredBand = 32;  // Up to here, `hopper` packs BF16 tokens itself.

struct TokenBand {
  std::int64_t first_row;
  std::int64_t first_scale_row;
  int rows;
  int group;  // Along M.
};

struct GemmJob {
  std::int64_t tokens_offset;  // In bytes, of the job's first slice.
  std::int64_t weights_offset;
  std::int64_t first_row;  // Of D.
  int first_col;
  int rows;
  int first_slice;
  int slices;
  int group;
  int split;
};

struct GemmTiling {
  std::int64_t m;
  std::int64_t n;
  GroupAxis axis;
  int groups;
  // Null without groups. Along K, a record counts elements, blocks of scales, and runs of kPaddedSlices.
  const GroupStart* starts;
  int height;
  int panels;          // In a job.
  std::int64_t bands;  // With groups, this and `slices` are enough for any offsets.
  int slices;
  int across;
  int splits;
  int split_slices;

  [[nodiscard]] FP4CHECK_STEP std::int64_t weight_tiles() const { return ceil_div(n, kWeightTileRows); }
  [[nodiscard]] FP4CHECK_STEP int layers() const { return axis == GroupAxis::k ? groups : splits; }
  [[nodiscard]] std::int64_t most_jobs() const { return bands * across * layers(); }

  [[nodiscard]] FP4CHECK_STEP std::uint32_t used_bands() const {
    return static_cast<std::uint32_t>(axis == GroupAxis::m ? starts[groups].band : bands);
  }
  [[nodiscard]] FP4CHECK_STEP std::uint32_t jobs() const { return used_bands() * across * layers(); }

  [[nodiscard]] FP4CHECK_STEP std::int64_t tokens_offset(std::int64_t band, int slice) const {
    return (band * slices + slice) * height * kTokenRowBytes;
  }
  [[nodiscard]] FP4CHECK_STEP std::int64_t weights_offset(int group, int col, int slice) const {
    const std::int64_t tile = group * weight_tiles() + col / kWeightTileRows;
    return (tile * slices + slice) * kWeightSliceBytes + panel_offset(col);
  }

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP TokenBand band(std::uint32_t index) const {
    const bool grouped = axis == GroupAxis::m;
    const int group = grouped ? Steps::group_of_band(starts, groups, index) : 0;
    const GroupStart start = grouped ? starts[group] : GroupStart{};
    const std::int64_t rows = grouped ? start.rows : m;
    const Band within = band_of(index - start.band, height, rows, rows);
    return {start.row + within.first_row, start.scale_row + within.first_row, within.rows, group};
  }

  // Neighbouring jobs share their tokens, which take more bytes than their weights.
  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP GemmJob job(std::uint32_t index) const {
    const auto down = static_cast<std::uint32_t>(bands);
    const int layer = static_cast<int>(index / across / down);
    const std::uint32_t band_index = index / across % down;
    const TokenBand tokens = band<Steps>(band_index);
    GemmJob result{.first_row = tokens.first_row,
                   .first_col = static_cast<int>(index % across) * panels * kPanelRows,
                   .rows = tokens.rows,
                   .group = tokens.group};
    int& first_slice = result.first_slice;
    if (axis == GroupAxis::k) {
      first_slice = static_cast<int>(starts[layer].band) * kPaddedSlices;
      result.slices = static_cast<int>(starts[layer + 1].band) * kPaddedSlices - first_slice;
      result.first_row += layer * m;
      result.group = layer;
    } else {
      first_slice = layer * split_slices;
      result.slices = Steps::slices_in_split(first_slice, split_slices, slices);
      result.split = layer;
    }
    result.tokens_offset = tokens_offset(band_index, first_slice);
    result.weights_offset = weights_offset(Steps::weights_index(tokens.group), result.first_col, first_slice);
    return result;
  }
};

inline int padded_slices(std::int64_t k) {
  return static_cast<int>(ceil_div(k, kPaddedLength)) * kPaddedSlices;
}

// Splits K where there are too few jobs to fill the GPU. The bits of D depend on the splits, so these follow
// from the shape alone, with an H100's number of multiprocessors.
inline void split_k(GemmTiling& tiling) {
  constexpr int kMultiprocessors = 132;
  constexpr int kShortestSplit = 8;
  std::int64_t wanted = smaller<std::int64_t>(kMultiprocessors / larger<std::int64_t>(tiling.most_jobs(), 1),
                                              tiling.slices / kShortestSplit);
  wanted = KNOB(7, wanted);
  if (wanted < 2) return;
  tiling.split_slices = static_cast<int>(round_up(ceil_div(tiling.slices, wanted), kSplitSlices));
  tiling.splits = static_cast<int>(ceil_div(tiling.slices, tiling.split_slices));
}

template <class Steps>
GemmTiling make_tiling(const GemmProblem& p) {
  const int groups = p.groups.count;
  const bool along_m = p.axis == GroupAxis::m;
  // A group that overflows its band reads its weights twice, so leave room above the mean.
  const int height = KNOB(
      6, Steps::band_height(along_m ? smaller(p.m(), ceil_div(3 * p.m(), std::int64_t{2} * groups)) : p.m()));
  const int slices =
      p.axis == GroupAxis::k
          ? static_cast<int>(most_bands(groups, p.k() / kBlockSize, kPaddedLength / kBlockSize, 1)) *
                kPaddedSlices
          : padded_slices(p.k());
  const int panels = KNOB(13, height == kHighestBand ? 2 : kTilePanels);
  GemmTiling tiling{.m = p.m(),
                    .n = p.n(),
                    .axis = p.axis,
                    .groups = groups,
                    .height = height,
                    .panels = panels,
                    .bands = along_m ? most_bands(groups, p.m(), height, 1) : ceil_div(p.m(), height),
                    .slices = slices,
                    .across = static_cast<int>(ceil_div(p.n(), std::int64_t{panels} * kPanelRows)),
                    .splits = 1,
                    .split_slices = slices};
  if (p.axis == GroupAxis::none) split_k(tiling);
  return tiling;
}

}  // namespace fp4check::device
