// Chooses a kernel's instantiation and its tiles.
//
// An op is written once, for any Launcher. A Launcher runs a body on a GPU or in a plain loop:
//   for_each_thread(tiles, body)  calls body(tile, thread) for kTileThreads threads of each tile;
//   for_each_team(tiles, body)    calls body(tile, shared, team) for each tile. A team has Body::kThreads
//                                 threads, or as few as a third argument says.
//   for_each_squad(tiles, body)   likewise, if has_squads(). Each Body::kTeams tiles in a row are a squad.
//                                 When all of those are done, each thread calls body.send(tile, shared,
//                                 thread, send_to). Once Body::kReceivedBytes have come, kFinishingThreads
//                                 call body.finish(tile, shared, thread). send_to(member, at, words) copies
//                                 16 bytes to the twin of `at` in that member's `shared`.
// A team ends each of these by waiting for all its threads:
//   team.each(f)                  calls f(thread);
//   team.scan(count, body)        calls body.write(i, before, own, total) with the sums of body.read(i).
//                                 It needs whole warps, and a thread for each i.
#pragma once

#include "device/ops/common/arguments.hpp"
#include "device/steps/power_scales.hpp"

namespace fp4check::device {

template <FloatType kFloatType, bool kIsAligned>
struct Variant {
  static constexpr FloatType kType = kFloatType;
  static constexpr bool kAligned = kIsAligned;
  static constexpr int kElementBytes = size_of(kFloatType);
  static constexpr int kFloatAlignment = kIsAligned ? 16 : kElementBytes;
};

template <class Steps, FloatType kType, bool kAligned, class Run>
Status run_variant(const Run& run) {
  if constexpr (Steps::builds(kType, kAligned)) {
    return run(Variant<kType, kAligned>{});
  } else {
    return {Status::unsupported, "this build leaves out the type or alignment"};
  }
}

template <class Steps, bool kAligned, class Run>
Status run_with_type(FloatType type, const Run& run) {
  switch (type) {
    case FloatType::bf16: return run_variant<Steps, FloatType::bf16, kAligned>(run);
    case FloatType::f16: return run_variant<Steps, FloatType::f16, kAligned>(run);
    case FloatType::f32: return run_variant<Steps, FloatType::f32, kAligned>(run);
  }
  return require(false, "the element type is unknown");
}

// Calls run(Variant<type, aligned>{}).
template <class Steps, class Run>
Status dispatch(FloatType type, bool aligned, const Run& run) {
  return aligned ? run_with_type<Steps, true>(type, run) : run_with_type<Steps, false>(type, run);
}

// For dispatch(), in an op that has no FP32.
template <class Steps>
struct OnlyNarrowTypes {
  static constexpr bool builds(FloatType type, bool aligned) {
    return type != FloatType::f32 && Steps::builds(type, aligned);
  }
};

template <class Steps, class Format, class Run>
Status run_format(const Format& format, const Run& run) {
  if constexpr (Steps::template kBuilds<Format>) {
    return run(format);
  } else {
    return {Status::unsupported, "this build leaves out the format"};
  }
}

// Calls run(format), with what the steps read of the matrix's format.
template <class Steps, class Byte, class Run>
Status with_format(const BasicNvfp4Matrix<Byte>& matrix, const Run& run) {
  const BlockFormat format = record_of(matrix.format);
  if (format.has_global_scale) return run_format<Steps>(format_of(matrix), run);
  return format.element_bits == 4 ? run_format<Steps>(power_format_of<4>(format, matrix.scale_rule), run)
                                  : run_format<Steps>(power_format_of<8>(format, matrix.scale_rule), run);
}

// With longer blocks, a tile keeps its size in elements.
constexpr TileShape for_blocks_of(TileShape shape, int block_shift) {
  const int longer = block_shift - kBlockShift;
  return {shape.rows_per_thread >> longer, shape.widest_log2 - longer};
}

// The widest tiles that leave at most an eighth of the threads past the end of a row.
// Rows are padded to a multiple of `row_multiple`.
inline TileGrid make_grid(TileShape shape, std::int64_t rows, int row_multiple, std::int64_t cols) {
  constexpr int kNarrowestLog2 = 3;
  int width_log2 = shape.widest_log2;
  while (width_log2 > kNarrowestLog2 && 8 * round_up(cols, 1 << width_log2) > 9 * cols) --width_log2;
  const int height = shape.rows_per_thread * (kTileThreads >> width_log2);
  const std::int64_t scale_rows = round_up(rows, row_multiple);
  return {width_log2,
          shape.rows_per_thread,
          height,
          ceil_div(cols, 1 << width_log2),
          ceil_div(scale_rows, height),
          rows,
          scale_rows,
          nullptr};
}

}  // namespace fp4check::device
