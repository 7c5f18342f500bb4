// The codes that Steps::encode_elements() gives a block of BF16 or FP16, in fewer instructions where nothing
// is NaN.
#pragma once

#include "device/steps/scaling.hpp"

namespace fp4check::device {

// `peak` is NaN if an element is. An eighth of the multiplier must be exact.
FP4CHECK_STEP bool is_ordinary(float peak, float multiplier) {
  return !std::isnan(peak) && multiplier >= 0x1p-120F;
}

// The signs of eight 16-bit elements, each at the top of its nibble.
FP4CHECK_STEP std::uint32_t sign_bits(const std::uint32_t* words) {
#ifdef __CUDA_ARCH__
  std::uint32_t signs[2];  // Those of elements 0, 2, 1 and 3, each filling a byte.
  FP4CHECK_UNROLL
  for (std::size_t i = 0; i < 2; ++i)
    asm("prmt.b32 %0, %1, %2, 0xFBD9;" : "=r"(signs[i]) : "r"(words[2 * i]), "r"(words[2 * i + 1]));
  return (__byte_perm(signs[0], signs[1], 0x5410) & 0x08080808) |
         (__byte_perm(signs[0], signs[1], 0x7632) & 0x80808080);
#else
  std::uint32_t signs = 0;
  for (int i = 0; i < 4; ++i) signs |= ((words[i] >> 12 & 0x08) | (words[i] >> 24 & 0x80)) << 8 * i;
  return signs;
#endif
}

// A GPU does it within the multiplication before.
FP4CHECK_STEP float at_most_one(float magnitude) {
#ifdef __CUDA_ARCH__
  return __saturatef(magnitude);
#else
  return smaller(magnitude, 1.0F);
#endif
}

// For a magnitude a of up to 8, the code is min(2a, a + 2, a/10 + 6), rounded to nearest even. The last line
// passes 6.5 at a = 5, and its slope is rounded down so that 5 itself gives 6.
template <FloatType kType>
FP4CHECK_STEP std::uint32_t encode_ordinary_eight(const std::uint32_t* words, float multiplier) {
  constexpr float kRound = 0x1p23F;
  constexpr float kEightTenths = 0x1.999998p-1F;
  std::uint32_t sums = 0;
  FP4CHECK_UNROLL
  for (int i = 7; i >= 0; --i) {
    const float a_over_8 = at_most_one(fabsf(element_of<kType>(words, i)) * (multiplier * 0.125F));
    sums = sums * 16 + smallest_of_three(bits_of(fmaf(a_over_8, 16, kRound)),
                                         bits_of(fmaf(a_over_8, 8, kRound + 2)),
                                         bits_of(fmaf(a_over_8, kEightTenths, kRound + 6)));
  }
  return (sums - bits_of(kRound) * 0x11111111) | sign_bits(words);
}

template <class Steps, FloatType kType>
FP4CHECK_STEP Words<8> encode_ordinary(const Block<kType>& block, float multiplier) {
#ifdef FP4CHECK_NATIVE_E2M1  // The instruction is faster still.
  return {{Steps::encode_elements(scale_eight<Steps, kType>(block, 0, multiplier)),
           Steps::encode_elements(scale_eight<Steps, kType>(block, 1, multiplier))}};
#else
  return {{encode_ordinary_eight<kType>(block.word, multiplier),
           encode_ordinary_eight<kType>(block.word + 4, multiplier)}};
#endif
}

}  // namespace fp4check::device
