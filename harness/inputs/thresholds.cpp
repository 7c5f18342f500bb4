#include "inputs/thresholds.hpp"

#include <algorithm>

namespace fp4check {

// One bisection, on the bits of all the elements at once.
Tensor on_thresholds(const Tensor& x, const reference::BlockFormat& format,
                     const std::function<Tensor(const Tensor&)>& quantize, const Random& random) {
  const std::int64_t magnitude_bits = 8 * size_of(x.dtype()) - 1;
  const std::uint64_t sign = std::uint64_t{1} << magnitude_bits;
  const Tensor codes = quantize(x);
  std::vector<std::uint64_t> with_code(x.size());
  for (std::int64_t i = 0; i < x.size(); ++i) with_code[i] = x.bits(i) & ~sign;
  std::vector<std::uint64_t> below = with_code;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const auto block = std::span(with_code).subspan(i - i % format.block_length, format.block_length);
    if (element_bits(codes, i) % format.element.sign_bit != 0 && with_code[i] < std::ranges::max(block))
      below[i] = 0;
  }
  const auto with_magnitudes = [&](const auto& magnitude_of) {
    Tensor changed = x.clone();
    for (std::int64_t i = 0; i < x.size(); ++i) changed.set_bits(i, (x.bits(i) & sign) | magnitude_of(i));
    return changed;
  };
  const auto middle = [&](std::int64_t i) { return (below[i] + with_code[i]) / 2; };
  for (std::int64_t step = 0; step < magnitude_bits; ++step) {
    const Tensor found = quantize(with_magnitudes(middle));
    for (std::int64_t i = 0; i < x.size(); ++i)
      (element_bits(found, i) == element_bits(codes, i) ? with_code : below)[i] = middle(i);
  }
  return with_magnitudes([&](std::int64_t i) { return random.at(i) % 2 == 0 ? below[i] : with_code[i]; });
}

}  // namespace fp4check
