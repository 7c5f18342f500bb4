// The amaxes of both orientations, in one pass.
#pragma once

#include "device/ops/quantize/amax.hpp"
#include "device/ops/quantize/staged_tile.hpp"

namespace fp4check::device {

template <class Steps, FloatType kType>
struct RecipeAmaxTile {
  using Staged = Stage<Steps, kType>;
  static constexpr int kThreads = kTileThreads;
  static constexpr int kTilesPerMultiprocessor = 6;

  struct Shared {
    Staged stage;
    std::uint32_t of_line[2][kStagedRows];  // Magnitudes order as their bits do.
  };

  StagedGrid grid;
  ConstMatrix x;
  RecipeAmax result;
  bool aligned;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t tile, Shared& shared, const Team& team) const {
    const StagedPlace place = grid.place(tile);
    if (place.band.rows == 0) return;
    team.each([&](int thread) {
      shared.stage.template fill<kThreads>(x, place, aligned, thread);
      shared.of_line[thread / kStagedRows][thread % kStagedRows] = 0;
      Steps::await_stage();
    });
    if (result.rowwise != nullptr) measure<false>(place, shared, team, result.rowwise);
    if (result.columnwise != nullptr) measure<true>(place, shared, team, result.columnwise);
  }

 private:
  template <bool kColumnwise, class Team>
  FP4CHECK_STEP void measure(const StagedPlace& place, Shared& shared, const Team& team, float* amax) const {
    const std::int64_t first_col = place.across * Staged::kCols;
    const auto cols = static_cast<int>(smaller<std::int64_t>(x.cols - first_col, Staged::kCols));
    const int lines = kColumnwise ? cols : place.band.rows;
    const int blocks = (kColumnwise ? place.band.rows : cols) / kBlockSize;
    std::uint32_t* of_line = shared.of_line[kColumnwise ? 1 : 0];
    team.each([&](int thread) {
      const LineWalk<Staged, kThreads, kColumnwise> walk(thread);
      FP4CHECK_NO_UNROLL
      for (int turn = 0; turn < walk.kTurns; ++turn) {
        if (walk.line(turn) >= lines || walk.block >= blocks) break;
        const Block<kType> block = shared.stage.block(
            kColumnwise, Steps::transforms_before_amax(result.hadamard), walk.line(turn), walk.block);
        atomic_max(of_line + walk.line(turn), bits_of(Steps::template block_amax<kType>(block)));
      }
    });
    auto* target = reinterpret_cast<std::uint32_t*>(amax);
    team.each([&](int thread) {
      if (!result.per_row) {
        tile_atomic_max(target + place.band.amax_index, thread < lines ? of_line[thread] : 0);
      } else if (thread < lines) {
        atomic_max(target + (kColumnwise ? first_col : place.band.first_row) + thread, of_line[thread]);
      }
    });
  }
};

template <class Steps, class Launcher>
Status run_recipe_amax(const ConstMatrix& x, const RecipeAmax& result, const Grouping& grouping,
                       Stream stream) {
  const bool columnwise = result.columnwise != nullptr;
  // With an amax for each row, a matrix of no rows or no columns may have none to write.
  const bool any = result.rowwise != nullptr || columnwise || (result.per_row && x.rows * x.cols == 0);
  Status status =
      first_error({check_orientations(x, grouping.groups, any, columnwise, result.hadamard, result.per_row),
                   require(is_aligned(result.rowwise, 0, sizeof(float)) &&
                               is_aligned(result.columnwise, 0, sizeof(float)),
                           "an amax is not an aligned FP32 value")});
  if (!status.ok()) return status;
  if constexpr (Steps::kTakesShortcuts) {
    // One amax of the whole matrix needs no staging.
    if (!columnwise && !result.per_row && grouping.groups == nullptr)
      return run_amax<Steps, Launcher>(x, result.rowwise, {}, stream);
  }
  const Launcher launcher{stream};
  Groups groups = grouping.groups != nullptr ? *grouping.groups : Groups{};
  groups.scale_offsets = ScaleOffsetRule::packed;  // There are no scales to place.
  StagedGrid grid{};
  status = make_staged_grid<Steps>(
      {.x = x, .whole_block_rows = columnwise || result.block == BlockShape::square_16x16},
      {grouping.groups != nullptr ? &groups : nullptr, grouping.workspace}, launcher, grid);
  const auto clear = [&](float* amax, std::int64_t lines) {
    const std::int64_t count = result.per_row ? lines : groups.shared_amax ? 1 : groups.count;
    if (amax == nullptr || !status.ok()) return;
    status = launcher.for_each_thread(ceil_div(count, kTileThreads), ClearAmax{amax, count});
  };
  clear(result.rowwise, x.rows);
  clear(result.columnwise, x.cols);
  if (!status.ok()) return status;
  return dispatch_staged<Steps>(x.type, [&]<class Variant>(Variant) {
    return launcher.for_each_team(
        grid.tiles(), RecipeAmaxTile<Steps, Variant::kType>{grid, x, result, has_aligned_rows(x)});
  });
}

struct RecipeAmaxOp {
  static constexpr auto kShipped = &recipe_amax;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, const Groups* groups, const RecipeAmax& result, Workspace workspace,
                    Stream stream) {
    return run_recipe_amax<Steps, Launcher>(x, result, {groups, workspace}, stream);
  }
};

}  // namespace fp4check::device
