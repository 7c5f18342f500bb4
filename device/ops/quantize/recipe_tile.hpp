// Quantizes a staged tile in either orientation or both, under any recipe.
#pragma once

#include "device/ops/quantize/staged_window.hpp"
#include "device/steps/ordinary_blocks.hpp"

namespace fp4check::device {

struct LineScaling {
  float amax;
  float global;
};

// The kernel is bound by instruction issue, so the common recipes are compiled without what they do not need.
enum class RecipePath {
  general,
  // The others have no FP32 and no unaligned accesses.
  amax_by_line,  // No more than that and the Hadamard transform. The rest have one amax.
  four_over_six,
  tuned,       // Any other recipe.
  stochastic,  // Without fast math.
  square,      // 16x16 blocks, without fast math.
  hadamard,    // No more than that.
  plain,
  // For both orientations with linear scales. Their 8-byte pieces make the cache the limit, which fewer and
  // larger teams suit.
  plain_linear,
};

template <class Steps, FloatType kType, RecipePath kPath, class Format = ScaleFormat>
struct RecipeTile {
  static constexpr int kShift = Format::kShift;
  using Staged = Stage<Steps, kType>;
  static constexpr bool kTuned = kPath != RecipePath::general;
  static constexpr bool kHasTable = kTuned && kPath != RecipePath::amax_by_line;

  static constexpr int kThreads =
      kPath == RecipePath::plain_linear || kPath == RecipePath::square ? 256 : 128;
  static constexpr int kTilesPerMultiprocessor = kPath == RecipePath::four_over_six ? 5
                                                 : kTuned && kThreads == 128        ? 6
                                                                                    : 4;

  struct Shared {
    Staged stage;
    // Both are by orientation. A path has a table, or else may have an amax for each line.
    union {
      std::conditional_t<kPath == RecipePath::four_over_six, Candidate, float> of_code[2][256];
      LineScaling of_line[2][kStagedRows];
    };
    std::uint8_t square_scales[2][kStagedSlabs][kStagedSlabs];  // By orientation, 16 lines, and block.
  };

  StagedGrid grid;
  ConstMatrix x;
  Nvfp4Matrix rowwise;  // An output that is left out has no rows.
  Nvfp4Matrix columnwise;
  Recipe requested;
  Format format;
  bool aligned;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t tile, Shared& shared, const Team& team) const {
    const StagedPlace place = grid.place(tile);
    if (place.band.rows == 0) return;
    team.each([&](int thread) { shared.stage.template fill<kThreads>(x, place, kTuned || aligned, thread); },
              Wait::no);
    quantize_stage(place, shared, team);
  }

  template <class Team>
  FP4CHECK_STEP void quantize_stage(const StagedPlace& place, Shared& shared, const Team& team) const
    requires(!Format::kHasGlobalScale)
  {
    team.each([&](int /*thread*/) { Steps::await_stage(); });
    team.each(
        [&](int thread) {
          const auto along = [&](bool down) {
            return [&, down](int line, int index) {
              return quantize_block<Steps, kType>(shared.stage.template long_block<kShift>(down, line, index),
                                                  1, format);
            };
          };
          if (rowwise.rows > 0) write_lines<false>(rowwise_window(place), thread, along(false));
          if (columnwise.rows > 0) write_lines<true>(columnwise_window(place), thread, along(true));
        },
        Wait::no);
  }

  // The recipe is for formats with a global scale.
  template <class Team>
  FP4CHECK_STEP void quantize_stage(const StagedPlace& place, Shared& shared, const Team& team) const
    requires(Format::kHasGlobalScale)
  {
    // These are read and worked out while the tile arrives.
    const Scaling scalings[2] = {scaling_of(amax_of(rowwise, place)), scaling_of(amax_of(columnwise, place))};
    const RandomState state = recipe().stochastic == Stochastic::off
                                  ? RandomState{}
                                  : Steps::read_random_state(requested.random_state);
    team.each([&](int thread) {
      if (kHasTable && rowwise.rows > 0) list_multipliers(scalings[0], thread, shared.of_code[0]);
      if (kHasTable && columnwise.rows > 0) list_multipliers(scalings[1], thread, shared.of_code[1]);
      if constexpr (!kHasTable) {
        if (rowwise.amax_per_row) list_line_scalings(rowwise_window(place), thread, shared.of_line[0]);
        if (columnwise.amax_per_row) list_line_scalings(columnwise_window(place), thread, shared.of_line[1]);
      }
      Steps::await_stage();
    });
    if (recipe().block == BlockShape::square_16x16) {
      team.each([&](int thread) { choose_square_scale(place, shared, thread, scalings); });
    }
    team.each(
        [&](int thread) {
          if (rowwise.rows > 0) quantize_lines<false>(place, shared, thread, scalings[0], state);
          if (columnwise.rows > 0) quantize_lines<true>(place, shared, thread, scalings[1], state);
        },
        Wait::no);
  }

 private:
  [[nodiscard]] FP4CHECK_STEP Recipe recipe() const {
    Recipe known;
    switch (kPath) {
      case RecipePath::general: return requested;
      case RecipePath::amax_by_line: known.hadamard = requested.hadamard; break;
      case RecipePath::four_over_six:
        known.block = requested.block;
        known.hadamard = requested.hadamard;
        known.four_over_six =
            requested.four_over_six == FourOverSix::mae ? FourOverSix::mae : FourOverSix::mse;
        break;
      case RecipePath::tuned:
        known = requested;
        known.four_over_six = FourOverSix::off;
        break;
      case RecipePath::stochastic:
        known.hadamard = requested.hadamard;
        known.stochastic = requested.stochastic == Stochastic::te ? Stochastic::te : Stochastic::cvt_rs;
        break;
      case RecipePath::square: known.block = BlockShape::square_16x16; break;
      case RecipePath::hadamard: known.hadamard = true; break;
      case RecipePath::plain:
      case RecipePath::plain_linear: break;
    }
    return known;
  }

  // Under one amax, a block's multiplier depends only on its scale, which stands in for its amax here.
  template <class Entry>
  FP4CHECK_STEP void list_multipliers(const Scaling& scaling, int thread, Entry* of_code) const {
    FP4CHECK_NO_UNROLL
    for (std::uint32_t code = thread; code <= format.magnitude_mask; code += kThreads) {
      const float block_amax = 6 * Steps::decode_scale(code, format) / scaling.global;
      if constexpr (std::is_same_v<Entry, Candidate>) {
        of_code[code] = candidate_of<Steps>(code, scaling, block_amax);
      } else {
        of_code[code] = recipe_multiplier<Steps>(code, scaling, block_amax, recipe().fast_math);
      }
    }
  }

  // Under a negative amax a code may be anything, and must not reach past those that are listed.
  [[nodiscard]] FP4CHECK_STEP auto entry(const Shared& shared, bool down, std::uint32_t code) const {
    return shared.of_code[down ? 1 : 0][code & format.magnitude_mask];
  }

  FP4CHECK_STEP void list_line_scalings(const Window& window, int line, LineScaling* listed) const {
    if (line >= window.lines.rows) return;
    const float amax = window.matrix.amax[Steps::row_amax_index(window.lines.first_row + line)];
    listed[line] = {amax, scaling_of(amax).global};
  }

  [[nodiscard]] FP4CHECK_STEP Candidate candidate(const Shared& shared, bool down, std::uint32_t code,
                                                  const Scaling& scaling, float block_amax) const {
    if constexpr (kPath == RecipePath::four_over_six) return entry(shared, down, code);
    return candidate_of<Steps>(code, scaling, block_amax);
  }

  [[nodiscard]] FP4CHECK_STEP float multiplier(const Shared& shared, bool down, std::uint32_t code,
                                               const Scaling& scaling, float block_amax) const {
    if constexpr (kPath == RecipePath::four_over_six) {
      return entry(shared, down, code).multiplier;
    } else {
      return kHasTable ? entry(shared, down, code)
                       : recipe_multiplier<Steps>(code, scaling, block_amax, recipe().fast_math);
    }
  }

  [[nodiscard]] FP4CHECK_STEP float amax_of(const Nvfp4Matrix& out, const StagedPlace& place) const {
    return out.amax != nullptr ? out.amax[place.band.amax_index] : Steps::missing_amax(format);
  }

  [[nodiscard]] FP4CHECK_STEP Scaling scaling_of(float amax) const {
    return {format, amax, Steps::global_encode(amax, format)};
  }

  [[nodiscard]] FP4CHECK_STEP Window rowwise_window(const StagedPlace& place) const {
    return {rowwise, place.band, place.across * Staged::blocks_in_line(false, kShift)};
  }

  [[nodiscard]] FP4CHECK_STEP Window columnwise_window(const StagedPlace& place) const {
    const std::int64_t padded_lines = round_up(x.cols, layout_rows(columnwise.scales.layout));
    Window window{columnwise, band_of(place.across, Staged::kCols, x.cols, padded_lines),
                  place.band.first_row >> kShift};
    if (grid.plan.starts == nullptr) return window;
    const GroupStart& start = grid.plan.starts[place.band.group];
    Nvfp4Matrix& own = window.matrix;
    own.cols = start.rows;
    own.data += Steps::columnwise_data_start(start, nibbles<Format>(x.cols));
    own.row_stride = nibbles<Format>(own.cols) >> 1;
    own.scales.data += Steps::columnwise_scale_start(start, padded_lines);
    own.scales.row_stride = own.cols >> kShift;
    window.first_block -= start.row >> kShift;
    return window;
  }

  // One thread for each 16x16 block of each orientation. Four-over-six sums their errors in different orders.
  FP4CHECK_STEP void choose_square_scale(const StagedPlace& place, Shared& shared, int thread,
                                         const Scaling (&scalings)[2]) const {
    constexpr int kSquares = kStagedSlabs * kStagedSlabs;
    const bool down = thread >= kSquares;
    const int slab = thread % kSquares / kStagedSlabs;
    const int across = thread % kStagedSlabs;
    if (thread >= 2 * kSquares || (down ? columnwise : rowwise).rows == 0 ||
        slab * kBlockSize >= place.band.rows ||
        across * kBlockSize >= smaller<std::int64_t>(x.cols - place.across * Staged::kCols, Staged::kCols)) {
      return;
    }
    float block_amax = 0;
    FP4CHECK_UNROLL
    for (int row = 0; row < kBlockSize; ++row) {
      const Block<kType> block = shared.stage.block(false, false, slab * kBlockSize + row, across);
      block_amax = Steps::square_amax(block_amax, Steps::template block_amax<kType>(block), row);
    }
    const int lines = down ? across : slab;
    const int index = down ? slab : across;
    const Scaling scaling = down ? scalings[1] : scalings[0];
    const auto error_under = [&](std::uint32_t code) {
      const Candidate tried = candidate(shared, down, code, scaling, block_amax);
      float errors[kBlockSize];
      FP4CHECK_NO_UNROLL
      for (int row = 0; row < kBlockSize; ++row) {
        errors[row] =
            row_error<Steps, kType>(shared.stage.block(down, false, lines * kBlockSize + row, index), tried,
                                    scaling, recipe().four_over_six);
      }
      return Steps::fold_row_errors(errors);
    };
    shared.square_scales[down ? 1 : 0][lines][index] = scale_code(block_amax, scaling, error_under);
  }

  template <class Error>
  [[nodiscard]] FP4CHECK_STEP std::uint32_t scale_code(float block_amax, const Scaling& scaling,
                                                       const Error& error_under) const {
    if (recipe().four_over_six != FourOverSix::off)
      return four_or_six<Steps>(block_amax, scaling, error_under);
    return Steps::encode_scale(Steps::block_scale(block_amax, scaling.global), format);
  }

  template <bool kColumnwise>
  FP4CHECK_STEP void quantize_lines(const StagedPlace& place, const Shared& shared, int thread,
                                    Scaling scaling, const RandomState& state) const {
    const Window window = kColumnwise ? columnwise_window(place) : rowwise_window(place);
    write_lines<kColumnwise>(window, thread, [&](int line, int index) {
      if constexpr (!kHasTable) {
        const LineScaling& own = shared.of_line[kColumnwise ? 1 : 0][line];
        if (window.matrix.amax_per_row) scaling = {format, own.amax, own.global};
      }
      return quantize_line<kColumnwise>(place, shared, line, index, scaling, state);
    });
  }

  template <bool kColumnwise, class BlockAt>
  FP4CHECK_STEP void write_lines(const Window& window, int thread, const BlockAt& block_at) const {
    write_window<Steps, Format>(window, LineWalk<Staged, kThreads, kColumnwise, kShift>(thread),
                                kTuned || aligned, block_at);
  }

  template <bool kColumnwise>
  [[nodiscard]] FP4CHECK_STEP QuantizedBlock<> quantize_line(const StagedPlace& place, const Shared& shared,
                                                             int line, int index, const Scaling& scaling,
                                                             const RandomState& state) const {
    const Block<kType> block = shared.stage.block(kColumnwise, recipe().hadamard, line, index);
    if constexpr (kPath == RecipePath::plain || kPath == RecipePath::plain_linear ||
                  kPath == RecipePath::hadamard || kPath == RecipePath::amax_by_line) {
      const float peak = largest_magnitude<kType, Nan::wins>(block);
      const std::uint32_t code = Steps::encode_scale(Steps::block_scale(peak, scaling.global), format);
      const float factor = multiplier(shared, kColumnwise, code, scaling, peak);
      if (is_ordinary(peak, factor)) return {encode_ordinary<Steps, kType>(block, factor), code};
    }
    const float block_amax = Steps::template block_amax<kType>(block);
    const auto error_under = [&](std::uint32_t tried) {
      return row_error<Steps, kType>(block, candidate(shared, kColumnwise, tried, scaling, block_amax),
                                     scaling, recipe().four_over_six);
    };
    const std::uint32_t code = recipe().block == BlockShape::square_16x16
                                   ? shared.square_scales[kColumnwise ? 1 : 0][line >> kBlockShift][index]
                                   : scale_code(block_amax, scaling, error_under);
    const auto random_words = [&] {
      const std::int64_t row =
          requested.first_row + place.band.first_row + (kColumnwise ? index * kBlockSize : line);
      const std::int64_t col = place.across * Staged::kCols + (kColumnwise ? line : index * kBlockSize);
      return philox<Steps>(state, Steps::block_number(kColumnwise, row, col, x.cols));
    };
    return {encode_block<Steps, kType>(block, multiplier(shared, kColumnwise, code, scaling, block_amax),
                                       recipe(), random_words),
            code};
  }
};

}  // namespace fp4check::device
