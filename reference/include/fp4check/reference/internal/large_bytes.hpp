// Large buffers, whose small pages would take as long to supply as the models take to fill them.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace fp4check::reference {

// `bytes`, cut or filled up with zeros.
inline std::vector<std::uint8_t> resized(std::vector<std::uint8_t> bytes, std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
  constexpr std::size_t kMostThatMallocReuses = 32 << 20;
  bytes.reserve(size);
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(bytes.data()) % kHugePage;
  if (size > kMostThatMallocReuses) madvise(bytes.data() + skipped, size - skipped, MADV_HUGEPAGE);
  bytes.resize(size);
  return bytes;
}

inline std::vector<std::uint8_t> zero_bytes(std::size_t size) { return resized({}, size); }

}  // namespace fp4check::reference
