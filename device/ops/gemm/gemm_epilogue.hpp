// From FP32 sums to D. Every tactic but cuBLASLt's own epilogue ends here, eight outputs of a row at a time.
#pragma once

#include "device/ops/gemm/gemm_tiling.hpp"

namespace fp4check::device {

inline constexpr int kRunLength = 8;

struct Run {
  float value[kRunLength];
};

struct GlobalScaleSource {
  bool quantized;
  bool shared;
  const float* amax;
  ScaleFormat format;
  bool per_row;

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP GlobalScale of_row(std::int64_t row) const {
    return per_row ? GlobalScale{amax[Steps::row_amax_index(row)], format.full_range} : of<Steps>(0);
  }

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP GlobalScale of(int group) const {
    if (!quantized) return {1, 1};
    return {amax != nullptr ? amax[Steps::amax_index(group, shared)] : Steps::missing_amax(format),
            format.full_range};
  }
};

struct Coefficients {
  float factor;
  float beta;
  int bias_row;
};

struct Epilogue {
  GlobalScaleSource a;
  GlobalScaleSource b;
  const float* alpha;
  const float* beta;
  ConstMatrix c;
  ConstMatrix bias;
  Matrix d;
  bool aligned;  // D's rows, to 16 bytes.

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP Coefficients coefficients(int group) const {
    const float multiple = alpha != nullptr ? alpha[Steps::alpha_index(group)] : 1;
    return {Steps::global_factor(multiple, a.of<Steps>(group), b.of<Steps>(group)),
            beta != nullptr ? *beta : 0, Steps::bias_row(group)};
  }

  template <class Steps>
  FP4CHECK_STEP void finish(const Coefficients& given, std::int64_t row, std::int64_t col,
                            const Run& run) const {
    finish<Steps>(given, row, col, run, [&](int /*i*/) { return given.factor; });
  }

  // factor_of(i) is the factor of the run's element i.
  template <class Steps, class Factor>
  FP4CHECK_STEP void finish(const Coefficients& given, std::int64_t row, std::int64_t col, Run run,
                            const Factor& factor_of) const {
    const int count = Steps::stored_cols(col, d.cols, kRunLength);
    if (beta != nullptr && Steps::reads_c(given.beta)) {
      const Run addend = load_run<Steps>(c, row, col, count);
      FP4CHECK_UNROLL
      for (int i = 0; i < kRunLength; ++i) {
        run.value[i] = Steps::scale_sum_and_add_c(factor_of(i), run.value[i], given.beta, addend.value[i]);
      }
    } else {
      FP4CHECK_UNROLL
      for (int i = 0; i < kRunLength; ++i) run.value[i] = Steps::scale_sum(factor_of(i), run.value[i]);
    }
    if (bias.data != nullptr) {
      const Run addend = load_run<Steps>(bias, given.bias_row, col, count);
      FP4CHECK_UNROLL
      for (int i = 0; i < kRunLength; ++i) {
        run.value[i] = Steps::add_bias(run.value[i], addend.value[i], factor_of(i));
      }
    }
    const std::int64_t offset = Steps::element_offset(row, d.row_stride, col);
    switch (d.type) {
      case FloatType::bf16: return store_run<Steps, FloatType::bf16>(offset, count, run);
      case FloatType::f16: return store_run<Steps, FloatType::f16>(offset, count, run);
      case FloatType::f32: return store_run<Steps, FloatType::f32>(offset, count, run);
    }
  }

  template <class Steps>
  static FP4CHECK_STEP Run load_run(const ConstMatrix& matrix, std::int64_t row, std::int64_t col,
                                    int count) {
    const std::int64_t offset = Steps::element_offset(row, matrix.row_stride, col);
    Run run{};
    if (matrix.type == FloatType::f32) {
      FP4CHECK_UNROLL
      for (int i = 0; i < kRunLength; ++i) {
        if (i < count) run.value[i] = static_cast<const float*>(matrix.data)[offset + i];
      }
      return run;
    }
    FP4CHECK_UNROLL
    for (int i = 0; i < kRunLength; ++i) {
      const std::uint32_t bits = i < count ? static_cast<const std::uint16_t*>(matrix.data)[offset + i] : 0;
      run.value[i] = matrix.type == FloatType::bf16 ? float_of(bits << 16) : widen_f16(bits);
    }
    return run;
  }

 private:
  template <class Steps, FloatType kType>
  FP4CHECK_STEP void store_run(std::int64_t offset, int count, const Run& run) const {
    using Element = std::conditional_t<kType == FloatType::f32, std::uint32_t, std::uint16_t>;
    constexpr int kPerWord = 4 / sizeof(Element);
    Words<kRunLength * sizeof(Element)> words;
    FP4CHECK_UNROLL
    for (std::size_t i = 0; i < kRunLength / kPerWord; ++i) {
      if constexpr (kType == FloatType::f32) {
        words.word[i] = bits_of(with_gpu_nan(run.value[i]));
      } else {
        words.word[i] = Steps::template round_pair<kType>(run.value[2 * i], run.value[2 * i + 1]);
      }
    }
    Element* target = static_cast<Element*>(d.data) + offset;
    if (aligned && count == kRunLength) return store<alignof(decltype(words))>(target, words);
    FP4CHECK_UNROLL
    for (int i = 0; i < kRunLength; ++i) {
      if (i < count) target[i] = static_cast<Element>(words.word[i / kPerWord] >> i % kPerWord * 16);
    }
  }
};

// `d` is the problem's own, or the FP32 matrix that its NVFP4 output is then made from.
inline Epilogue make_epilogue(const GemmProblem& p, const Matrix& d) {
  const bool shared = p.groups.shared_amax;
  const auto source = [&](const auto& matrix, bool is_shared) {
    return GlobalScaleSource{!p.unscaled, is_shared, matrix.amax,
                             format_of(matrix.scale_type, matrix.scale_max), matrix.amax_per_row};
  };
  const GlobalScaleSource a =
      p.quantized_a() != nullptr ? source(*p.quantized_a(), shared) : GlobalScaleSource{};
  const GlobalScaleSource b =
      std::visit([&](const auto& held) { return source(held, shared && p.axis == GroupAxis::k); }, p.b);
  return {a, b, p.alpha, p.beta, p.c, p.bias, d, has_aligned_rows(d)};
}

// Sums that wait in the workspace for their epilogue, as [split][row][pitch].
struct SplitSums {
  float* data;
  int splits;
  std::int64_t rows;
  std::int64_t pitch;

  [[nodiscard]] FP4CHECK_STEP float* at(int split, std::int64_t row, std::int64_t col) const {
    return data + (split * rows + row) * pitch + col;
  }
};

inline SplitSums take_split_sums(WorkspaceParts& parts, int splits, std::int64_t m, std::int64_t n) {
  const std::int64_t pitch = round_up(n, kRunLength);
  return {parts.take<float>(splits * m * pitch), splits, m, pitch};
}

// A thread adds one run's splits in order of K, and finishes it.
template <class Steps, int kInFlight>
struct FinishSumsTile {
  static constexpr bool kWaitsLate = true;

  SplitSums sums;
  Epilogue epilogue;

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const std::int64_t first = (std::int64_t{tile} * kTileThreads + thread) * kRunLength;
    const std::int64_t row = first / sums.pitch;
    const std::int64_t col = first - row * sums.pitch;
    if (row >= sums.rows) return;
    const float* first_split = sums.at(0, row, col);
    Run partials[kInFlight] = {};
    const auto load_from = [&](int split) {
      FP4CHECK_UNROLL
      for (int next = 0; next < kInFlight; ++next) {
        if (split + next < sums.splits)
          partials[next] = load<Run, 16>(first_split + (split + next) * sums.rows * sums.pitch);
      }
    };
    Steps::wait_for_producer();
    load_from(0);
    const Coefficients coefficients = epilogue.coefficients<Steps>(0);
    Run run = partials[0];
    for (int split = 0; split < sums.splits; load_from(split += kInFlight)) {
      FP4CHECK_UNROLL
      for (int next = 0; next < kInFlight; ++next) {
        if (split + next == 0 || split + next >= sums.splits) continue;
        FP4CHECK_UNROLL
        for (int i = 0; i < kRunLength; ++i)
          run.value[i] = Steps::add_split(run.value[i], partials[next].value[i]);
      }
    }
    epilogue.finish<Steps>(coefficients, row, col, run);
  }
};

template <class Steps, class Launcher>
Status finish_sums(const SplitSums& sums, const Epilogue& epilogue, const Launcher& launcher) {
  const std::int64_t tiles = ceil_div(sums.rows * sums.pitch / kRunLength, kTileThreads);
  if constexpr (Steps::kTakesShortcuts) {
    if (sums.splits > 4) return launcher.for_each_thread(tiles, FinishSumsTile<Steps, 8>{sums, epilogue});
  }
  return launcher.for_each_thread(tiles, FinishSumsTile<Steps, 4>{sums, epilogue});
}

// All that a kernel which multiplies packed operands is given.
struct PackedProduct {
  GemmTiling tiling;
  SplitSums split_sums;  // Only if K is split.
  Epilogue epilogue;

  const std::uint8_t* weights = nullptr;
  const std::uint8_t* tokens = nullptr;
  ConstMatrix plain_tokens;  // `hopper` may read these in place of `tokens`.

  [[nodiscard]] FP4CHECK_STEP bool has_plain_tokens() const { return plain_tokens.data != nullptr; }

  template <class Steps>
  [[nodiscard]] FP4CHECK_STEP Coefficients coefficients(const GemmJob& job) const {
    Coefficients result = epilogue.coefficients<Steps>(job.group);
    if (tiling.axis == GroupAxis::k && job.slices == 0)
      result.factor = Steps::empty_group_factor(result.factor);
    return result;
  }

  // Takes a run of sums. `row` and `col` count from the job's first, and may lie outside D.
  template <class Steps>
  FP4CHECK_STEP void deliver(const GemmJob& job, const Coefficients& given, int row, int col,
                             const Run& run) const {
    const std::int64_t first_col = std::int64_t{job.first_col} + col;
    if (!Steps::stores_row(row, job.rows) || first_col >= tiling.n) return;
    if (tiling.leaves_splits())
      return store<16>(split_sums.at(job.split, job.first_row + row, first_col), run);
    epilogue.finish<Steps>(given, job.first_row + row, first_col, run);
  }
};

}  // namespace fp4check::device
