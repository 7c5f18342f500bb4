// The operands as our tensor-core kernels read them: contiguous, and padded with zeros along K.
//
// Weights (B) take the instruction's register operand and tokens (A) its other one, so that few tokens cost
// little. K is cut into slices of four blocks. The instruction gives a thread one pair from every 8 places,
// so we order each slice as pair 0 of its four blocks, then pair 1, and so on: a thread then meets a single
// block of a row, with a single scale.
#pragma once

#include "device/steps/formats.hpp"

namespace fp4check::device {

inline constexpr int kSliceBlocks = 4;
inline constexpr int kSliceLength = kSliceBlocks * kBlockSize;
inline constexpr int kPaddedSlices = 2;  // K is padded to a multiple of this many slices.

// Which element of a slice is summed at `place`.
FP4CHECK_STEP constexpr int element_at_place(int place) {
  return place % 8 / 2 * kBlockSize + place / 8 * 2 + place % 2;
}

// Tokens are BF16, as [band][slice][row][8 chunks of 8 places], with wgmma's 128-byte swizzle.
inline constexpr int kTokenRowBytes = 2 * kSliceLength;

FP4CHECK_STEP constexpr int token_chunk_offset(int row, int chunk) {
  return row * kTokenRowBytes + (chunk ^ (row & 7)) * 16;
}

// Weights are [tile][slice][panel]. A panel is one slice of 64 rows. Its thread t holds block t % 4 of rows
// 2 * (t / 4) and the next: 16 bytes of elements and, after those of all threads, two UE5M3 scales.
inline constexpr int kPanelRows = 64;
inline constexpr int kPanelThreads = 128;
inline constexpr int kPanelBytes = kPanelThreads * 18;
inline constexpr int kTilePanels = 4;
inline constexpr int kWeightTileRows = kTilePanels * kPanelRows;
inline constexpr int kWeightSliceBytes = kTilePanels * kPanelBytes;

// Of the panel that holds `row` of a tile, within a slice.
FP4CHECK_STEP constexpr int panel_offset(int row) { return row % kWeightTileRows / kPanelRows * kPanelBytes; }

FP4CHECK_STEP constexpr int piece_words_offset(int thread) { return 16 * thread; }
FP4CHECK_STEP constexpr int piece_scales_offset(int thread) { return 16 * kPanelThreads + 2 * thread; }

struct WeightPiece {
  Words<16> words;  // Word 2 * half + row holds that half of that row's block.
  std::uint16_t scales;
};

FP4CHECK_STEP WeightPiece load_piece(const std::uint8_t* panel, int thread) {
  return {load<Words<16>>(panel + piece_words_offset(thread)),
          load<std::uint16_t>(panel + piece_scales_offset(thread))};
}

FP4CHECK_STEP void store_piece(std::uint8_t* panel, int thread, const WeightPiece& piece) {
  store<16>(panel + piece_words_offset(thread), piece.words);
  store<2>(panel + piece_scales_offset(thread), piece.scales);
}

// An E2M1 code in these bits of a BF16 value is its element times 2^-126.
inline constexpr std::uint32_t kPairBits = 0x81C081C0;

FP4CHECK_STEP constexpr std::uint32_t rotate_left(std::uint32_t word, int count) {
  return word << count | word >> (32 - count);
}

// Spreads the four bytes of a word of FP4 data so that pair_bits() is eight instructions for all four.
FP4CHECK_STEP constexpr std::uint32_t interleave_pairs(std::uint32_t word) {
  const auto pair = [word](int index) {
    const std::uint32_t byte = word >> 8 * index & 0xFF;
    return ((byte | byte << 12) & 0x000F000F) * 0x1040 & kPairBits;
  };
  return pair(0) | rotate_left(pair(1), 22) | rotate_left(pair(2), 19) | (pair(3) >> 3 & 0x00180018) |
         (pair(3) >> 8 & 0x00010001) | (pair(3) >> 14 & 0x00020002);
}

// Three pairs are rotations. The last takes the bits left over, which one multiply moves without a carry.
FP4CHECK_STEP constexpr std::uint32_t pair_bits(std::uint32_t interleaved, int index) {
  if (index == 0) return interleaved & kPairBits;
  if (index == 3) return (interleaved & 0x001B001B) * 0x4108 & kPairBits;
  return rotate_left(interleaved, index == 1 ? 10 : 13) & kPairBits;
}

// Two BF16 products, which must be exact.
FP4CHECK_STEP std::uint32_t multiply_pairs(std::uint32_t a, std::uint32_t b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#elif defined(__CUDA_ARCH__)
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(0x80008000));
  return a;
#else
  constexpr FloatType kType = FloatType::bf16;
  return narrow_pair<kType>(element_of<kType>(&a, 0) * element_of<kType>(&b, 0),
                            element_of<kType>(&a, 1) * element_of<kType>(&b, 1));
#endif
}

// One half of `pair`, twice.
FP4CHECK_STEP std::uint32_t repeat_half(std::uint32_t pair, int half) {
#ifdef __CUDA_ARCH__
  // In this form, it becomes part of the multiplication that follows.
  std::uint16_t halves[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(pair));
  asm("mov.b32 %0, {%1, %1};" : "=r"(pair) : "h"(halves[half]));
  return pair;
#else
  return (pair >> 16 * half & 0xFFFF) * 0x10001;
#endif
}

// Byte `index` of `low` and of `high`, as the two halves. No byte has its top bit set.
FP4CHECK_STEP std::uint32_t byte_of_each(std::uint32_t low, std::uint32_t high, int index) {
#ifdef __CUDA_ARCH__
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(0x8480 + 0x101 * index));
  return low;
#else
  return (low >> 8 * index & 0xFF) | (high >> 8 * index & 0xFF) << 16;
#endif
}

// The register operand of instruction `step` of a slice's four. `scales` is widen_scales(piece.scales).
template <class Steps>
FP4CHECK_STEP Words<16> weight_fragment(const WeightPiece& piece, std::uint32_t scales, int step) {
  Words<16> fragment;
  FP4CHECK_UNROLL
  FP4CHECK_UNROLL_ON_HOST
  for (int i = 0; i < 4; ++i) {
    const int row = i % 2;
    const std::uint32_t bits = pair_bits(piece.words.word[step / 2 * 2 + row], step % 2 * 2 + i / 2);
    fragment.word[i] = Steps::scale_weights(bits, repeat_half(scales, row));
  }
  return fragment;
}

// The same from blocks as a checkpoint holds them, one of each row. It takes about twice the instructions.
template <class Steps>
FP4CHECK_STEP Words<16> plain_weight_fragment(const Words<8> (&blocks)[2], std::uint32_t scales, int step) {
  Words<16> fragment;
  FP4CHECK_UNROLL
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t word = blocks[i % 2].word[step / 2];
    const std::uint32_t pair = byte_of_each(word & 0x0F0F0F0F, word >> 4 & 0x0F0F0F0F, step % 2 * 2 + i / 2);
    fragment.word[i] = Steps::scale_weights(pair * 0x1040 & kPairBits, repeat_half(scales, i % 2));
  }
  return fragment;
}

// Constants that turn scale codes into BF16 values, two at a time.
struct ScaleWidening {
  std::uint32_t magnitudes;
  std::uint32_t nan_factor;
  std::uint32_t rebias;
};

inline ScaleWidening widening_of(const ScaleFormat& format) {
  const std::uint32_t mask = format.magnitude_mask;
  return {mask * 0x10001, (0x7FF0 - (mask << 4)) / (mask + 1), (bits_of(format.rebias) >> 16) * 0x10001};
}

// Each half of `codes` is one. Only NaN's carries out of its magnitude, and that carry fills its exponent.
FP4CHECK_STEP std::uint32_t widen_plain_scales(std::uint32_t codes, const ScaleWidening& widening) {
  const std::uint32_t magnitudes = codes & widening.magnitudes;
  const std::uint32_t is_nan = (magnitudes + 0x10001) & ~widening.magnitudes;
  return multiply_pairs(is_nan * widening.nan_factor + magnitudes * 16, widening.rebias);
}

}  // namespace fp4check::device
