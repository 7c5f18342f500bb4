// A matrix in shared memory, as a tcgen05 descriptor lays it out.
#pragma once

#include "cta_state.cuh"
#include "tensor_core_sums.hpp"

namespace fp4check::emulator {

class SharedMatrix {
 public:
  __device__ explicit SharedMatrix(u64 descriptor) : descriptor_(descriptor) {}

  __device__ void check(const Site* site) const {
    require(field(46, 3) == 1, site, FP4CHECK_UNDEFINED("bits 46 to 48 of a matrix descriptor are not 1"));
    require(field(14, 2) == 0 && field(30, 2) == 0 && field(53, 8) == 0, site,
            FP4CHECK_UNDEFINED("a reserved bit of a matrix descriptor is set (14, 15, 30, 31, or 53 to 60)"));
    require(field(49, 3) == 0, site,
            FP4CHECK_NOT_MODELLED("a matrix descriptor's base offset (bits 49 to 51)"));
    require(field(52, 1) == 0, site,
            FP4CHECK_NOT_MODELLED("a matrix descriptor's absolute leading address (bit 52)"));
    require(field(61, 3) != 1, site,
            FP4CHECK_NOT_MODELLED("the 128-byte swizzle of 32-byte atoms (bits 61 to 63)"));
    require(field(61, 1) == 0, site, FP4CHECK_UNDEFINED("a matrix descriptor's swizzle mode is 3, 5 or 7"));
  }

  // 16 bytes of a row whose K is contiguous, in the CTA of this rank.
  [[nodiscard]] __device__ uint4 chunk(u32 rank, u32 row, u32 index) const {
    const u32 along_k = index * (width() == 16 ? leading() : 16);
    return *shared_at<uint4>(swizzled(row / 8 * stride() + row % 8 * width() + along_k), rank);
  }

  [[nodiscard]] __device__ Strip strip(u32 rank, u32 row) const {
    const uint4 low = chunk(rank, row, 0);
    const uint4 high = chunk(rank, row, 1);
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  }

  // Where the rows, not K, are contiguous. An element has `size` bytes.
  [[nodiscard]] __device__ Strip transposed_strip(u32 rank, u32 row, u32 size) const {
    const u32 next_rows = width() == 16 ? stride() : leading();
    const u32 next_eight = width() == 16 ? leading() : stride();
    const u32 first = row * size / width() * next_rows + row * size % width();
    Strip strip{};
#pragma unroll 1
    for (u32 byte = 0; byte < 32; ++byte) {
      const u32 k = byte / size;
      const u32 value = *shared_at<unsigned char>(
          swizzled(first + k % 8 * width() + k / 8 * next_eight + byte % size), rank);
      strip.words[byte / 4] |= value << byte % 4 * 8;
    }
    return strip;
  }

 private:
  [[nodiscard]] __device__ u32 field(int first, int bits) const {
    return static_cast<u32>(descriptor_ >> first) & ((1U << bits) - 1);
  }
  [[nodiscard]] __device__ u32 leading() const { return field(16, 14) * 16; }
  [[nodiscard]] __device__ u32 stride() const { return field(32, 14) * 16; }
  // The bytes in a row of the swizzle's pattern.
  [[nodiscard]] __device__ u32 width() const { return field(62, 2) == 0 ? 16 : 256U >> field(62, 2); }
  [[nodiscard]] __device__ u32 swizzled(u32 offset) const {
    const u32 address = field(0, 14) * 16 + offset;
    return address ^ (address >> 3 & (width() - 16));
  }

  u64 descriptor_;
};

}  // namespace fp4check::emulator
