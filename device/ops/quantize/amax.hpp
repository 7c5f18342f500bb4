// Amax of a matrix or of its groups.
#pragma once

#include "device/ops/groups/group_plan.hpp"
#include "device/ops/quantize/block_loads.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

struct ClearAmax {
  float* amax;
  std::int64_t count;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const std::int64_t index = std::int64_t{tile} * kTileThreads + thread;
    if (index < count) amax[index] = 0;
  }
};

template <class Steps, class Variant>
struct AmaxTile {
  static constexpr int kRows = Steps::kBlockTile.rows_per_thread;
  // Given four blocks of FP32, the compiler spreads each one's loads out, and the cache loses their lines.
  static constexpr int kRowsAtOnce = Variant::kType == FloatType::f32 ? 1 : kRows;

  TileGrid grid;
  ConstMatrix x;
  float* amax;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    ThreadPlace place = grid.place(tile, thread);
    if (place.band.rows == 0) return;
    // Magnitudes order as their bits do, and a maximum is the same in any order.
    std::uint32_t largest = 0;
    FP4CHECK_NO_UNROLL
    for (int turn = 0; turn < kRows; turn += kRowsAtOnce, place.row += kRowsAtOnce) {
      Block<Variant::kType> blocks[kRowsAtOnce];
      load_blocks<Steps, Variant>(x, place, blocks);
      FP4CHECK_UNROLL
      for (const auto& block : blocks) {
        largest = larger(largest, bits_of(Steps::template block_amax<Variant::kType>(block)));
      }
    }
    tile_atomic_max(reinterpret_cast<std::uint32_t*>(amax + place.band.amax_index), largest);
  }
};

template <class Steps, class Launcher>
Status run_amax(const ConstMatrix& x, float* amax, const Grouping& grouping, Stream stream) {
  Status status = first_error({check(x), require(amax != nullptr && is_aligned(amax, 0, sizeof(float)),
                                                 "the amax is null, or not an aligned FP32 value")});
  if (!status.ok()) return status;
  const Launcher launcher{stream};
  TileGrid grid = make_grid(Steps::kBlockTile, x.rows, 1, x.cols / kBlockSize);
  Groups groups = grouping.groups != nullptr ? *grouping.groups : Groups{};
  groups.scale_offsets = ScaleOffsetRule::packed;  // There are no scales to place.
  status = group_grid<Steps>({grouping.groups != nullptr ? &groups : nullptr, grouping.workspace},
                             ConstNvfp4Matrix{.cols = x.cols}, launcher, grid);
  if (!status.ok()) return status;
  const int count = groups.shared_amax ? 1 : groups.count;
  status = launcher.for_each_thread(ceil_div(count, kTileThreads), ClearAmax{amax, count});
  if (!status.ok()) return status;
  return dispatch<Steps>(x.type, has_aligned_rows(x), [&]<class Variant>(Variant) {
    return launcher.for_each_thread(grid.tiles(), AmaxTile<Steps, Variant>{grid, x, amax});
  });
}

struct AmaxOp {
  static constexpr auto kShipped = &amax;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, float* result, Stream stream) {
    return run_amax<Steps, Launcher>(x, result, {}, stream);
  }
};

struct GroupedAmaxOp {
  static constexpr auto kShipped = &grouped_amax;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, const Groups& groups, float* result, Workspace workspace,
                    Stream stream) {
    return run_amax<Steps, Launcher>(x, result, {&groups, workspace}, stream);
  }
};

}  // namespace fp4check::device
