// Quantizes whole staged tiles in both orientations, with linear scales. A tile has only 8 bytes of each line
// of those, and L2 is slow to take so little. So the tiles of a squad trade their scales, and each writes a
// few lines in pieces of 16 or 32 bytes.
#pragma once

#include "device/ops/quantize/staged_tile.hpp"
#include "device/steps/ordinary_blocks.hpp"

namespace fp4check::device {

inline constexpr int kSquadRows = 4 * kStagedRows;
inline constexpr int kSquadCols = 2 * kStagedRows;

// Whether one output can take a squad's lines, which have `length` elements.
inline bool suits_squads(const Nvfp4Matrix& out, int length) {
  return out.scales.layout == ScaleLayout::linear && out.cols % length == 0 &&
         record_of(out.format).has_global_scale && !out.amax_per_row && has_aligned_blocks(out) &&
         is_aligned(out.scales.data, out.scales.row_stride, kStagedSlabs);
}

enum class SquadRecipe { plain, hadamard, square };

// Of a tile's 16x16 blocks, row by row.
struct SquareFactors {
  static constexpr int kSquares = kStagedSlabs * kStagedSlabs;
  float half_peaks[kSquares];  // Of the upper rows in the first orientation, and the lower in the second.
  struct alignas(8) {
    float peak;
    float multiplier;
  } of[kSquares];
};

template <class Steps, FloatType kType, SquadRecipe kRecipe>
struct SquadTile {
  using Staged = Stage<Steps, kType>;
  static constexpr unsigned kSide = kStagedRows;
  static constexpr unsigned kBlocks = kStagedSlabs;  // In a line.
  static constexpr unsigned kTilesDown = kSquadRows / kSide;
  static constexpr int kTeams = kTilesDown * kSquadCols / kSide;
  static constexpr bool kSquare = kRecipe == SquadRecipe::square;
  static constexpr int kThreads = kRecipe == SquadRecipe::plain ? 256 : 128;
  static constexpr int kTilesPerMultiprocessor = kThreads == 256 ? 4 : 6;
  static constexpr unsigned kLinesAtOnce = kThreads / kBlocks;
  static constexpr unsigned kLinesToAScale = kSquare ? kBlockSize : 1;

  // All but the stage are by orientation.
  struct Shared {
    union {
      Staged stage;
      alignas(16) Words<kBlocks> received[2][kSide];  // By sender, then line.
    };
    alignas(16) std::uint8_t scales[2][kSide / kLinesToAScale][kBlocks];
    std::conditional_t<kSquare, SquareFactors, float[256]> factors[2];  // Or the multiplier for each scale.
    float globals[2];
  };
  static constexpr int kReceivedBytes = sizeof(Shared::received);

  ConstMatrix x;
  Nvfp4Matrix outputs[2];  // Rowwise, and down the columns.
  ScaleFormat format;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t tile, Shared& shared, const Team& team) const {
    const Corner corner = corner_of(tile);
    team.each([&](unsigned thread) {
      fill(corner, shared.stage, thread);
      list_multipliers(shared, thread);
      Steps::await_stage();
    });
    if constexpr (kSquare) {
      team.each([&](unsigned thread) { find_half_peak(shared, thread); });
      team.each([&](unsigned thread) { scale_square(shared, thread); });
    }
    team.each(
        [&](unsigned thread) {
          quantize_rows(corner, shared, thread);
          quantize_columns(corner, shared, thread);
        },
        Wait::no);
  }

  // Two lines a thread.
  template <class Send>
  FP4CHECK_STEP void send(std::uint32_t tile, Shared& shared, unsigned thread, const Send& send_to) const {
    if (thread >= kSide) return;
    const unsigned line = 2 * thread % kSide;
    const auto send_along = [&](unsigned down) {
      const Sharers sharers(tile, down);
      const auto one = load<Words<kBlocks>>(shared.scales[down][line / kLinesToAScale]);
      const auto next = load<Words<kBlocks>>(shared.scales[down][(line + 1) / kLinesToAScale]);
      send_to(sharers.member_at(line / sharers.share),
              &shared.received[down][sharers.place * sharers.share + line % sharers.share],
              Words<16>{{one.word[0], one.word[1], next.word[0], next.word[1]}});
    };
    thread < kSide / 2 ? send_along(0) : send_along(1);
  }

  FP4CHECK_STEP void finish(std::uint32_t tile, const Shared& shared, unsigned thread) const {
    const Corner corner = corner_of(tile);
    FP4CHECK_UNROLL
    for (unsigned down = 0; down < 2; ++down) {
      const Sharers sharers(tile, down);
      const unsigned sender = thread % sharers.count;
      const unsigned line = thread / sharers.count;
      const unsigned step = kFinishingThreads / sharers.count;
      const auto& scales = outputs[down].scales;
      std::uint8_t* to =
          scales.data + (corner.at[down] + sharers.place * sharers.share + line) * scales.row_stride +
          (corner.at[1 - down] >> kBlockShift) + (std::int64_t{sender} - sharers.place) * kBlocks;
      FP4CHECK_UNROLL
      for (unsigned ahead = 0; ahead < sharers.share; ahead += step, to += step * scales.row_stride)
        store<kBlocks>(to, shared.received[down][sender * sharers.share + line + ahead]);
    }
  }

 private:
  struct Corner {
    std::int64_t at[2];  // The tile's first row and column, which are the first lines of the two outputs.
  };

  // The tiles of a squad that have the same lines. Each writes an equal share of those, in order.
  struct Sharers {
    unsigned count;
    unsigned share;
    unsigned spacing;  // Of their numbers in the squad.
    unsigned place;    // This tile's, among them.
    unsigned first;

    FP4CHECK_STEP Sharers(std::uint32_t tile, unsigned down)
        : count(down == 0 ? kTeams / kTilesDown : kTilesDown),
          share(kSide / count),
          spacing(down == 0 ? kTilesDown : 1),
          place(tile / spacing % count),
          first(tile % kTeams - place * spacing) {}

    [[nodiscard]] FP4CHECK_STEP unsigned member_at(unsigned other) const { return first + other * spacing; }
  };

  [[nodiscard]] FP4CHECK_STEP Corner corner_of(std::uint32_t tile) const {
    const auto across = static_cast<std::uint32_t>(static_cast<std::uint64_t>(x.cols) / kSide);
    const std::uint32_t pile = tile / kTilesDown;
    return {{std::int64_t{pile / across * kTilesDown + tile % kTilesDown} * kSide,
             std::int64_t{pile % across} * kSide}};
  }

  FP4CHECK_STEP void fill(const Corner& corner, Staged& stage, unsigned thread) const {
    constexpr unsigned kChunks = kStagedRowBytes / 16;
    constexpr int kRowStep = kThreads / kChunks;
    const auto* from = static_cast<const std::uint16_t*>(x.data) +
                       (corner.at[0] + thread / kChunks) * x.row_stride + corner.at[1] +
                       std::size_t{thread % kChunks} * 8;
    // Within a slab, the numbers of chunks run on from one row to the next.
    FP4CHECK_UNROLL
    for (int row = 0; row < kStagedRows; row += kRowStep, from += kRowStep * x.row_stride)
      start_copy_to_shared(stage.chunk(row, static_cast<int>(thread)), from);
  }

  // Half the team for each orientation.
  FP4CHECK_STEP void list_multipliers(Shared& shared, unsigned thread) const {
    constexpr unsigned kHalf = kThreads / 2;
    const unsigned down = thread / kHalf;
    const float global = Steps::global_encode(amax_at<Steps>(outputs[down].amax, 0, format), format);
    if (thread % kHalf == 0) shared.globals[down] = global;
    if constexpr (!kSquare) {
      FP4CHECK_NO_UNROLL
      for (std::uint32_t code = thread % kHalf; code <= format.magnitude_mask; code += kHalf)
        shared.factors[down][code] = multiplier_of(code, global);
    }
  }

  [[nodiscard]] FP4CHECK_STEP std::uint8_t scale_of(float block_amax, float global) const {
    return static_cast<std::uint8_t>(Steps::encode_scale(Steps::block_scale(block_amax, global), format));
  }

  [[nodiscard]] FP4CHECK_STEP float multiplier_of(std::uint32_t code, float global) const {
    return Steps::element_multiplier(Steps::decode_scale(code, format), global, 0);
  }

  template <Nan kNan>
  static FP4CHECK_STEP float largest_in_square(const Shared& shared, unsigned square, unsigned first_row,
                                               unsigned rows) {
    float largest = 0;
    for (unsigned row = 0; row < rows; ++row) {
      const Block<kType> block =
          row_block(shared, square / kBlocks * kBlockSize + first_row + row, square % kBlocks);
      largest = larger_magnitude<kNan>(largest, largest_magnitude<kType, kNan>(block));
    }
    return largest;
  }

  static FP4CHECK_STEP void find_half_peak(Shared& shared, unsigned thread) {
    const unsigned half = thread / SquareFactors::kSquares;
    const unsigned square = thread % SquareFactors::kSquares;
    shared.factors[half].half_peaks[square] =
        largest_in_square<Nan::wins>(shared, square, half * kBlockSize / 2, kBlockSize / 2);
  }

  FP4CHECK_STEP void scale_square(Shared& shared, unsigned thread) const {
    const unsigned down = thread / SquareFactors::kSquares;
    const unsigned square = thread % SquareFactors::kSquares;
    const float peak = larger_magnitude<Nan::wins>(shared.factors[0].half_peaks[square],
                                                   shared.factors[1].half_peaks[square]);
    const std::uint8_t code =
        scale_of(std::isnan(peak) ? largest_in_square<Nan::skipped>(shared, square, 0, kBlockSize) : peak,
                 shared.globals[down]);
    const unsigned at[2] = {square / kBlocks, square % kBlocks};
    (down == 0 ? shared.scales[0][at[0]][at[1]] : shared.scales[1][at[1]][at[0]]) = code;
    shared.factors[down].of[square] = {peak, multiplier_of(code, shared.globals[down])};
  }

  static FP4CHECK_STEP Block<kType> row_block(const Shared& shared, unsigned row, unsigned block) {
    return shared.stage.block(false, false, static_cast<int>(row), static_cast<int>(block));
  }

  // Block `index` of a line. It keeps the scale.
  template <unsigned kDown>
  FP4CHECK_STEP Words<8> quantize(const Block<kType>& block, Shared& shared, float global, unsigned line,
                                  unsigned index) const {
    const auto encode_any = [&](float multiplier) {
      return encode_block<Steps, kType>(block, multiplier, Recipe{}, [] { return Words<16>{}; });
    };
    if constexpr (kSquare) {
      const unsigned lines = line / kBlockSize;
      const auto [peak, multiplier] =
          shared.factors[kDown].of[kDown == 0 ? lines * kBlocks + index : index * kBlocks + lines];
      return is_ordinary(peak, multiplier) ? encode_ordinary<Steps, kType>(block, multiplier)
                                           : encode_any(multiplier);
    } else {
      const auto multiplier_for = [&](float block_amax) {
        const std::uint8_t code = scale_of(block_amax, global);
        shared.scales[kDown][line][index] = code;
        return shared.factors[kDown][code & format.magnitude_mask];  // A negative amax gives any code.
      };
      const float peak = largest_magnitude<kType, Nan::wins>(block);
      const float multiplier = multiplier_for(peak);
      if (is_ordinary(peak, multiplier)) return encode_ordinary<Steps, kType>(block, multiplier);
      return encode_any(multiplier_for(largest_magnitude<kType>(block)));
    }
  }

  [[nodiscard]] FP4CHECK_STEP std::uint8_t* data_at(const Corner& corner, unsigned down, unsigned line,
                                                    unsigned index) const {
    const Nvfp4Matrix& out = outputs[down];
    return out.data + Steps::data_offset(corner.at[down] + line, out.row_stride,
                                         corner.at[1 - down] + std::int64_t{index} * kBlockSize);
  }

  FP4CHECK_STEP void quantize_rows(const Corner& corner, Shared& shared, unsigned thread) const {
    const unsigned index = thread % kBlocks;
    const float global = shared.globals[0];
    std::uint8_t* data = data_at(corner, 0, thread / kBlocks, index);
    FP4CHECK_NO_UNROLL
    for (unsigned line = thread / kBlocks; line < kSide;
         line += kLinesAtOnce, data += kLinesAtOnce * outputs[0].row_stride)
      store<8>(data, quantize<0>(row_block(shared, line, index), shared, global, line, index));
  }

  // A thread reads two columns at once.
  FP4CHECK_STEP void quantize_columns(const Corner& corner, Shared& shared, unsigned thread) const {
    const unsigned index = thread % kBlocks;
    const float global = shared.globals[1];
    const std::int64_t stride = outputs[1].row_stride;
    std::uint8_t* data = data_at(corner, 1, thread / kBlocks * 2, index);
    FP4CHECK_NO_UNROLL
    for (unsigned line = thread / kBlocks * 2; line < kSide;
         line += 2 * kLinesAtOnce, data += stride * 2 * kLinesAtOnce) {
      std::uint32_t pairs[kBlockSize];
      FP4CHECK_UNROLL
      for (unsigned row = 0; row < kBlockSize; ++row)
        pairs[row] = load<std::uint32_t>(&shared.stage.slabs[index][row * kStagedRowBytes + line * 2]);
      FP4CHECK_UNROLL
      for (unsigned half = 0; half < 2; ++half) {
        Block<kType> block;
        FP4CHECK_UNROLL
        for (std::size_t i = 0; i < kBlockSize / 2; ++i)
          block.word[i] = (pairs[2 * i] >> 16 * half & 0xFFFF) | pairs[2 * i + 1] >> 16 * half << 16;
        if constexpr (kRecipe == SquadRecipe::hadamard) block = hadamard_transform<Steps>(block);
        store<8>(data + half * stride, quantize<1>(block, shared, global, line + half, index));
      }
    }
  }
};

template <class Steps, class Launcher>
Status launch_squads(const ConstMatrix& x, const Recipe& recipe, const Nvfp4Matrix& rowwise,
                     const Nvfp4Matrix& columnwise, const Launcher& launcher) {
  const auto run = [&]<FloatType kType, SquadRecipe kRecipe>() {
    return launcher.for_each_squad(
        x.rows / kStagedRows * (x.cols / kStagedRows),
        SquadTile<Steps, kType, kRecipe>{x, {rowwise, columnwise}, format_of(rowwise)});
  };
  if (recipe.hadamard) return run.template operator()<FloatType::bf16, SquadRecipe::hadamard>();
  return run_with_type<OnlyNarrowTypes<Steps>, true>(x.type, [&]<class Variant>(Variant) {
    return recipe.block == BlockShape::square_16x16
               ? run.template operator()<Variant::kType, SquadRecipe::square>()
               : run.template operator()<Variant::kType, SquadRecipe::plain>();
  });
}

}  // namespace fp4check::device
