// Cuts a GEMM into jobs: one band of tokens times one tile of weights, over a range of slices.
#pragma once

#include <algorithm>

#include "device/ops/gemm/gemm_problem.hpp"
#include "device/steps/gemm.hpp"

namespace fp4check::device {

inline constexpr int kPaddedLength = kPaddedSlices * kSliceLength;
inline constexpr int kSplitSlices = 4;  // A split of K starts at a multiple of this many slices.
// Up to here, `hopper` reorders BF16 tokens itself. Above, that would cost too much of shared memory's
// bandwidth.
inline constexpr int kHighestReorderedBand = 64;
inline constexpr int kMultiprocessors =
    132;  // An H100's. The bits of D depend on the splits, so they must not follow from the GPU at hand.
inline constexpr int kMostJoinedSplits = 8;
inline constexpr int kMostJoinedRows = 512;  // Of sums, over all the splits of a panel.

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
  bool joins_splits;  // The kernel adds a tile's splits itself. Their jobs are neighbours.

  [[nodiscard]] FP4CHECK_STEP bool leaves_splits() const { return splits > 1 && !joins_splits; }

  [[nodiscard]] FP4CHECK_STEP std::int64_t weight_tiles() const { return ceil_div(n, kWeightTileRows); }
  [[nodiscard]] FP4CHECK_STEP int layers() const { return axis == GroupAxis::k ? groups : splits; }
  [[nodiscard]] std::int64_t most_jobs() const { return bands * across * layers(); }
  // Whether a cluster for each tile can join its splits, with all running at once. Clusters of more than two
  // leave some multiprocessors idle.
  [[nodiscard]] bool suits_clusters() const {
    return splits > 1 && splits <= kMostJoinedSplits && height * splits <= kMostJoinedRows &&
           most_jobs() <= (splits == 2 ? kMultiprocessors : kMultiprocessors * 3 / 4);
  }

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
    const int layer = static_cast<int>(joins_splits ? index % splits : index / across / down);
    if (joins_splits) index /= splits;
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

// The tiles that the kernels have, with the microseconds that one slice of each adds.
struct GemmTile {
  int height;
  int panels;
  double slice_time;
};

inline constexpr GemmTile kGemmTiles[] = {{16, 4, 0.41},  {16, 2, 0.21},  {32, 4, 0.42},
                                          {32, 2, 0.22},  {64, 4, 0.47},  {64, 2, 0.28},
                                          {128, 4, 0.72}, {128, 2, 0.38}, {256, 2, 0.66}};

// In microseconds, but for a constant. docs/reference/gemm-kernels.md says how it was fitted.
inline double expected_time(const GemmTiling& tiling, const GemmTile& tile) {
  const double share_of_largest_tile = tile.height * tile.panels / 512.0;
  const auto waves = static_cast<double>(ceil_div(tiling.most_jobs(), kMultiprocessors));
  const double multiplying = waves * (tiling.split_slices * tile.slice_time + 2.69 * share_of_largest_tile);
  const double million_rows = 1e-6 * static_cast<double>(tiling.m);
  const double partial_megabytes =
      million_rows * static_cast<double>(tiling.n) * tiling.splits * sizeof(float);
  const double adding_splits = tiling.splits == 1 ? 0
                               : tiling.suits_clusters()
                                   ? 0.12 * (tiling.splits - 1) + 2.98 * share_of_largest_tile
                                   : 1.99 + 0.5 * partial_megabytes;
  const double token_megabytes = million_rows * tiling.slices * kTokenRowBytes;
  const double packing = tile.height > kHighestReorderedBand ? 1.23 + 0.55 * token_megabytes : 0;
  return multiplying + adding_splits + packing;
}

inline GemmTiling tiling_with(const GemmProblem& p, const GemmTile& tile, int splits) {
  const int groups = p.groups.count;
  const int slices =
      p.axis == GroupAxis::k
          ? static_cast<int>(most_bands(groups, p.k() / kBlockSize, kPaddedLength / kBlockSize, 1)) *
                kPaddedSlices
          : padded_slices(p.k());
  const auto split_slices =
      splits > 1 ? static_cast<int>(round_up(ceil_div(slices, splits), kSplitSlices)) : slices;
  return {.m = p.m(),
          .n = p.n(),
          .axis = p.axis,
          .groups = groups,
          .height = tile.height,
          .panels = tile.panels,
          .bands = p.axis == GroupAxis::m ? most_bands(groups, p.m(), tile.height, 1)
                                          : ceil_div(p.m(), tile.height),
          .slices = slices,
          .across = static_cast<int>(ceil_div(p.n(), std::int64_t{tile.panels} * kPanelRows)),
          .splits = splits > 1 ? static_cast<int>(ceil_div(slices, split_slices)) : 1,
          .split_slices = split_slices};
}

// Without groups, the fastest of the tiles that are no higher than A needs, and of the splits of K.
template <class Steps>
GemmTiling make_tiling(const GemmProblem& p) {
  constexpr int kMostSplits = 16;
  constexpr int kMostSplitJobs = 3 * kMultiprocessors;
  // A group that overflows its band reads its weights twice, so leave room above the mean.
  const int highest = Steps::band_height(
      p.axis == GroupAxis::m ? smaller(p.m(), ceil_div(3 * p.m(), std::int64_t{2} * p.groups.count)) : p.m());
  const GemmTile& widest = *std::ranges::find(kGemmTiles, highest, &GemmTile::height);
  GemmTiling best = tiling_with(p, widest, 1);
  if (p.axis != GroupAxis::none) return best;
  double least = expected_time(best, widest);
  for (const GemmTile& tile : kGemmTiles) {
    if (tile.height > highest || (tile.height < highest && !Steps::kTakesShortcuts)) continue;
    for (int splits = 1; splits <= smaller(kMostSplits, best.slices / kSplitSlices); ++splits) {
      const GemmTiling tiling = tiling_with(p, tile, splits);
      if (splits > 1 && tiling.most_jobs() > kMostSplitJobs) break;
      if (const double time = expected_time(tiling, tile); time < least) {
        least = time;
        best = tiling;
      }
    }
  }
  return best;
}

}  // namespace fp4check::device
