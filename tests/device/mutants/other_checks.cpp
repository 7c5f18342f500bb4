#include "device/mutants/other_checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fp4check::test {
namespace {

using Values = std::vector<double>;

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

bool is_aligned_with(const Values& got, const Values& wanted) {
  return dot(got, wanted) > 0.97 * std::sqrt(dot(got, got) * dot(wanted, wanted));
}

bool has_16_decibels(const Values& got, const Values& wanted) {
  Values noise(got.size());
  std::ranges::transform(got, wanted, noise.begin(), std::minus());
  return dot(wanted, wanted) >= std::pow(10, 1.6) * dot(noise, noise);
}

bool is_all_close(const Values& got, const Values& wanted) {
  return std::ranges::equal(got, wanted,
                            [](double a, double b) { return std::abs(a - b) <= 8e-3 * (1 + std::abs(b)); });
}

bool is_relatively_equal(const Values& got, const Values& wanted) {
  return std::ranges::equal(
      got, wanted, [](double a, double b) { return std::abs(a - b) <= 0.05 * (std::abs(a) + std::abs(b)); });
}

bool is_equal(const Values& got, const Values& wanted) { return got == wanted; }

// Elements are -2 to 2, and scales 1 or 2.
void make_small_integers(Tensors& inputs) {
  for (auto& [name, tensor] : inputs) {
    if (name != "a" && !name.ends_with("_data") && !name.ends_with("_scales")) continue;
    Random random = Random(1).fork(name);
    const auto element = [&] { return static_cast<float>(random.between(-2, 2)); };
    const auto code = [&] { return static_cast<std::uint64_t>(reference::encode_e2m1(element())); };
    tensor = tensor.clone();
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (name == "a") {
        tensor.set_bits(i, reference::encode_float(reference::FloatType::bf16, element()));
      } else if (name.ends_with("_data")) {
        const std::uint64_t low = code();
        tensor.set_bits(i, low | code() << 4);
      } else {
        const auto& format = tensor.dtype() == FP4CHECK_UE5M3 ? reference::kUe5m3 : reference::kE4m3;
        tensor.set_bits(i, encode(format, random.one_in(2) ? 1 : 2));
      }
    }
  }
}

// 6 times the largest scale of either type is 1.3125 times a power of two.
void make_global_scales_powers_of_two(Tensors& inputs) {
  for (auto& [name, tensor] : inputs) {
    if (!name.starts_with("global_in")) continue;
    std::vector<float> amax = tensor.floats();
    for (float& value : amax) value = 1.3125F * std::exp2(std::ceil(std::log2(value / 1.3125F)));
    tensor = Tensor::of_floats(amax);
  }
}

}  // namespace

const std::vector<OtherCheck>& other_checks() {
  const Strings gemms{"gemm", "grouped_gemm"};
  static const std::vector<OtherCheck> checks{
      {"FlashInfer GEMM: cosine > 0.97", gemms, is_aligned_with},
      {"FlashInfer graph: one replay, the same input", gemms, is_aligned_with, nullptr, true},
      {"torchao GEMM: SQNR >= 16 dB", gemms, has_16_decibels},
      {"TransformerEngine GEMM: atol = rtol = 8e-3", gemms, is_all_close},
      {"CUTLASS profiler: epsilon 0.05, integers", gemms, is_relatively_equal, make_small_integers},
      {"TransformerEngine quantize: equal as doubles",
       {"quantize", "grouped_quantize"},
       is_equal,
       make_global_scales_powers_of_two}};
  return checks;
}

}  // namespace fp4check::test
