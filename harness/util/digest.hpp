// Tells whether data has changed, the same way on every machine. It is no defence against a forger.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "util/errors.hpp"
#include "util/random.hpp"

namespace fp4check {

class Digest {
 public:
  void add(std::span<const std::byte> bytes) {
    std::uint64_t sum = bytes.size();
    for (std::size_t at = 0; at < bytes.size(); at += sizeof sum) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      sum += Random(word).at(at);
    }
    state_ = state_.fork(sum);
  }
  void add(std::string_view text) { add(std::as_bytes(std::span(text))); }

  [[nodiscard]] std::string text() const { return fmt::format("{:08x}", state_.at(0) >> 32); }

 private:
  Random state_{0};
};

}  // namespace fp4check
