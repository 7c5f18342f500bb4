// Steps of the training recipe. Each operator is one rounding, in the order written.
#pragma once

#include "device/steps/scaling.hpp"
#include "device/steps/stochastic.hpp"

namespace fp4check::device {

struct RecipeSteps {
  static FP4CHECK_STEP void await_stage() {
#ifdef __CUDA_ARCH__
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  }

  // What the Hadamard transform multiplies row `row` of its 16 by.
  static FP4CHECK_STEP float hadamard_weight(int row) { return (0xD7E8 >> row & 1) != 0 ? -0.25F : 0.25F; }

  // Sums start from +0, so that none is -0.
  static FP4CHECK_STEP float hadamard_start() { return 0; }

  // How far apart the terms are that stage 1, 2 or 3 joins. Stage 0 joins neighbours.
  static FP4CHECK_STEP constexpr int hadamard_distance(int stage) { return 1 << stage; }

  static FP4CHECK_STEP bool transforms_before_amax(bool hadamard) { return hadamard; }

  // `row` counts within a 16x16 block.
  static FP4CHECK_STEP float square_amax(float so_far, float of_row, int /*row*/) {
    return fmaxf(so_far, of_row);
  }

  static FP4CHECK_STEP float scale_to_six(float block_amax, float global) {
    return (block_amax / 6) * global;
  }
  static FP4CHECK_STEP float scale_to_four(float to_six) { return to_six * 1.5F; }

  static FP4CHECK_STEP float element_error(float q, float scale, float amax, const ScaleFormat& format,
                                           float x) {
    return ((q * scale) * amax) / format.full_range - x;
  }

  static FP4CHECK_STEP float add_error(float sum, float error, FourOverSix measure) {
    return sum + (measure == FourOverSix::mae ? fabsf(error) : error * error);
  }

  static FP4CHECK_STEP float fold_row_errors(float (&errors)[kBlockSize]) {
    for (int distance = kBlockSize / 2; distance > 0; distance /= 2) {
      for (int i = 0; i < distance; ++i) errors[i] += errors[i + distance];
    }
    return errors[0];
  }

  static FP4CHECK_STEP bool prefers_four(float error_of_four, float error_of_six) {
    return error_of_four < error_of_six;
  }

  static FP4CHECK_STEP float fast_multiplier(float scale, float global) {
    constexpr float kLargestBf16 = 0x1.FEp127F;
    return float_of(narrow_pair<FloatType::bf16>(0, fminf(global / scale, kLargestBf16)));
  }

  static FP4CHECK_STEP float fast_scale_element(float x, float multiplier) {
    return with_gpu_nan(fmaf(x, multiplier, 0));
  }
};

// The two levels of scale that a block is quantized under.
struct Scaling {
  ScaleFormat format;
  float amax;
  float global;
};

template <class Steps>
FP4CHECK_STEP Block<FloatType::bf16> hadamard_transform(const Block<FloatType::bf16>& block) {
  float z[kBlockSize];
  FP4CHECK_UNROLL
  for (int i = 0; i < kBlockSize; i += 2) {
    // The products are exact, so fusing them changes nothing.
    const float even =
        fmaf(element_of<FloatType::bf16>(block.word, i), Steps::hadamard_weight(i), Steps::hadamard_start());
    const float odd = element_of<FloatType::bf16>(block.word, i + 1);
    z[i] = fmaf(odd, Steps::hadamard_weight(i + 1), even);
    z[i + 1] = fmaf(odd, -Steps::hadamard_weight(i + 1), even);
  }
  FP4CHECK_UNROLL
  for (int stage = 1; stage < 4; ++stage) {
    const int distance = Steps::hadamard_distance(stage);
    FP4CHECK_UNROLL
    for (int i = 0; i < kBlockSize; ++i) {
      if ((i & distance) != 0) continue;
      const float difference = z[i] - z[i | distance];
      z[i] += z[i | distance];
      z[i | distance] = difference;
    }
  }
  Block<FloatType::bf16> result;
  FP4CHECK_UNROLL
  for (std::size_t i = 0; i < kBlockSize / 2; ++i) {
    result.word[i] = Steps::template round_pair<FloatType::bf16>(z[2 * i], z[2 * i + 1]);
  }
  return result;
}

// A scale that four-over-six tries. Every E2M1 value is 1 or 1.5 times a power of two, which changes no
// rounding within the ordinary range. So q dequantizes to q * slope + (q's power of two) * offset, exactly.
struct alignas(16) Candidate {
  float scale;
  float multiplier;
  float slope;  // NaN outside that range.
  float offset;
};

template <class Steps>
FP4CHECK_STEP Candidate candidate_of(std::uint32_t code, const Scaling& scaling, float block_amax) {
  const float scale = Steps::decode_scale(code, scaling.format);
  const float multiplier = Steps::element_multiplier(scale, scaling.global, block_amax);
  const auto dequantized = [&](float q) {
    return Steps::element_error(q, scale, scaling.amax, scaling.format, 0);
  };
  const float one = dequantized(1);
  const bool is_ordinary = scale == 0 ? one == 0 && multiplier > 0 : one > 0x1p-60F && one < 0x1p60F;
  const float slope = is_ordinary ? 2 * (dequantized(1.5F) - one) : float_of(kGpuNan);
  return {scale, multiplier, slope, one - slope};
}

// As Steps::element_error() gives them, but for their signs, and without its division.
template <FloatType kType>
FP4CHECK_STEP void ordinary_errors(const Block<kType>& block, const Candidate& tried,
                                   float (&errors)[kBlockSize]) {
  FP4CHECK_UNROLL
  for (int i = 0; i < kBlockSize; ++i) {
    const float x = fabsf(element_of<kType>(block.word, i));
    const float scaled = fminf(with_gpu_nan(x * tried.multiplier), 6);
    const float twice_gap = fmaxf(float_of(bits_of(scaled) & kExponentBits), 1);
    const float q = fmaf(twice_gap, -0x1p22F, fmaf(twice_gap, 0x1p22F, scaled));
    errors[i] = fmaf(q, tried.slope, float_of(bits_of(q) & kExponentBits) * tried.offset) - x;
  }
}

// The error that one row of a block is left with under this scale.
template <class Steps, FloatType kType>
FP4CHECK_STEP float row_error(const Block<kType>& block, const Candidate& tried, const Scaling& scaling,
                              FourOverSix measure) {
  float errors[kBlockSize];
  if (Steps::kTakesShortcuts && !std::isnan(tried.slope)) {
    ordinary_errors<kType>(block, tried, errors);
  } else {
    FP4CHECK_UNROLL
    for (int half = 0; half < 2; ++half) {
      const Eight q = Steps::decode_elements(
          Steps::encode_elements(scale_eight<Steps, kType>(block, half, tried.multiplier)));
      FP4CHECK_UNROLL
      for (int i = 0; i < 8; ++i) {
        errors[8 * half + i] = Steps::element_error(q.value[i], tried.scale, scaling.amax, scaling.format,
                                                    element_of<kType>(block.word, 8 * half + i));
      }
    }
  }
  const auto sum_by = [&](FourOverSix known) {
    float sum = 0;
    FP4CHECK_UNROLL
    for (const float error : errors) sum = Steps::add_error(sum, error, known);
    return sum;
  };
  if (measure == FourOverSix::mae) return sum_by(FourOverSix::mae);
  return sum_by(FourOverSix::mse);
}

// error_under(code) is the whole block's error.
template <class Steps, class Error>
FP4CHECK_STEP std::uint32_t four_or_six(float block_amax, const Scaling& scaling, const Error& error_under) {
  const float to_six = Steps::scale_to_six(block_amax, scaling.global);
  const std::uint32_t six = Steps::encode_scale(to_six, scaling.format);
  const std::uint32_t four = Steps::encode_scale(Steps::scale_to_four(to_six), scaling.format);
  float earlier = 0;
  float latest = 0;
  FP4CHECK_NO_UNROLL
  for (int candidate = 0; candidate < 2; ++candidate) {
    earlier = latest;
    latest = error_under(candidate == 0 ? six : four);
  }
  return Steps::prefers_four(latest, earlier) ? four : six;
}

template <class Steps>
FP4CHECK_STEP float recipe_multiplier(std::uint32_t scale_code, const Scaling& scaling, float block_amax,
                                      bool fast_math) {
  const float scale = Steps::decode_scale(scale_code, scaling.format);
  return fast_math ? Steps::fast_multiplier(scale, scaling.global)
                   : Steps::element_multiplier(scale, scaling.global, block_amax);
}

// The FP4 data of a block whose scale is chosen. random_words() is called only for stochastic rounding.
template <class Steps, FloatType kType, class Draw>
FP4CHECK_STEP Words<8> encode_block(const Block<kType>& block, float multiplier, const Recipe& recipe,
                                    const Draw& random_words) {
  Eight scaled[2];
  if (recipe.fast_math) {
    FP4CHECK_UNROLL
    for (int i = 0; i < kBlockSize; ++i) {
      scaled[i / 8].value[i % 8] = Steps::fast_scale_element(element_of<kType>(block.word, i), multiplier);
    }
  } else {
    scaled[0] = scale_eight<Steps, kType>(block, 0, multiplier);
    scaled[1] = scale_eight<Steps, kType>(block, 1, multiplier);
  }
  if (recipe.stochastic == Stochastic::off) {
    return {{Steps::encode_elements(scaled[0]), Steps::encode_elements(scaled[1])}};
  }
  const Words<16> random = random_words();
  if (recipe.stochastic == Stochastic::te) {
    return {{encode_stochastically<Steps, Stochastic::te>(scaled[0], random.word),
             encode_stochastically<Steps, Stochastic::te>(scaled[1], random.word + 2)}};
  }
  return {{encode_stochastically<Steps, Stochastic::cvt_rs>(scaled[0], random.word),
           encode_stochastically<Steps, Stochastic::cvt_rs>(scaled[1], random.word + 2)}};
}

}  // namespace fp4check::device
