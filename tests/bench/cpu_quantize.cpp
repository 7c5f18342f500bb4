// The golden quantizer, amax included, against torchao's on the same input and cores.
// The python3 on the PATH must have torch and torchao.
#include <omp.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>

#include "bench/outcome.hpp"
#include "fp4check/reference/quantize.hpp"
#include "reference/slow/quantize.hpp"
#include "speed/gaussian.hpp"
#include "util/files.hpp"
#include "util/machine.hpp"
#include "util/text.hpp"

namespace fp4check::bench {
namespace {

constexpr std::int64_t kSide = 4096;

// 0 if it could not run.
double torchao_seconds(std::span<const std::uint8_t> x) {
  const auto file = std::filesystem::temp_directory_path() / ("fp4check-bench-" + std::to_string(getpid()));
  write_file(file, {{reinterpret_cast<const char*>(x.data()), x.size()}});
  const std::string command = join({"python3", shell_word(FP4CHECK_TORCHAO_SCRIPT), shell_word(file.string()),
                                    std::to_string(kSide), std::to_string(omp_get_max_threads())},
                                   " ");
  std::string printed(64, 0);
  if (FILE* output = popen(command.c_str(), "r")) {  // NOLINT(bugprone-command-processor): our own script.
    printed.resize(std::fread(printed.data(), 1, printed.size(), output));
    pclose(output);
  }
  std::filesystem::remove(file);
  return std::strtod(printed.c_str(), nullptr);
}

bool agrees_with_slow_model(const reference::FloatMatrix& x, const reference::Quantized& result) {
  std::vector<float> values(kSide * kSide);
  for (std::int64_t i = 0; i < kSide * kSide; ++i) values[i] = x.at(i / kSide, i % kSide);
  const reference::Quantized expected = slow::quantize(values, kSide, {.amax = slow::amax(values)});
  return result.data == expected.data && result.scales == expected.scales;
}

void quantize(benchmark::State& state) {
  static const std::vector<std::uint8_t> bytes = speed::gaussian_bf16(kSide * kSide, 1);
  static const double baseline = torchao_seconds(bytes);
  if (baseline == 0) return fail(state, "torchao did not run; install torch and torchao for python3");
  reuse_freed_memory();  // As the worker of a run does.
  const reference::FloatMatrix x{reference::FloatType::bf16, kSide, kSide, bytes};
  reference::Quantized result;
  double best = INFINITY;
  while (state.KeepRunning()) {
    const auto start = std::chrono::steady_clock::now();
    result = reference::quantize(x, {.amax = reference::amax(x)});
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  state.counters["baseline_ms"] = 1e3 * baseline;
  state.counters["ratio"] = baseline / best;
  static const bool is_right = agrees_with_slow_model(x, result);
  if (!is_right) fail(state, "the golden model differs from the slow model");
}

BENCHMARK(quantize)->Name("cpu/quantize")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fp4check::bench
