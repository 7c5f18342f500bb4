#include "inputs/codes.hpp"

#include "inputs/values.hpp"

namespace fp4check {

const Strings& code_patterns() {
  static const Strings names{"random_codes", "every_code", "special_scales"};
  return names;
}

reference::Quantized make_codes(const std::string& pattern, const reference::BlockFormat& format,
                                std::int64_t blocks, const Random& random) {
  const std::uint64_t finite_codes = format.scale.largest_code + 1;
  const bool in_order = pattern != "random_codes";
  // Special scales are NaN, and E4M3 with its top bit set.
  const std::uint64_t codes = pattern == "special_scales" ? 256 : finite_codes;
  const std::uint64_t first_code = random.at(~0ULL) % codes;
  const std::int64_t words = format.data_bytes(format.block_length) / 8;
  reference::Quantized result{Bytes(blocks * words * 8), Bytes(blocks)};
#pragma omp parallel for if (blocks > 65536)
  for (std::int64_t block = 0; block < blocks; ++block) {
    for (std::int64_t word = block * words; word < (block + 1) * words; ++word) {
      // XOR with one nibble shuffles the sixteen codes.
      const std::uint64_t data =
          in_order ? 0xFEDCBA9876543210 ^ (random.at(2 * word + 1) & 0xF) * 0x1111111111111111
                   : random.at(2 * word);
      std::memcpy(&result.data[8 * word], &data, sizeof data);
    }
    const std::uint64_t draw = random.at(2 * block + 1);
    result.scales[block] = static_cast<std::uint8_t>((in_order ? first_code + block : draw) % codes);
  }
  return result;
}

float arbitrary_amax(Random random) {
  const double significand = 1.01 + 0.98 * random.fraction();
  const std::int64_t distance = random.between(2, 14);
  return static_cast<float>(significand * power_of_two(random.one_in(2) ? distance : -distance));
}

}  // namespace fp4check
