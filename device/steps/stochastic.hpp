// Steps that draw random bits, and round to E2M1 with them.
#pragma once

#include "device/steps/formats.hpp"
#include "fp4check/device/recipe.hpp"

#if defined(__CUDA_ARCH_FEAT_SM100_ALL) || \
    (defined(__CUDA_ARCH_SPECIFIC__) && (__CUDA_ARCH_SPECIFIC__ == 1000 || __CUDA_ARCH_SPECIFIC__ == 1030))
#define FP4CHECK_NATIVE_CVT_RS
#endif

namespace fp4check::device {

// a * b + c, rounded toward minus infinity. On the host, the FP64 result must not round across an FP32 value
// that matters, and the result is not negative.
FP4CHECK_STEP float fma_down(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return __fmaf_rd(a, b, c);
#else
  const double sum = static_cast<double>(a) * b + c;
  const auto nearest = static_cast<float>(sum);
  return nearest > sum ? float_of(bits_of(nearest) - 1) : nearest;
#endif
}

FP4CHECK_STEP std::uint32_t reverse_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __brev(word);
#else
  std::uint32_t reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (word >> bit & 1);
  return reversed;
#endif
}

// Bytes `low` and `high` of `word`, as a multiple of 2^-141: subnormals and the lowest binade are evenly
// spaced. Byte 4 is zero.
FP4CHECK_STEP float bytes_as_float(std::uint32_t word, int low, int high) {
#ifdef __CUDA_ARCH__
  return float_of(__byte_perm(word, 0, 0x4004 + 256 * high + 16 * low));
#else
  const auto byte = [&](int index) { return index < 4 ? word >> 8 * index & 0xFF : 0; };
  return float_of(byte(high) << 16 | byte(low) << 8);
#endif
}

struct RandomState {
  std::uint64_t seed;
  std::uint64_t offset;
};

struct StochasticSteps {
  static constexpr int kPhiloxRounds = 10;

  // Of the block whose first element is x[row, col], in a matrix of `cols` columns.
  static FP4CHECK_STEP std::uint64_t block_number(bool columnwise, std::int64_t row, std::int64_t col,
                                                  std::int64_t cols) {
    return columnwise ? (std::uint64_t{1} << 63) + (row >> kBlockShift) * cols + col
                      : row * (cols >> kBlockShift) + (col >> kBlockShift);
  }

  static FP4CHECK_STEP RandomState read_random_state(const std::uint64_t* state) {
    return {state[0], state[1]};
  }

  static FP4CHECK_STEP std::uint64_t next_offset(std::uint64_t offset) { return offset + 1; }

  // The uniform value in [0, 1) that element `position` of four gets from their word, times 2^-125.
  static FP4CHECK_STEP float tiny_uniform(Stochastic rule, std::uint32_t word, int position) {
    if (rule == Stochastic::te) return bytes_as_float(word, 4, position);
    const int low = position == 1 || position == 2 ? 1 : 0;
    return bytes_as_float(position % 2 == 0 ? word : reverse_bits(word), low, low + 2);
  }

  // Adds a random part of the gap to the next E2M1 value. Twice that gap is the magnitude's binade, or 1.
  static FP4CHECK_STEP float add_noise(Stochastic rule, float magnitude, float tiny_uniform) {
    const float huge_gap =
        float_of(larger((bits_of(magnitude) & kExponentBits) + (124U << 23), bits_of(0x1p124F)));
    return rule == Stochastic::te ? fmaf(tiny_uniform, huge_gap, magnitude)
                                  : fma_down(tiny_uniform, huge_gap, magnitude);
  }
};

template <class Steps>
FP4CHECK_STEP Words<16> philox(const RandomState& state, std::uint64_t number) {
  Words<16> counter{{static_cast<std::uint32_t>(state.offset), static_cast<std::uint32_t>(state.offset >> 32),
                     static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)}};
  FP4CHECK_UNROLL
  for (std::uint32_t round = 0; round < Steps::kPhiloxRounds; ++round) {
    const std::uint32_t keys[2] = {static_cast<std::uint32_t>(state.seed) + round * 0x9E3779B9,
                                   static_cast<std::uint32_t>(state.seed >> 32) + round * 0xBB67AE85};
    const std::uint64_t products[2] = {counter.word[2] * std::uint64_t{0xCD9E8D57},
                                       counter.word[0] * std::uint64_t{0xD2511F53}};
    FP4CHECK_UNROLL
    for (std::size_t i = 0; i < 2; ++i) {
      counter.word[2 * i] = static_cast<std::uint32_t>(products[i] >> 32) ^ counter.word[2 * i + 1] ^ keys[i];
      counter.word[2 * i + 1] = static_cast<std::uint32_t>(products[i]);
    }
  }
  return counter;
}

// Adds noise and rounds down. Times 2^-126, a magnitude below 8 has its E2M1 code in bits 22 to 24.
// `random` points to two words.
template <class Steps, Stochastic kRule>
FP4CHECK_STEP std::uint32_t encode_stochastically(const Eight& scaled, const std::uint32_t* random) {
#ifdef FP4CHECK_NATIVE_CVT_RS
  if (kRule == Stochastic::cvt_rs)
    return native_encode_e2m1_stochastically(scaled.value, random[0], random[1]);
#endif
  std::uint32_t word = 0;
  FP4CHECK_UNROLL
  for (int i = 7; i >= 0; --i) {
    const float t = Steps::add_noise(kRule, fminf(fabsf(scaled.value[i]), 6),
                                     Steps::tiny_uniform(kRule, random[i / 4], i % 4));
    word = shift_in_top_bit(word, bits_of(scaled.value[i])) * 8 + (bits_of(fma_down(t, 0x1p-126F, 0)) >> 22);
  }
  return word;
}

}  // namespace fp4check::device
