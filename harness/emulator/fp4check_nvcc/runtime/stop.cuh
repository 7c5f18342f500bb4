// How an emulated instruction ends a kernel: as a failed assertion that names the instruction and its source
// line.
#pragma once

#include <cassert>

#include "portable.hpp"

// What the rewritten PTX calls.
#define FP4CHECK_EMULATED extern "C" __device__ __noinline__

#define FP4CHECK_UNDEFINED(text) "undefined on Blackwell: " text
#define FP4CHECK_NOT_MODELLED(text) "not modelled by fp4check-nvcc: " text

namespace fp4check::emulator {

constexpr u32 kWarp = 0xFFFFFFFF;

// Laid out by Needs.site() in replacement.py.
struct Site {
  const char* file;
  const char* instruction;
  u64 line;
};

__device__ __forceinline__ u64 nanoseconds() {
  u64 now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

static __device__ u32 has_stopped;

static __device__ __noinline__ void stop(const Site* site, const char* why) {
  // One thread speaks for all. Its assertion ends the others.
  if (atomicExch(&has_stopped, 1) == 0) __assert_fail(why, site->file, site->line, site->instruction);
  for (const u64 start = nanoseconds(); nanoseconds() - start < 1'000'000'000;) __nanosleep(1000);
  __trap();
}

__device__ __forceinline__ void require(bool holds, const Site* site, const char* why) {
  if (!holds) stop(site, why);
}

// For an instruction that is `.aligned`. Threads that come from different ones would meet in its emulation.
__device__ __forceinline__ void require_one_instruction(const Site* site) {
  require(__ballot_sync(kWarp, 1) == kWarp, site, FP4CHECK_UNDEFINED("a thread of the warp has exited"));
  const auto own = static_cast<u32>(reinterpret_cast<u64>(site));
  require(__shfl_sync(kWarp, own, 0) == own, site,
          FP4CHECK_UNDEFINED("the warp's threads execute different instructions"));
}

// Where Blackwell would wait for ever, the emulation gives up after this many nanoseconds.
constexpr u64 kPatience = 10'000'000'000;

template <class Condition>
__device__ void await(const Condition& is_ready, const Site* site, const char* why) {
  for (const u64 start = nanoseconds(); !is_ready(); __nanosleep(100))
    require(nanoseconds() - start < kPatience, site, why);
}

template <class T>
__device__ __forceinline__ T fresh(const T& value) {
  return *static_cast<const volatile T*>(&value);
}

}  // namespace fp4check::emulator
