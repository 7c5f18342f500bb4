// What a broken kernel can do besides its job, on either backend.
#pragma once

#include <cstdint>

namespace fp4check::test {

struct Mischief {
  void (*write)(void* stream, void* address, std::uint8_t value);
  void (*read)(void* stream, const void* address);
  // ORs one byte into another.
  void (*merge)(void* stream, void* to, const void* from);
  void (*copy)(void* stream, void* to, const void* from, std::int64_t bytes);
  // Ends by itself after kStallSeconds, since GPUs are shared.
  void (*stall)(void* stream);
  void (*wait)(void* stream);
};

inline constexpr int kStallSeconds = 3;

const Mischief& gpu_mischief();

}  // namespace fp4check::test
