// Random operands for one step of a tensor core. Recorded results depend on every draw that is made here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "emulator/fp4check_nvcc/runtime/tensor_core_sums.hpp"

namespace fp4check::emulator::testing {

struct StepForm {
  Type a;
  Type b;
  int length;
  int scale_count;  // 0 for an MMA without scales.
  Type scale_type = Type::ue8m0;
};

struct StepOperands {
  std::vector<u32> a;
  std::vector<u32> b;
  u32 a_scales = kUnitScale;
  u32 b_scales = kUnitScale;
  u32 c = 0;
};

inline Strip packed_strip(const std::vector<u32>& codes, int stride, int first_bit = 0) {
  Strip strip{};
  const int in_half = static_cast<int>(codes.size()) / 2;
  for (int k = 0; k < 2 * in_half; ++k) {
    const int start = (k < in_half ? k * stride : 128 + (k - in_half) * stride) + first_bit;
    for (int bit = 0; codes[k] >> bit != 0; ++bit)
      strip.words[(start + bit) / 32] |= (codes[k] >> bit & 1) << (start + bit) % 32;
  }
  return strip;
}

// Uniform data would hide the alignment, which shows where large terms cancel beside small ones.
class RandomSteps {
 public:
  explicit RandomSteps(const StepForm& form) : form_(form) {}

  StepOperands next() {
    StepOperands step;
    step.a = elements(form_.a);
    step.b = elements(form_.b);
    const bool cancels = below(2) == 0;
    if (cancels) cancel(step);
    const int exponent = form_.scale_count == 0 ? 0 : draw_scales(step, cancels);
    step.c = accumulator(exponent + largest_exponent(step));
    return step;
  }

 private:
  u32 below(u32 limit) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<u32>(state_ >> 32) % limit;
  }

  // Strips differ in their largest code, which is often subnormal, and in their share of zeros.
  std::vector<u32> elements(Type type) {
    const Layout layout = layout_of(type);
    const u32 limits[] = {1U << layout.fraction_bits, 1 + below(layout.largest), layout.largest + 1};
    const u32 limit = limits[below(3)];
    const u32 sparseness = below(2) == 0 ? 1 : 2 + below(5);
    std::vector<u32> codes(form_.length);
    for (u32& code : codes) {
      code = below(2) * layout.sign();
      if (below(sparseness) == 0) code |= below(limit);
    }
    // Infinity or NaN, in a type that has them.
    for (u32 count = below(16) == 0 ? 2 : 0; count > 0; --count) {
      const u32 code = std::min(layout.largest + (below(4) == 0 ? 2 : 1), layout.sign() - 1);
      u32& place = codes[below(form_.length)];
      place = (place & layout.sign()) | code;
    }
    return codes;
  }

  // Neighbours cancel, or else runs of 16 do. Half of the time, one product is left as it was.
  void cancel(StepOperands& step) {
    const u32 distance = form_.length == 64 && below(2) == 0 ? 16 : 1;
    const u32 spared = below(2 * form_.length);
    for (u32 k = 0; k < step.a.size(); ++k) {
      if ((k & distance) == 0 || k == spared) continue;
      step.a[k] = step.a[k - distance] ^ layout_of(form_.a).sign();
      step.b[k] = step.b[k - distance];
    }
  }

  u32 scale(u32 centre) {
    if (form_.scale_type == Type::ue4m3) {
      // Nothing is cut unless the largest scales meet the smallest.
      const u32 choices[] = {below(256), below(8), 0x78 + below(7)};
      return choices[below(3)];
    }
    return below(128) == 0 ? 0xFF : std::min(std::max(centre + below(24), 12U) - 12, 0xFEU);
  }

  // Gives the largest exponent of a product of two scales.
  int draw_scales(StepOperands& step, bool in_pairs) {
    // A third lie where the sums underflow.
    const u32 a_centre = below(256);
    const u32 b_centre = below(3) == 0 ? 120 - std::min(a_centre, 120U) : below(256);
    step.a_scales = step.b_scales = 0;
    int largest = -254;
    u32 left = 0;
    u32 right = 0;
    for (int byte = 0; byte < form_.scale_count; ++byte) {
      if (!in_pairs || byte != 1 || form_.scale_count == 2) {
        left = scale(a_centre);
        right = scale(b_centre);
      }
      step.a_scales |= left << 8 * byte;
      step.b_scales |= right << 8 * byte;
      largest = std::max(
          largest, number_of(form_.scale_type, left).exponent + number_of(form_.scale_type, right).exponent);
    }
    return largest;
  }

  [[nodiscard]] int largest_exponent(const StepOperands& step) const {
    int largest = -254;
    for (std::size_t k = 0; k < step.a.size(); ++k)
      largest =
          std::max(largest, number_of(form_.a, step.a[k]).exponent + number_of(form_.b, step.b[k]).exponent);
    return largest;
  }

  u32 accumulator(int exponent_of_terms) {
    const u32 sign = below(2) << 31;
    if (below(6) == 0) return sign;
    if (below(32) == 0) return sign | 0x7F800000 | below(2);
    const int field = std::clamp(exponent_of_terms + 127 + 8 - static_cast<int>(below(40)), 0, 254);
    return sign | static_cast<u32>(field) << 23 | below(1U << 23);
  }

  StepForm form_;
  u64 state_ = 1;
};

}  // namespace fp4check::emulator::testing
