// Quantize, where a row needs a sum or an amax of its own first. A team takes whole rows, and reads each
// again from the cache, so that rows may have any length.
//
// A source makes the values. from(row, block) gives the source that starts there, of which:
//   at(ahead)                    reads what a block is made from; `{}` adds nothing to a sum or an amax;
//   values(read, factor)         makes the first block;
//   skip(blocks)                 moves on;
//   if kSums, add(sum, read) takes a block into the row's sum, factor(sum) follows, and used(read) comes
//   last.
#pragma once

#include "device/ops/common/dispatch.hpp"

namespace fp4check::device {

// The blocks of a row, from one of them on.
template <class Steps, class Variant, int kShift, class Void = const void>
struct RowBlocks {
  using Values = Block<Variant::kType, kShift>;
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::uint8_t, std::uint8_t>;
  static constexpr int kBytes = sizeof(Values);

  Byte* first;
  std::int64_t row_stride;

  static RowBlocks of(const BasicMatrix<Void>& matrix) {
    return {static_cast<Byte*>(matrix.data), matrix.row_stride};
  }

  [[nodiscard]] FP4CHECK_STEP RowBlocks from(std::int64_t row, int block) const {
    return {first + Steps::element_offset(row, row_stride, block << kShift) * Variant::kElementBytes};
  }
  FP4CHECK_STEP void skip(int blocks) { first += std::ptrdiff_t{blocks} * kBytes; }
  [[nodiscard]] FP4CHECK_STEP Values at(int ahead) const {
    return load<Values, Variant::kFloatAlignment>(first + std::ptrdiff_t{ahead} * kBytes);
  }
};

inline constexpr int kReadPerThread = 128;  // Bytes. With more, a multiprocessor's rows outgrow its cache.

template <class Steps, class Variant, class Format, class Source>
struct RowTile {
  static constexpr int kThreads = kTileThreads;
  static constexpr int kTilesPerMultiprocessor = Format::kShift == kBlockShift ? 4 : 3;
  static constexpr int kSet = 16;  // A row has at least one set of threads.
  static constexpr int kSets = kThreads / kSet;
  static constexpr FloatType kType = Variant::kType;
  using Read = typename Source::Read;
  static constexpr int kBlocksInFlight = kReadPerThread / sizeof(Read);

  struct Shared {
    float of_thread[kSet][kSets + 1];  // A set is a column.
    float of_set[kSets];
    float factors[kSets];  // These two are by row.
    float globals[kSets];
  };

  Source source;
  float* row_amax;  // Null if the output has its amax.
  Nvfp4Matrix out;
  ScaleView<std::uint8_t> scales;
  Format format;
  int row_threads_log2;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t tile, Shared& shared, const Team& team) const {
    const std::int64_t first_row = std::int64_t{tile} * (kThreads >> row_threads_log2);
    const bool measures = Format::kHasGlobalScale && (!Source::kSums || row_amax != nullptr);
    if constexpr (Source::kSums) {
      reduce<kBlocksInFlight>(
          first_row, shared, team, [](float a, float b) { return a + b; },
          [](const Source& own, int /*row*/, float sum, const Read& read) { return own.add(sum, read); },
          [&](int row, float sum) {
            shared.factors[row] = source.factor(sum);
            if (measures) return;
            const float* amax = out.amax + (out.amax_per_row ? first_row + row : 0);
            shared.globals[row] = global_of<Steps>(amax_at<Steps>(amax, 0, format), format);
          });
    }
    if (measures) {
      reduce<Source::kSums ? 1 : kBlocksInFlight>(
          first_row, shared, team, [](float a, float b) { return fmaxf(a, b); },
          [&](const Source& own, int row, float largest, const Read& read) {
            return fmaxf(largest, largest_magnitude<kType>(own.values(read, shared.factors[row])));
          },
          [&](int row, float amax) {
            row_amax[first_row + row] = amax;
            shared.globals[row] = global_of<Steps>(amax, format);
          });
    }
    team.each([&](int thread) { write_blocks(first_row, shared, thread); }, Wait::no);
  }

 private:
  // take(source, row, so_far, read) takes in one more block, and conclude(row, all) ends a row. Rows
  // count from `first_row`.
  template <int kInFlight, class Team, class Join, class Take, class Conclude>
  FP4CHECK_STEP void reduce(std::int64_t first_row, Shared& shared, const Team& team, const Join& join,
                            const Take& take, const Conclude& conclude) const {
    const int step = 1 << row_threads_log2;
    team.each([&](int thread) {
      const int row = thread >> row_threads_log2;
      Source own = source.from(first_row + row, thread & (step - 1));
      float so_far = 0;
      FP4CHECK_NO_UNROLL
      for (int left = turns_of(first_row + row, thread); left > 0;
           left -= kInFlight, own.skip(kInFlight * step)) {
        Read reads[kInFlight] = {own.at(0)};
        FP4CHECK_UNROLL
        for (int i = 1; i < kInFlight; ++i) {
          if (i < left) reads[i] = own.at(i * step);
        }
        FP4CHECK_UNROLL
        for (const Read& read : reads) so_far = take(own, row, so_far, read);
      }
      shared.of_thread[thread % kSet][thread / kSet] = so_far;
    });
    team.each([&](int set) {
      if (set >= kSets) return;
      float all = 0;
      FP4CHECK_UNROLL
      for (int i = 0; i < kSet; ++i) all = join(all, shared.of_thread[i][set]);
      shared.of_set[set] = all;
    });
    team.each([&](int row) {
      if (row * step >= kThreads || first_row + row >= out.rows) return;
      float all = 0;
      for (int i = 0; i < Steps::sets_of_a_row(step); ++i)
        all = join(all, shared.of_set[row * step / kSet + i]);
      conclude(row, all);
    });
  }

  // How many blocks of a row, which has `blocks`, fall to the thread.
  [[nodiscard]] FP4CHECK_STEP int share_of(std::int64_t blocks, int thread) const {
    return static_cast<int>((blocks + (~thread & ((1 << row_threads_log2) - 1))) >> row_threads_log2);
  }

  [[nodiscard]] FP4CHECK_STEP int turns_of(std::int64_t row, int thread) const {
    return row < out.rows ? share_of(out.cols >> Format::kShift, thread) : 0;
  }

  FP4CHECK_STEP void write_blocks(std::int64_t first_row, const Shared& shared, int thread) const {
    constexpr int kDataBytes = sizeof(QuantizedBlock<Format>::data);
    const int step = 1 << row_threads_log2;
    const int block = thread & (step - 1);
    const std::int64_t row = first_row + (thread >> row_threads_log2);
    if (row >= round_up(out.rows, layout_rows(scales.layout))) return;
    Source own = source.from(row, block);
    std::uint8_t* data =
        out.data + Steps::data_offset(row, out.row_stride, nibbles<Format>(block << Format::kShift));
    // `step` is a multiple of 4, so a thread's scales are evenly spaced in every layout.
    std::uint8_t* scale = scales.data + Steps::scale_offset(scales.layout, scales.pitch, row, block);
    const auto scale_step = static_cast<int>(Steps::scale_offset(scales.layout, scales.pitch, 0, step));
    const float factor = shared.factors[thread >> row_threads_log2];
    const float global = shared.globals[thread >> row_threads_log2];
    const int turns = turns_of(row, thread);
    FP4CHECK_NO_UNROLL
    for (int turn = 0; turn < turns;
         ++turn, own.skip(step), data += std::ptrdiff_t{step} * kDataBytes, scale += scale_step) {
      const Read read = own.at(0);
      const QuantizedBlock<Format> result =
          quantize_block<Steps, kType>(own.values(read, factor), global, format);
      if constexpr (Source::kSums) own.used(read);
      store<Variant::kAligned ? alignof(decltype(result.data)) : 1>(data, result.data);
      *scale = static_cast<std::uint8_t>(result.scale);
    }
    const int scale_turns = share_of(padded_blocks(scales.layout, out.cols >> Format::kShift), thread);
    FP4CHECK_NO_UNROLL
    for (int turn = turns; turn < scale_turns; ++turn, scale += scale_step)
      *scale = static_cast<std::uint8_t>(Steps::padding_scale());
  }
};

// The order of a row's sum does not depend on the number of rows.
template <class Steps, class Variant, class Launcher, class Format, class Source>
Status run_rows(const Source& source, float* row_amax, const Nvfp4Matrix& out, const Format& format,
                Stream stream) {
  const std::int64_t blocks = out.cols >> Format::kShift;
  constexpr std::int64_t kReadBytes = sizeof(typename Source::Read);
  int threads_log2 = 4;
  while (1 << threads_log2 < smaller<std::int64_t>(blocks * kReadBytes / kReadPerThread, kTileThreads))
    ++threads_log2;
  const std::int64_t tiles =
      ceil_div(round_up(out.rows, layout_rows(out.scales.layout)) << threads_log2, kTileThreads);
  return Launcher{stream}.for_each_team(
      tiles, RowTile<Steps, Variant, Format, Source>{source, row_amax, out, view_of(out.scales, blocks),
                                                     format, threads_log2});
}

}  // namespace fp4check::device
