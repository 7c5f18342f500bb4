// The golden GEMM models against their baselines, on random codes and scales from the whole E4M3 range.
// The models start from packed operands; the baselines get theirs already decoded.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "bench/outcome.hpp"
#include "cpu_gemm_eigen.hpp"
#include "fp4check/reference/gemm.hpp"

namespace fp4check::bench {
namespace {

using namespace reference;

class RandomSquare {
 public:
  RandomSquare(std::int64_t size, unsigned seed)
      : size_(size), data_(size * size / 2), scales_(size * size / kBlockSize) {
    std::mt19937 random(seed);
    for (auto& pair : data_) pair = static_cast<std::uint8_t>(random());
    for (auto& scale : scales_) scale = static_cast<std::uint8_t>(random() % 0x7F);
  }

  [[nodiscard]] Nvfp4Matrix view() const { return {size_, size_, data_, scales_}; }

  [[nodiscard]] std::vector<double> decoded() const {
    const Nvfp4Matrix matrix = view();
    std::vector<double> values(size_ * size_);
    for (std::int64_t i = 0; i < size_ * size_; ++i) {
      values[i] = decode_e2m1(matrix.code(i / size_, i % size_)) *
                  decode_scale(ScaleType::e4m3, ScaleCode{scales_[i / kBlockSize]});
    }
    return values;
  }

 private:
  std::int64_t size_;
  std::vector<std::uint8_t> data_;
  std::vector<std::uint8_t> scales_;
};

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

constexpr int kTurns = 10;

// The two take turns, and the ratio is of their best times, since other programs can only slow them.
template <class Model, class Baseline>
void race(benchmark::State& state, const Model& model, const Baseline& baseline) {
  double best_model = INFINITY;
  double best_baseline = INFINITY;
  int turns = 0;
  while (state.KeepRunning()) {
    // A fast model is run many times, and the baseline need not be.
    if (++turns > kTurns) {
      model();
      continue;
    }
    state.PauseTiming();
    best_baseline = std::min(best_baseline, seconds_for(baseline));
    state.ResumeTiming();
    best_model = std::min(best_model, seconds_for(model));
  }
  state.counters["baseline_ms"] = 1e3 * best_baseline;
  state.counters["ratio"] = best_baseline / best_model;
}

EigenGemm* eigen_for_this_cpu() {
#if defined(FP4CHECK_X86_LEVELS) && !defined(__clang__)
  if (__builtin_cpu_supports("avx512vl")) return avx512::eigen_gemm;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2::eigen_gemm;
#endif
  return portable::eigen_gemm;
}

// E4M3 values are multiples of 2^-10 below 2^12, so 2048 products fit in 64 bits.
float integer_dot(const double* a, const double* b, std::int64_t length) {
  std::int64_t units = 0;
  for (std::int64_t k = 0; k < length; ++k) units += static_cast<std::int64_t>(a[k] * b[k] * 0x1p20);
  return static_cast<float>(units) * 0x1p-20F;
}

void gemm_exact(benchmark::State& state) {
  constexpr std::int64_t kSize = 2048;
  const RandomSquare a(kSize, 1);
  const RandomSquare b(kSize, 2);
  const std::vector<double> left = a.decoded();
  const std::vector<double> right = b.decoded();
  std::vector<double> in_f64(kSize * kSize);
  std::vector<float> sums;
  race(
      state, [&] { sums = gemm_sums(a.view(), b.view(), {.model = Accumulation::exact}); },
      [&] { eigen_for_this_cpu()(kSize, left.data(), right.data(), in_f64.data()); });
  // FP64 is nearly always exact on these inputs; integers settle any difference.
  std::int64_t differences = 0;
  for (std::int64_t i = 0; i < kSize * kSize; ++i) {
    if (sums[i] == static_cast<float>(in_f64[i])) continue;
    const float truth = integer_dot(&left[i / kSize * kSize], &right[i % kSize * kSize], kSize);
    if (sums[i] != truth) return fail(state, "the exact model is wrong");
    if (++differences > kSize) return fail(state, "the baseline is wrong");
  }
}

int exponent_field(double value) {
  return static_cast<int>((std::bit_cast<std::uint64_t>(value) >> 52) & 0x7FF) - 1023;
}

double two_to_the(std::int64_t exponent) { return std::bit_cast<double>((exponent + 1023) << 52); }

// Zero's exponent field is so low that it never sets E. Nothing here is subnormal, infinite or NaN.
float scalar_hopper_dot(const double* a, const double* b, std::int64_t length) {
  double sum = 0;
  for (std::int64_t first = 0; first < length; first += 16) {
    int largest = std::max(exponent_field(sum), -133);
    for (std::int64_t k = first; k < first + 16; ++k) {
      largest = std::max(largest, exponent_field(a[k]) + exponent_field(b[k]));
    }
    const double to_units = two_to_the(25 - largest);
    auto units = static_cast<std::int64_t>(sum * to_units);
    for (std::int64_t k = first; k < first + 16; ++k)
      units += static_cast<std::int64_t>(a[k] * b[k] * to_units);
    const double uncut = static_cast<double>(units) * two_to_the(largest - 25);
    sum = std::bit_cast<double>(std::bit_cast<std::uint64_t>(uncut) >> 29 << 29);
  }
  return static_cast<float>(sum);
}

void gemm_hopper(benchmark::State& state) {
  constexpr std::int64_t kSize = 512;
  const RandomSquare a(kSize, 3);
  const RandomSquare b(kSize, 4);
  const std::vector<double> left = a.decoded();
  const std::vector<double> right = b.decoded();
  std::vector<float> expected(kSize * kSize);
  std::vector<float> sums;
  const auto scalar_loop_on_all_cores = [&] {
#pragma omp parallel for
    for (std::int64_t i = 0; i < kSize * kSize; ++i) {
      expected[i] = scalar_hopper_dot(&left[i / kSize * kSize], &right[i % kSize * kSize], kSize);
    }
  };
  race(
      state, [&] { sums = gemm_sums(a.view(), b.view(), {.model = Accumulation::hopper}); },
      scalar_loop_on_all_cores);
  if (std::memcmp(sums.data(), expected.data(), sums.size() * sizeof(float)) != 0) {
    fail(state, "the hopper model differs from the scalar loop");
  }
}

BENCHMARK(gemm_exact)->Name("cpu/gemm_exact")->Unit(benchmark::kMillisecond);
BENCHMARK(gemm_hopper)->Name("cpu/gemm_hopper")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fp4check::bench
