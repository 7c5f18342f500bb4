// Generators of floating-point input for quantizers, each aimed at one kind of fault.
#pragma once

#include "fp4check/reference/internal/block_format.hpp"
#include "op/input_source.hpp"
#include "util/text.hpp"

namespace fp4check {

// The first is the default.
const Strings& value_patterns();
inline constexpr const char* kHugeValues = "huge";

struct ValueRequest {
  std::string pattern;
  DType dtype;
  const reference::BlockFormat* format;
  bool has_global_scale;
  // Groups that share an amax must agree on it; otherwise each draws its own.
  Random amax_random;
  std::optional<float> scale_max;
};

// Fills `bytes`, a whole number of blocks. The patterns `literal` and `checkpoint` draw on `source`.
void fill_values(std::span<std::uint8_t> bytes, const ValueRequest& request, const InputSource& source);

// Exact, and the same everywhere, unlike libm's.
double power_of_two(std::int64_t exponent);

}  // namespace fp4check
