// 256-bit loads and stores.
#include "sample.cuh"

__global__ void reverse_pairs(const u32* from, u32* to) {
  asm volatile(
      "{ .reg .b32 w<8>; .reg .b64 d<4>;\n"
      "ld.global.nc.L2::evict_first.v8.b32 {w0, w1, w2, w3, w4, w5, w6, w7}, [%0+32];\n"
      "mov.b64 d3, {w0, w1}; mov.b64 d2, {w2, w3}; mov.b64 d1, {w4, w5}; mov.b64 d0, {w6, w7};\n"
      "st.global.v4.b64 [%1], {d0, d1, d2, d3}; }" ::"l"(from),
      "l"(to)
      : "memory");
}

void right() {
  u32* words = zeros<u32>(16);
  for (u32 i = 0; i < 8; ++i) words[8 + i] = 100 + i;
  reverse_pairs<<<1, 1>>>(words, words);
  finish_kernels();
  for (u32 i = 0; i < 8; ++i) expect(words[i] == 100 + (i ^ 6), "a word", i);
}

void misaligned() {
  u32* words = zeros<u32>(32);
  reverse_pairs<<<1, 1>>>(words + 4, words);
}

int main(int count, char** words) {
  return run_sample(count, words, {{"right", right}, {"misaligned", misaligned}});
}
