// Packed and mixed arithmetic, and the new minimum and maximum.
#include <cmath>

#include "sample.cuh"

struct Computed {
  float low, high, mixed, of_three, of_warp, with_nan;
};

__host__ __device__ float operand(u32 i) {
  return static_cast<float>(static_cast<int>(scrambled(i))) * 0x1p-20F;
}

__global__ void compute(Computed* all) {
  const u32 i = threadIdx.x;
  Computed& out = all[i];
  asm volatile(
      "{ .reg .b64 a, b; .reg .b16 half;\n"
      "mov.b64 a, {%6, %7}; mov.b64 b, {%7, %8}; fma.rn.f32x2 a, a, b, a; mov.b64 {%0, %1}, a;\n"
      "mov.b16 half, 0x3FC0; fma.rn.f32.bf16 %2, half, half, %6;\n"
      "max.abs.f32 %3, %6, %7, %8;\n"
      "redux.sync.min.f32 %4, %9, 0xFFFFFFFF; redux.sync.max.abs.NaN.f32 %5, %9, 0xFFFFFFFF; }"
      : "=f"(out.low), "=f"(out.high), "=f"(out.mixed), "=f"(out.of_three), "=f"(out.of_warp),
        "=f"(out.with_nan)
      : "f"(operand(i)), "f"(operand(i + 1)), "f"(operand(i + 2)), "f"(i == 5 ? NAN : operand(i)));
}

void right() {
  auto* all = zeros<Computed>(32);
  compute<<<1, 32>>>(all);
  finish_kernels();
  float least = INFINITY;
  for (u32 i = 0; i < 32; ++i) least = i == 5 ? least : std::fmin(least, operand(i));
  for (u32 i = 0; i < 32; ++i) {
    const float a = operand(i);
    const float b = operand(i + 1);
    const float c = operand(i + 2);
    expect(all[i].low == std::fma(a, b, a) && all[i].high == std::fma(b, c, b), "fma.f32x2", i);
    expect(all[i].mixed == 2.25F + a, "fma.f32.bf16", i);
    expect(all[i].of_three == std::fmax(std::fabs(a), std::fmax(std::fabs(b), std::fabs(c))), "max of three",
           i);
    expect(all[i].of_warp == least && std::isnan(all[i].with_nan), "redux", i);
  }
}

int main(int count, char** words) { return run_sample(count, words, {{"right", right}}); }
