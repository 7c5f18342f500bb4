// Turns device-side offsets into a table of bands, so that a tile finds its rows with one load.
// The offsets are judged here, once; the kernels that follow see only bands inside the matrix.
#pragma once

#include "device/ops/common/dispatch.hpp"
#include "device/ops/common/scan.hpp"
#include "device/steps/groups.hpp"

namespace fp4check::device {

// What a scan over groups adds up.
struct GroupSums {
  std::int64_t rows;
  std::int64_t scale_rows;
  std::int64_t bands;
  std::int64_t bad_groups;
  std::int64_t columnwise_blocks;

  FP4CHECK_STEP GroupSums operator+(const GroupSums& other) const {
    return {rows + other.rows, scale_rows + other.scale_rows, bands + other.bands,
            bad_groups + other.bad_groups, columnwise_blocks + other.columnwise_blocks};
  }
};

struct GroupedShape {
  Groups groups;
  std::int64_t rows;
  std::int64_t cols;
  ScaleLayout layout;
  std::int64_t scale_row_capacity;
  int band_height;
  bool bands_cover_padding;
  int row_multiple = 1;  // The length of a block, where each group must have whole blocks of rows.
  std::int64_t columnwise_block_capacity = INT64_MAX;
};

template <class Byte>
std::int64_t scale_row_capacity(const BasicNvfp4Matrix<Byte>& matrix) {
  const BasicScales<Byte>& scales = matrix.scales;
  const std::int64_t blocks = record_of(matrix.format).blocks(matrix.cols);
  const bool any_fits = scales.layout == ScaleLayout::linear || blocks == 0;
  return any_fits ? INT64_MAX : scales.bytes / padded_blocks(scales.layout, blocks);
}

template <class Steps>
struct FindGroupStarts {
  GroupedShape shape;
  GroupStart* starts;
  bool reports = true;

  [[nodiscard]] FP4CHECK_STEP GroupSums read(int group) const {
    const Groups& groups = shape.groups;
    std::int64_t first_row = group * (shape.rows / groups.count);
    std::int64_t rows = shape.rows / groups.count;
    if (groups.offsets != nullptr) {
      const std::int64_t per_row = groups.offsets_unit == OffsetsUnit::elements ? shape.cols : 1;
      const std::int64_t start = Steps::read_index(groups.offsets, groups.offsets_type, group);
      const std::int64_t end = Steps::read_index(groups.offsets, groups.offsets_type, group + 1);
      const std::uint32_t faults =
          Steps::offset_faults(group, start, end, shape.rows * per_row, shape.row_multiple * per_row);
      if (faults != 0) return report(faults);
      first_row = quotient(start, per_row);
      rows = quotient(end - start, per_row);
    }
    if (groups.counts != nullptr) {
      const std::int64_t count = Steps::read_index(groups.counts, groups.offsets_type, group);
      if (count < 0 || count > rows) return report(count < 0 ? kStatusDecreasing : kStatusOutOfRange);
    }
    const std::int64_t padded = Steps::padded_rows(rows, shape.layout);
    // Packed groups depend on those before them, so `write` judges them; here they start at 0.
    if (rows > 0 && Steps::first_scale_row(groups.scale_offsets, group, first_row, 0) + padded >
                        shape.scale_row_capacity) {
      return report(kStatusScalesTooSmall);
    }
    const std::int64_t used = used_rows(group, rows);
    return {rows, padded,
            ceil_div(shape.bands_cover_padding ? Steps::padded_rows(used, shape.layout) : used,
                     shape.band_height),
            0, padded_blocks(shape.layout, quotient(rows, shape.row_multiple))};
  }

  FP4CHECK_STEP void write(int group, const GroupSums& before, const GroupSums& own,
                           const GroupSums& total) const {
    if (reports && total.bad_groups == 0 && own.rows > 0 && overflows(before + own)) {
      Steps::report_bad_group(shape.groups.status, kStatusScalesTooSmall);
    }
    const bool usable = total.bad_groups == 0 && !overflows(total);
    const auto start_after = [&](int index, const GroupSums& sums, std::int64_t rows) {
      const std::int64_t scale_row =
          Steps::first_scale_row(shape.groups.scale_offsets, index, sums.rows, sums.scale_rows);
      return usable ? GroupStart{sums.rows, scale_row, sums.bands, rows, sums.columnwise_blocks}
                    : GroupStart{};
    };
    starts[group] = start_after(group, before, used_rows(group, own.rows));
    if (group + 1 == shape.groups.count) starts[group + 1] = start_after(group + 1, total, 0);
  }

 private:
  [[nodiscard]] FP4CHECK_STEP std::int64_t used_rows(int group, std::int64_t slot) const {
    const Groups& groups = shape.groups;
    return groups.counts == nullptr
               ? slot
               : Steps::masked_rows(Steps::read_index(groups.counts, groups.offsets_type, group), slot);
  }

  [[nodiscard]] FP4CHECK_STEP bool overflows(const GroupSums& sums) const {
    return sums.scale_rows > shape.scale_row_capacity ||
           sums.columnwise_blocks > shape.columnwise_block_capacity;
  }

  [[nodiscard]] FP4CHECK_STEP GroupSums report(std::uint32_t faults) const {
    if (reports) Steps::report_bad_group(shape.groups.status, faults);
    return {0, 0, 0, 1};
  }
};

// A thread lists one band. Every tile scans the groups for itself, which is faster than a kernel before it.
template <class Steps>
struct ListBands {
  static constexpr int kThreads = kMostGroups;
  static constexpr int kTilesPerMultiprocessor = 1;
  struct Shared {
    GroupStart starts[kMostGroups + 1];
  };

  GroupedShape shape;
  GroupStart* starts;
  Band* bands;
  std::int64_t band_capacity;
  int threads;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t tile, Shared& shared, const Team& team) const {
    const int count = shape.groups.count;
    team.scan(count, FindGroupStarts<Steps>{shape, shared.starts, tile == 0});
    const auto list = [&](int thread) {
      const std::int64_t index = std::int64_t{tile} * threads + thread;
      if (index < band_capacity) bands[index] = band_at(shared.starts, index);
      if (tile != 0) return;
      for (int group = thread; group <= count; group += threads) starts[group] = shared.starts[group];
    };
    team.each(list, Wait::no);
  }

 private:
  [[nodiscard]] FP4CHECK_STEP Band band_at(const GroupStart* found, std::int64_t index) const {
    if (index >= found[shape.groups.count].band) return {};
    const int group = Steps::group_of_band(found, shape.groups.count, index);
    const GroupStart start = found[group];
    Band band = band_of(index - start.band, shape.band_height, start.rows,
                        Steps::padded_rows(start.rows, shape.layout));
    band.first_row += start.row;
    band.first_scale_row += start.scale_row;
    band.amax_index = Steps::amax_index(group, shape.groups.shared_amax);
    band.group = group;
    return band;
  }
};

// No offsets can make more bands than this.
inline std::int64_t most_bands(int group_count, std::int64_t rows, int height, int row_multiple) {
  const std::int64_t filled_groups = smaller<std::int64_t>(group_count, rows);
  return (rows + filled_groups * (larger(height, row_multiple) - 1)) / height;
}

inline std::int64_t group_starts_bytes(int group_count) {
  return round_up(static_cast<std::int64_t>((group_count + 1) * sizeof(GroupStart)), 256);
}

inline std::int64_t plan_bytes(int group_count, std::int64_t bands) {
  return group_starts_bytes(group_count) + round_up(bands * static_cast<std::int64_t>(sizeof(Band)), 256);
}

inline Status check_group_count(int count) {
  return require(count >= 1 && count <= kMostGroups, "the number of groups is not between 1 and 1024");
}

inline Status check_rule(ScaleOffsetRule rule, ScaleLayout layout) {
  return require(rule == ScaleOffsetRule::packed || layout == ScaleLayout::tiled_128x4,
                 "FlashInfer's scale offsets are defined only for the 128x4 layout");
}

inline Status check(const GroupedShape& shape) {
  const Groups& groups = shape.groups;
  if (const Status status = check_group_count(groups.count); !status.ok()) return status;
  const void* indices = groups.offsets != nullptr ? groups.offsets : groups.counts;
  const Status shared = first_error(
      {require(groups.last_dims == nullptr, "groups with different last dimensions are not supported"),
       check_rule(groups.scale_offsets, shape.layout),
       require(indices == nullptr || groups.status != nullptr,
               "offsets need a status word, to report bad ones in"),
       require(is_aligned(indices, 0, groups.offsets_type == IndexType::i32 ? 4 : 8),
               "the offsets are not aligned to their size"),
       require(groups.counts == nullptr || (groups.offsets == nullptr && shape.row_multiple == 1),
               "counts go with no offsets, columnwise output or 16x16 blocks")});
  if (groups.offsets != nullptr) {
    return first_error({shared, require(groups.offsets_unit == OffsetsUnit::rows || shape.cols > 0,
                                        "offsets in elements cannot describe rows of no elements")});
  }
  const std::int64_t each = shape.rows / groups.count;
  const std::int64_t padded = GroupSteps::padded_rows(each, shape.layout);
  const int last = groups.count - 1;
  const std::int64_t end =
      GroupSteps::first_scale_row(groups.scale_offsets, last, last * each, last * padded) + padded;
  return first_error(
      {shared,
       require(shape.rows % groups.count == 0, "without offsets, the rows must be a multiple of the groups"),
       require(each % shape.row_multiple == 0, shape.row_multiple == kBlockSize
                                                   ? "each group must have a multiple of 16 rows"
                                                   : "each group must have a multiple of 32 rows"),
       require(each == 0 || (end <= shape.scale_row_capacity &&
                             groups.count * padded_blocks(shape.layout, each / shape.row_multiple) <=
                                 shape.columnwise_block_capacity),
               "the buffer of tiled scales is too small for its groups' padding")});
}

struct GroupPlan {
  const GroupStart* starts;
  const Band* bands;
  std::int64_t band_capacity;
};

template <class Steps, class Launcher>
Status plan_groups(const GroupedShape& shape, Workspace workspace, const Launcher& launcher,
                   GroupPlan& plan) {
  if (const Status status = check(shape); !status.ok()) return status;
  const int count = shape.groups.count;
  const std::int64_t capacity = most_bands(count, shape.rows, shape.band_height,
                                           shape.bands_cover_padding ? layout_rows(shape.layout) : 1);
  if (workspace.data == nullptr || !is_aligned(workspace.data, 0, 256) ||
      workspace.bytes < static_cast<std::size_t>(plan_bytes(count, capacity))) {
    return require(false, "the workspace is too small, or not aligned to 256 bytes");
  }
  auto* starts = static_cast<GroupStart*>(workspace.data);
  auto* bands =
      reinterpret_cast<Band*>(static_cast<std::uint8_t*>(workspace.data) + group_starts_bytes(count));
  plan = {starts, bands, capacity};
  const int threads = larger(threads_to_scan(count), kTileThreads);
  // Offsets are judged even where there are no bands.
  const std::int64_t tiles = larger<std::int64_t>(ceil_div(capacity, threads), 1);
  return launcher.for_each_team(tiles, ListBands<Steps>{shape, starts, bands, capacity, threads}, threads);
}

// The groups of a call, if it has any, and the memory to plan them in.
struct Grouping {
  const Groups* groups = nullptr;
  Workspace workspace;
};

// Points `grid` at the bands of the groups. Without groups it stays as it is.
template <class Steps, class Byte, class Launcher>
Status group_grid(const Grouping& grouping, const BasicNvfp4Matrix<Byte>& matrix, const Launcher& launcher,
                  TileGrid& grid) {
  if (grouping.groups == nullptr) return {};
  constexpr bool kWritesPadding = !std::is_const_v<Byte>;
  const GroupedShape shape{*grouping.groups,           grid.rows,   matrix.cols,   matrix.scales.layout,
                           scale_row_capacity(matrix), grid.height, kWritesPadding};
  GroupPlan plan{};
  const Status status = plan_groups<Steps>(shape, grouping.workspace, launcher, plan);
  grid.planned_bands = plan.bands;
  grid.bands = plan.band_capacity;
  return status;
}

}  // namespace fp4check::device
