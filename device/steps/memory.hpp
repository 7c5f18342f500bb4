// Loads and stores of a few bytes, as one instruction where the address allows it.
#pragma once

#include <type_traits>

#include "device/steps/primitives.hpp"

namespace fp4check::device {

template <int kBytes>
struct alignas(kBytes < 16 ? kBytes : 16) Words {
  std::uint32_t word[kBytes / 4];
};

template <int kAlignment>
using AccessOf = std::conditional_t < kAlignment == 1,
      std::uint8_t, std::conditional_t<kAlignment == 2, std::uint16_t, Words<kAlignment<4 ? 4 : kAlignment>>>;

// `address` is a multiple of kAlignment.
template <class Value, int kAlignment = alignof(Value)>
FP4CHECK_STEP Value load(const void* address) {
  Value value;
#ifdef __CUDA_ARCH__
  AccessOf<kAlignment> parts[sizeof(Value) / kAlignment];
  FP4CHECK_UNROLL
  for (unsigned i = 0; i < sizeof(Value) / kAlignment; ++i) {
    parts[i] = static_cast<const AccessOf<kAlignment>*>(address)[i];
  }
  address = parts;
#endif
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <int kAlignment, class Value>
FP4CHECK_STEP void store(void* address, const Value& value) {
#ifdef __CUDA_ARCH__
  AccessOf<kAlignment> parts[sizeof(Value) / kAlignment];
  std::memcpy(parts, &value, sizeof value);
  FP4CHECK_UNROLL
  for (unsigned i = 0; i < sizeof(Value) / kAlignment; ++i) {
    static_cast<AccessOf<kAlignment>*>(address)[i] = parts[i];
  }
#else
  std::memcpy(address, &value, sizeof value);
#endif
}

// 16 aligned bytes. They have arrived once the thread has called Steps::await_stage().
FP4CHECK_STEP void start_copy_to_shared(void* shared, const void* global) {
#ifdef __CUDA_ARCH__
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(shared))),
               "l"(global)
               : "memory");
#else
  std::memcpy(shared, global, 16);
#endif
}

}  // namespace fp4check::device
