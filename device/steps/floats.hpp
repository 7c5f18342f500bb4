// BF16, FP16 and FP32 elements, as they lie in 32-bit words.
#pragma once

#include "device/steps/memory.hpp"
#include "fp4check/device/types.hpp"

namespace fp4check::device {

FP4CHECK_STEP constexpr int size_of(FloatType type) { return type == FloatType::f32 ? 4 : 2; }

// The code of a finite magnitude in a narrower format. Adding a power of two whose last place is the
// format's spacing makes the adder round, ties to even, and leaves the count of spacings in the low bits.
FP4CHECK_STEP std::uint32_t round_by_addition(float magnitude, int mantissa_bits,
                                              std::uint32_t lowest_normal) {
  const std::uint32_t binade = larger(bits_of(magnitude) & kExponentBits, lowest_normal);
  const std::uint32_t addend = binade + ((23U - mantissa_bits) << 23);
  return bits_of(magnitude + float_of(addend)) - addend + ((binade - lowest_normal) >> (23 - mantissa_bits));
}

FP4CHECK_STEP float widen_f16(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<std::uint16_t>(bits)));
  return value;
#else
  const std::uint32_t aligned = (bits & 0x7FFF) << 13;
  const std::uint32_t magnitude =
      (bits & 0x7C00) == 0x7C00 ? aligned | kExponentBits : bits_of(float_of(aligned) * 0x1p112F);
  return float_of(magnitude | (bits & 0x8000) << 16);
#endif
}

template <FloatType kType>
FP4CHECK_STEP float element_of(const std::uint32_t* words, int index) {
  if constexpr (kType == FloatType::f32) {
    return float_of(words[index]);
  } else if constexpr (kType == FloatType::bf16) {
    return float_of(index % 2 == 0 ? words[index / 2] << 16 : words[index / 2] & 0xFFFF0000);
  } else {
    return widen_f16(words[index / 2] >> (index % 2 * 16));
  }
}

// Two BF16 or FP16 elements, rounded to nearest even.
template <FloatType kType>
FP4CHECK_STEP std::uint32_t narrow_pair(float low, float high) {
#ifdef __CUDA_ARCH__
  std::uint32_t pair = 0;
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
  if constexpr (kType == FloatType::bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  const auto narrow = [](float value) -> std::uint32_t {
    const std::uint32_t bits = bits_of(value);
    if (std::isnan(value)) return 0x7FFF;
    if (kType == FloatType::bf16) return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    return round_by_addition(fminf(fabsf(value), 0x1p16F), 10, bits_of(0x1p-14F)) | (bits >> 16 & 0x8000);
  };
  return narrow(low) | narrow(high) << 16;
#endif
}

template <FloatType kType, int kShift = kBlockShift>
using Block = Words<size_of(kType) << kShift>;

// Of BF16 or FP16: element i is value(i), rounded.
template <class Steps, FloatType kType, int kShift, class Value>
FP4CHECK_STEP Block<kType, kShift> block_of(const Value& value) {
  Block<kType, kShift> block;
  FP4CHECK_UNROLL
  for (int i = 0; i < 1 << kShift; i += 2)
    block.word[i / 2] = Steps::template round_pair<kType>(value(i), value(i + 1));
  return block;
}

enum class Nan { skipped, wins };

// `largest` is not negative.
template <Nan kNan>
FP4CHECK_STEP float larger_magnitude(float largest, float value) {
#ifdef __CUDA_ARCH__
  if constexpr (kNan == Nan::skipped) return fmaxf(largest, fabsf(value));
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(largest) : "f"(fabsf(value)));
  return largest;
#else  // There, fmaxf is a call.
  return fabsf(value) > largest || (kNan == Nan::wins && std::isnan(value)) ? fabsf(value) : largest;
#endif
}

// Starts at +0.
template <FloatType kType, Nan kNan = Nan::skipped, int kBytes>
FP4CHECK_STEP float largest_magnitude(const Words<kBytes>& block) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
  if constexpr (kType != FloatType::f32) {
    constexpr int kFirst = kNan == Nan::wins ? 1 : 0;
    std::uint32_t pair = kFirst == 1 ? block.word[0] : 0;
    FP4CHECK_UNROLL
    for (int i = kFirst; i < kBytes / 4; ++i) {
      // NOLINTBEGIN(bugprone-branch-clone): the instructions differ.
      if constexpr (kType == FloatType::bf16 && kNan == Nan::wins) {
        asm("max.NaN.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(block.word[i]));
      } else if constexpr (kNan == Nan::wins) {
        asm("max.NaN.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(block.word[i]));
      } else if constexpr (kType == FloatType::bf16) {
        asm("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(block.word[i]));
      } else {
        asm("max.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(block.word[i]));
      }
      // NOLINTEND(bugprone-branch-clone)
    }
    return larger_magnitude<kNan>(fabsf(element_of<kType>(&pair, 0)), element_of<kType>(&pair, 1));
  }
#endif
  float largest = 0;
  FP4CHECK_UNROLL
  for (int i = 0; i < kBytes / size_of(kType); ++i)
    largest = larger_magnitude<kNan>(largest, element_of<kType>(block.word, i));
  return largest;
}

}  // namespace fp4check::device
