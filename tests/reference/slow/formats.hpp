// The slow model's number formats: each is a list of its values, and rounding is a search of that list.
// The slow model takes only plain types from the library, never a function.
#pragma once

#include <cstdint>
#include <vector>

#include "fp4check/reference/formats.hpp"

namespace fp4check::slow {

class Format {
 public:
  struct Definition {
    int fraction_bits = 0;
    int bias = 0;
    std::uint32_t largest_finite_code = 0;
    std::uint32_t sign_bit = 0;  // 0 for an unsigned format.
    std::uint32_t code_for_nan = 0;
    bool has_infinity = false;  // A format without one saturates.
  };

  explicit Format(const Definition& definition);

  [[nodiscard]] std::uint32_t encode(float value) const;
  [[nodiscard]] float decode(std::uint32_t code) const;
  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] float largest() const { return decode(definition_.largest_finite_code); }
  // The ties: each point halfway between two neighbouring magnitudes, and the one where overflow begins.
  [[nodiscard]] std::vector<float> midpoints() const;

 private:
  [[nodiscard]] std::uint32_t nearest_code(double magnitude) const;

  Definition definition_;
  // By code. The last is the value that would follow the largest, were the exponent unbounded.
  std::vector<double> magnitudes_;
};

const Format& e2m1();
const Format& e4m3();
const Format& ue5m3();
const Format& bf16();
const Format& f16();

const Format& scale_format(reference::ScaleType type);

// Matrices are held as plain values, and become little-endian bytes only to meet the library.
// Every NaN becomes the positive one with all bits set, so that no byte depends on the CPU.
std::vector<std::uint8_t> to_bytes(reference::FloatType type, const std::vector<float>& values);
std::vector<float> from_bytes(reference::FloatType type, const std::vector<std::uint8_t>& bytes);

}  // namespace fp4check::slow
