// Quantize, where a row needs a sum or an amax of its own first. A team takes whole rows, and reads each
// again from the cache, so that rows may have any length.
//
// A source makes the values. from_row(row) gives the source whose first row that is, of which:
//   at(block)                    reads what a block is made from; `{}` adds nothing to a sum or an amax;
//   values(read, block, factor)  makes the block;
//   if kSums, add(sum, read) takes it into the row's sum, factor(sum) follows, and used(read, block) comes
//   last.
#pragma once

#include "device/ops/common/dispatch.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

template <class Steps, class Variant, int kShift>
struct RowBlocks {
  using Values = Block<Variant::kType, kShift>;

  template <class Void>
  static FP4CHECK_STEP BasicMatrix<Void> from_row(BasicMatrix<Void> matrix, std::int64_t row) {
    matrix.data = ThreadPlace{{row}}.elements<Steps>(matrix, Variant::kElementBytes, 0).first;
    return matrix;
  }

  static FP4CHECK_STEP Values at(const void* row, std::int64_t block) {
    return load<Values, Variant::kFloatAlignment>(static_cast<const std::uint8_t*>(row) +
                                                  block * sizeof(Values));
  }
};

template <class Steps, class Variant, class Format, class Source>
struct RowTile {
  static constexpr int kThreads = kTileThreads;
  static constexpr int kTilesPerMultiprocessor = Format::kShift == kBlockShift ? 4 : 3;
  static constexpr int kSet = 16;  // A row has at least one set of threads.
  static constexpr int kSets = kThreads / kSet;
  static constexpr FloatType kType = Variant::kType;
  using Read = typename Source::Read;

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
      reduce<Source::kInFlight>(
          first_row, shared, team, [](float a, float b) { return a + b; },
          [](const Source& own, int /*row*/, float sum, const Read& read, std::int64_t /*block*/) {
            return own.add(sum, read);
          },
          [&](int row, float sum) {
            shared.factors[row] = source.factor(sum);
            if (measures) return;
            const float* amax = out.amax + (out.amax_per_row ? first_row + row : 0);
            shared.globals[row] = global_of<Steps>(amax_at<Steps>(amax, 0, format), format);
          });
    }
    if (measures) {
      reduce<Source::kSums ? 1 : Source::kInFlight>(
          first_row, shared, team, [](float a, float b) { return fmaxf(a, b); },
          [&](const Source& own, int row, float largest, const Read& read, std::int64_t block) {
            return fmaxf(largest, largest_magnitude<kType>(own.values(read, block, shared.factors[row])));
          },
          [&](int row, float amax) {
            row_amax[first_row + row] = amax;
            shared.globals[row] = global_of<Steps>(amax, format);
          });
    }
    team.each([&](int thread) { write_blocks(first_row, shared, thread); }, Wait::no);
  }

 private:
  // take(source, row, so_far, read, block) takes in one more block, and conclude(row, all) ends a row. Rows
  // count from `first_row`.
  template <int kInFlight, class Team, class Join, class Take, class Conclude>
  FP4CHECK_STEP void reduce(std::int64_t first_row, Shared& shared, const Team& team, const Join& join,
                            const Take& take, const Conclude& conclude) const {
    const int step = 1 << row_threads_log2;
    team.each([&](int thread) {
      const int row = thread >> row_threads_log2;
      const Source own = source.from_row(first_row + row);
      const std::int64_t blocks = first_row + row < out.rows ? out.cols >> Format::kShift : 0;
      float so_far = 0;
      FP4CHECK_NO_UNROLL
      for (std::int64_t first = thread & (step - 1); first < blocks;
           first += std::int64_t{kInFlight} * step) {
        Read reads[kInFlight] = {};
        FP4CHECK_UNROLL
        for (int i = 0, ahead = 0; i < kInFlight; ++i, ahead += step) {
          if (first + ahead < blocks) reads[i] = own.at(first + ahead);
        }
        FP4CHECK_UNROLL
        for (int i = 0, ahead = 0; i < kInFlight; ++i, ahead += step)
          so_far = take(own, row, so_far, reads[i], first + ahead);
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

  FP4CHECK_STEP void write_blocks(std::int64_t first_row, const Shared& shared, int thread) const {
    const int step = 1 << row_threads_log2;
    const std::int64_t row = first_row + (thread >> row_threads_log2);
    if (row >= round_up(out.rows, layout_rows(scales.layout))) return;
    const Source own = source.from_row(row);
    const std::int64_t blocks = out.cols >> Format::kShift;
    std::int64_t block = thread & (step - 1);
    std::uint8_t* data = out.data + Steps::data_offset(row, out.row_stride, 0);
    // `step` is a multiple of 4, so a thread's scales are evenly spaced in every layout.
    std::uint8_t* scale = scales.data + Steps::scale_offset(scales.layout, scales.pitch, row, block);
    const std::int64_t scale_step = Steps::scale_offset(scales.layout, scales.pitch, 0, step);
    if (row < out.rows) {
      const float factor = shared.factors[thread >> row_threads_log2];
      const float global = shared.globals[thread >> row_threads_log2];
      FP4CHECK_NO_UNROLL
      for (; block < blocks; block += step, scale += scale_step) {
        const Read read = own.at(block);
        const QuantizedBlock<Format> result =
            quantize_block<Steps, kType>(own.values(read, block, factor), global, format);
        if constexpr (Source::kSums) own.used(read, block);
        store<Variant::kAligned ? alignof(decltype(result.data)) : 1>(data + block * sizeof result.data,
                                                                      result.data);
        *scale = static_cast<std::uint8_t>(result.scale);
      }
    }
    FP4CHECK_NO_UNROLL
    for (; block < padded_blocks(scales.layout, blocks); block += step, scale += scale_step)
      *scale = static_cast<std::uint8_t>(Steps::padding_scale());
  }
};

// The order of a row's sum depends on its length alone.
template <class Steps, class Variant, class Launcher, class Format, class Source>
Status run_rows(const Source& source, float* row_amax, const Nvfp4Matrix& out, const Format& format,
                Stream stream) {
  const std::int64_t blocks = out.cols >> Format::kShift;
  constexpr int kElementsPerThread = 64;  // With more, a multiprocessor's rows outgrow its cache.
  int threads_log2 = 4;
  while (1 << threads_log2 < smaller<std::int64_t>(out.cols / KNOB(8, kElementsPerThread), kTileThreads))
    ++threads_log2;
  const std::int64_t tiles =
      ceil_div(round_up(out.rows, layout_rows(out.scales.layout)) << threads_log2, kTileThreads);
  return Launcher{stream}.for_each_team(
      tiles, RowTile<Steps, Variant, Format, Source>{source, row_amax, out, view_of(out.scales, blocks),
                                                     format, threads_log2});
}

template <class Steps, class Variant>
struct PlainRows {
  using Blocks = RowBlocks<Steps, Variant, kBlockShift>;
  using Read = typename Blocks::Values;
  static constexpr bool kSums = false;
  static constexpr int kInFlight = 8 / Variant::kElementBytes;

  ConstMatrix x;

  [[nodiscard]] FP4CHECK_STEP PlainRows from_row(std::int64_t row) const {
    return {Blocks::from_row(x, row)};
  }
  [[nodiscard]] FP4CHECK_STEP Read at(std::int64_t block) const { return Blocks::at(x.data, block); }
  static FP4CHECK_STEP Read values(const Read& read, std::int64_t /*block*/, float /*factor*/) {
    return read;
  }
};

struct QuantizeRowsOp {
  static constexpr auto kShipped = &quantize_rows;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, float* row_amax, const Nvfp4Matrix& out, Stream stream) {
    const Status status =
        first_error({check_pair(x, out, false),
                     require(record_of(out.format).has_global_scale, "the format has no global scale"),
                     require((row_amax != nullptr || x.rows == 0) && is_aligned(row_amax, 0, sizeof(float)),
                             "the amax of each row is null, or not aligned FP32 values")});
    if (!status.ok()) return status;
    return dispatch<Steps>(x.type, has_aligned_rows(x) && has_aligned_blocks(out),
                           [&]<class Variant>(Variant) {
                             return run_rows<Steps, Variant, Launcher>(PlainRows<Steps, Variant>{x}, row_amax,
                                                                       out, format_of(out), stream);
                           });
  }
};

}  // namespace fp4check::device
