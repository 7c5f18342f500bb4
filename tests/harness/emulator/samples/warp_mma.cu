// Block-scaled mma.sync, with NVFP4's scales and with MX's, on values whose sums are exact.
#include "sample.cuh"

// Word `word` of row `row`. A has the rows 0 to 15, and B's columns follow. Word 8 holds the scales: 1, 2, 4
// or 8.
__host__ __device__ u32 word_of(u32 row, u32 word, bool is_mx = false) {
  const u32 bits = scrambled(row * 9 + word);
  return word < 8 ? bits : is_mx ? 0x7F7F7F7F + (bits & 0x03030303) : 0x38383838 + (bits & 0x18181818);
}

__global__ void multiply(float* d) {
  const u32 g = threadIdx.x / 4;
  const u32 t = threadIdx.x % 4;
  for (const bool is_mx : {false, true}) {
    float sums[4] = {1, 1, 1, 1};
    // The quad's upper pair gives A's scales, and its last thread B's.
    const u32 a_scales = t >= 2 ? word_of(g + t % 2 * 8, 8, is_mx) : 0;
    const u32 b_scales = t == 3 ? word_of(16 + g, 8, is_mx) : 0;
#define MMA(form, type, byte)                                                                             \
  asm volatile(                                                                                           \
      "mma.sync.aligned.kind::mxf4nvf4.block_scale." form ".m16n8k64.row.col.f32.e2m1.e2m1.f32." type     \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, %10, {" byte ", 1}, %11, {0, 3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                        \
      : "r"(word_of(g, t)), "r"(word_of(g + 8, t)), "r"(word_of(g, t + 4)), "r"(word_of(g + 8, t + 4)),   \
        "r"(word_of(16 + g, t)), "r"(word_of(16 + g, t + 4)), "r"(a_scales), "r"(b_scales))
    // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
    if (is_mx) {
      MMA("scale_vec::2X", "ue8m0", "2");
    } else {
      MMA("scale_vec::4X", "ue4m3", "0");
    }
    for (u32 i = 0; i < 4; ++i) d[(is_mx ? 128 : 0) + (g + i / 2 * 8) * 8 + 2 * t + i % 2] = sums[i];
  }
}

void right() {
  auto* d = zeros<float>(256);
  multiply<<<1, 32>>>(d);
  finish_kernels();
  for (u32 i = 0; i < 256; ++i) {
    const bool is_mx = i >= 128;
    const auto value = [&](u32 row, u32 k, u32 first_byte) {
      const u32 scales = word_of(row, 8, is_mx);
      const u32 power = is_mx ? (scales >> (first_byte + k / 32) * 8 & 0xFF) - 0x7F
                              : (scales >> (k / 16 * 8 + 3) & 0xF) - 7;
      return element(word_of(row, k / 8) >> k % 8 * 4) * static_cast<float>(1 << power);
    };
    float sum = 1;
    for (u32 k = 0; k < 64; ++k) sum += value(i / 8 % 16, k, 2) * value(16 + i % 8, k, 0);
    expect(d[i] == sum, "a sum", i);
  }
}

// E4M3 times E2M1, which takes bits 2 to 5 of its byte.
__global__ void multiply_bytes(float* d) {
  const u32 g = threadIdx.x / 4;
  const u32 t = threadIdx.x % 4;
  float* out = d + std::size_t{g} * 8 + std::size_t{t} * 2;
  asm volatile(
      "mma.sync.aligned.kind::mxf8f6f4.block_scale.scale_vec::1X.m16n8k32.row.col.f32.e4m3.e2m1.f32.ue8m0"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%12, %12, %12, %12}, %10, {3, 0}, %11, {1, 0};"
      : "=f"(out[0]), "=f"(out[1]), "=f"(out[64]), "=f"(out[65])
      : "r"(small_e4m3(word_of(g, t))), "r"(small_e4m3(word_of(g + 8, t))),
        "r"(small_e4m3(word_of(g, t + 4))), "r"(small_e4m3(word_of(g + 8, t + 4))),
        "r"(word_of(16 + g, t) & 0x3C3C3C3C), "r"(word_of(16 + g, t + 4) & 0x3C3C3C3C), "r"(0x80000000),
        "r"(0x8100), "f"(0.0F));
}

void bytes() {
  auto* d = zeros<float>(128);
  multiply_bytes<<<1, 32>>>(d);
  finish_kernels();
  for (u32 i = 0; i < 128; ++i) {
    float sum = 0;
    for (u32 k = 0; k < 32; ++k)
      sum += 8 * small_element(word_of(i / 8, k / 4) >> k % 4 * 8) *
             element(word_of(16 + i % 8, k / 4) >> (k % 4 * 8 + 2));
    expect(d[i] == sum, "a sum", i);
  }
}

int main(int count, char** words) { return run_sample(count, words, {{"right", right}, {"bytes", bytes}}); }
