// A tile of x in shared memory, from which blocks are read along rows or down columns.
// A line is a row of an output: a row of x, or for the columnwise output, a column.
#pragma once

#include "device/ops/groups/group_plan.hpp"
#include "device/steps/recipe.hpp"

namespace fp4check::device {

inline constexpr int kStagedRows = 128;
inline constexpr int kStagedRowBytes = 256;
inline constexpr int kStagedSlabs = kStagedRows / kBlockSize;
// Tiles above one another run together, so that their columnwise scales fill whole sectors in the cache.
inline constexpr std::uint32_t kBandsTogether = 4;

// Where a tile lies in x.
struct StagedPlace {
  Band band;
  std::int64_t across;
};

struct StagedGrid {
  std::int64_t tiles_across;
  std::int64_t bands;
  std::int64_t rows;
  std::int64_t scale_rows;
  GroupPlan plan;  // Null unless the matrix has groups.

  [[nodiscard]] std::int64_t tiles() const { return round_up(bands, kBandsTogether) * tiles_across; }

  [[nodiscard]] FP4CHECK_STEP StagedPlace place(std::uint32_t tile) const {
    const std::uint32_t outer = tile / kBandsTogether / static_cast<std::uint32_t>(tiles_across);
    const std::uint32_t band = outer * kBandsTogether + tile % kBandsTogether;
    if (band >= bands) return {};
    return {
        plan.bands != nullptr ? load<Band>(plan.bands + band) : band_of(band, kStagedRows, rows, scale_rows),
        tile / kBandsTogether - outer * static_cast<std::uint32_t>(tiles_across)};
  }
};

template <class Steps, FloatType kType>
struct Stage {
  static constexpr int kElementBytes = size_of(kType);
  static constexpr int kRowBytes = kStagedRowBytes;
  static constexpr int kCols = kRowBytes / kElementBytes;

  static FP4CHECK_STEP constexpr int blocks_in_line(bool columnwise, int block_shift = kBlockShift) {
    return (columnwise ? kStagedRows : kCols) >> block_shift;
  }

  // The 16 spare bytes after each 16 rows put the blocks of a column in different banks.
  alignas(16) std::uint8_t slabs[kStagedSlabs][kBlockSize * kRowBytes + 16];

  // What lies outside the matrix is left as it was.
  template <int kThreads>
  FP4CHECK_STEP void fill(const ConstMatrix& x, const StagedPlace& place, bool aligned, unsigned thread) {
    constexpr int kChunks = kRowBytes / 16;
    constexpr int kRowStep = kThreads / kChunks;
    constexpr int kTurns = kStagedRows / kRowStep;
    const ThreadPlace own{place.band,
                          place.across * kCols + std::int64_t{thread % kChunks} * (16 / kElementBytes),
                          static_cast<int>(thread / kChunks)};
    const auto source = own.elements<Steps>(x, kElementBytes, own.col);
    const auto loads = [&](int turn) {
      return Steps::loads_data(own.row + turn * kRowStep, own.band, own.col, x.cols);
    };
    const auto target = [&](int turn) {
      return &slabs[turn * kRowStep / kBlockSize][turn * kRowStep % kBlockSize * kRowBytes + 16 * thread];
    };
    const std::uint8_t* from = source.first;
    if (aligned && loads(kTurns - 1)) {
      FP4CHECK_UNROLL
      for (int turn = 0; turn < kTurns; ++turn, from += kRowStep * source.step)
        start_copy_to_shared(target(turn), from);
      return;
    }
    FP4CHECK_NO_UNROLL
    for (int turn = 0; turn < kTurns && loads(turn); ++turn, from += kRowStep * source.step) {
      if (aligned) {
        start_copy_to_shared(target(turn), from);
      } else {
        store<16>(target(turn), load<Words<16>, kElementBytes>(from));
      }
    }
  }

  // The 16 bytes of this number in a row.
  FP4CHECK_STEP std::uint8_t* chunk(int row, int number) {
    return &slabs[row >> kBlockShift][(row & (kBlockSize - 1)) * kRowBytes + 16 * number];
  }

  template <int kShift>
  [[nodiscard]] FP4CHECK_STEP Block<kType, kShift> long_block(bool columnwise, int line, int index) const {
    constexpr int kPieces = 1 << (kShift - kBlockShift);
    Block<kType> pieces[kPieces];
    FP4CHECK_UNROLL
    for (int i = 0; i < kPieces; ++i) pieces[i] = block(columnwise, false, line, index * kPieces + i);
    Block<kType, kShift> whole;
    std::memcpy(&whole, pieces, sizeof whole);
    return whole;
  }

  [[nodiscard]] FP4CHECK_STEP Block<kType> block(bool columnwise, bool hadamard, int line, int index) const {
    if (!columnwise) {
      return load<Block<kType>>(&slabs[line >> kBlockShift][(line & (kBlockSize - 1)) * kRowBytes +
                                                            index * kBlockSize * kElementBytes]);
    }
    using Element = std::conditional_t<kElementBytes == 4, std::uint32_t, std::uint16_t>;
    constexpr int kPerWord = 4 / kElementBytes;
    Block<kType> column{};
    FP4CHECK_UNROLL
    for (int i = 0; i < kBlockSize; ++i) {
      const std::uint32_t bits = load<Element>(&slabs[index][i * kRowBytes + line * kElementBytes]);
      column.word[i / kPerWord] += bits << (i % kPerWord * 16);
    }
    if constexpr (kType == FloatType::bf16) {
      if (hadamard) return hadamard_transform<Steps>(column);
    }
    return column;
  }
};

// A thread takes one block in each of a few lines. A warp takes neighbouring lines, whole.
template <class Staged, int kThreads, bool kColumnwise, int kShift = kBlockShift>
struct LineWalk {
  static constexpr int kBlocks = Staged::blocks_in_line(kColumnwise, kShift);
  static constexpr int kStep = kThreads / kBlocks;
  static constexpr int kTurns = (kColumnwise ? Staged::kCols : kStagedRows) / kStep;

  int block;
  int first_line;

  explicit FP4CHECK_STEP LineWalk(int thread)
      : block(static_cast<int>(static_cast<unsigned>(thread) % kBlocks)),
        first_line(static_cast<int>(static_cast<unsigned>(thread) / kBlocks)) {}

  [[nodiscard]] FP4CHECK_STEP int line(int turn) const { return first_line + turn * kStep; }

  // From the end, so that a whole tile asks once.
  template <class Holds>
  [[nodiscard]] FP4CHECK_STEP int turns_while(const Holds& holds) const {
    int turns = kTurns;
    FP4CHECK_NO_UNROLL
    while (turns > 0 && !holds(line(turns - 1))) --turns;
    return turns;
  }
};

// What the recipe's ops need to know of their outputs to cut x into tiles.
struct StagedShape {
  ConstMatrix x;
  ScaleLayout layout = ScaleLayout::linear;
  bool whole_block_rows = false;
  int block = kBlockSize;
  std::int64_t scale_row_capacity = INT64_MAX;
  std::int64_t columnwise_block_capacity = INT64_MAX;
};

template <class Steps, class Launcher>
Status make_staged_grid(const StagedShape& shape, const Grouping& grouping, const Launcher& launcher,
                        StagedGrid& grid) {
  const ConstMatrix& x = shape.x;
  // Tiles cover the padding of both outputs' scales too.
  const std::int64_t row_bytes =
      round_up(x.cols, larger<std::int64_t>(layout_rows(shape.layout),
                                            padded_blocks(shape.layout, 1) * shape.block)) *
      size_of(x.type);
  grid = {ceil_div(row_bytes, kStagedRowBytes),
          ceil_div(x.rows, kStagedRows),
          x.rows,
          round_up(x.rows, layout_rows(shape.layout)),
          {}};
  if (grouping.groups == nullptr) return {};
  const GroupedShape grouped{*grouping.groups,
                             x.rows,
                             x.cols,
                             shape.layout,
                             shape.scale_row_capacity,
                             kStagedRows,
                             true,
                             shape.whole_block_rows ? shape.block : 1,
                             shape.columnwise_block_capacity};
  const Status status = plan_groups<Steps>(grouped, grouping.workspace, launcher, grid.plan);
  grid.bands = grid.plan.band_capacity;
  return status;
}

// Calls run(Variant<type, false>{}). These kernels test the alignment as they run.
template <class Steps, FloatType kType, class Run>
Status run_untuned(const Run& run) {
  // The call depends on `Built`, or it would be compiled for the types that are left out too.
  return run_variant<Steps, kType, Steps::builds(kType, true)>(
      [&]<class Built>(Built) { return run(Variant<Built::kType, false>{}); });
}

template <class Steps, class Run>
Status dispatch_staged(FloatType type, const Run& run) {
  switch (type) {
    case FloatType::bf16: return run_untuned<Steps, FloatType::bf16>(run);
    case FloatType::f16: return run_untuned<Steps, FloatType::f16>(run);
    case FloatType::f32: return run_untuned<Steps, FloatType::f32>(run);
  }
  return require(false, "the element type is unknown");
}

inline Status check_orientations(const ConstMatrix& x, const Groups* groups, bool any, bool columnwise,
                                 bool hadamard, bool per_row) {
  return first_error(
      {check(x), require(any, "there is neither a rowwise nor a columnwise output"),
       require(!columnwise || x.rows % kBlockSize == 0, "the columnwise output needs a multiple of 16 rows"),
       require(!hadamard || columnwise, "the Hadamard transform applies only to the columnwise output"),
       require(!hadamard || x.type == FloatType::bf16, "the Hadamard transform takes BF16"),
       require(!per_row || groups == nullptr, "groups have an amax for each group, not for each row")});
}

}  // namespace fp4check::device
