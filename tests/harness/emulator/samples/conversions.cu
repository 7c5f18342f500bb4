// Each conversion, as the instruction and as the arithmetic that the host's tests hold to a B200's results.
#include "emulator/fp4check_nvcc/runtime/conversions.hpp"
#include "sample.cuh"

using namespace fp4check::emulator;

struct Converted {
  u32 nearest, relu, widened, upward, from_ue8m0, e2m1x4, e4m3x4, bf16x2;
};

__host__ __device__ u32 operand(u32 i) { return (scrambled(i) & 0x81FFFFFF) + 0x3F000000; }

__global__ void convert(Converted* all) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  Converted& out = all[i];
  asm("{ .reg .b8 pair; .reg .b16 half;\n"
      "cvt.rn.satfinite.e2m1x2.f32 pair, %8, %9; cvt.u32.u8 %0, pair; cvt.rn.f16x2.e2m1x2 %2, pair;\n"
      "cvt.rn.satfinite.relu.e2m1x2.f32 pair, %8, %9; cvt.u32.u8 %1, pair;\n"
      "cvt.rp.satfinite.ue8m0x2.f32 half, %8, %9; cvt.u32.u16 %3, half; cvt.rn.bf16x2.ue8m0x2 %4, half;\n"
      "cvt.rs.satfinite.e2m1x4.f32 half, {%8, %9, %10, %11}, %12; cvt.u32.u16 %5, half;\n"
      "cvt.rs.satfinite.e4m3x4.f32 %6, {%8, %9, %10, %11}, %12;\n"
      "cvt.rs.bf16x2.f32 %7, %8, %9, %12; }"
      : "=r"(out.nearest), "=r"(out.relu), "=r"(out.widened), "=r"(out.upward), "=r"(out.from_ue8m0),
        "=r"(out.e2m1x4), "=r"(out.e4m3x4), "=r"(out.bf16x2)
      : "r"(operand(i)), "r"(operand(i + 1)), "r"(operand(i + 2)), "r"(operand(i + 3)), "r"(scrambled(~i)));
}

void right() {
  auto* all = zeros<Converted>(4096);
  convert<<<4, 1024>>>(all);
  finish_kernels();
  for (u32 i = 0; i < 4096; ++i) {
    Converted want{};
    for (int place = 0; place < 4; ++place) {
      const u32 x = operand(i + place);
      want.e2m1x4 = want.e2m1x4 << 4 | narrow_stochastically(Type::e2m1, x, scrambled(~i), place, {});
      want.e4m3x4 = want.e4m3x4 << 8 | narrow_stochastically(Type::e4m3, x, scrambled(~i), place, {});
      if (place >= 2) continue;
      want.nearest = want.nearest << 4 | narrow_to_nearest(Type::e2m1, x, {});
      want.relu = want.relu << 4 | narrow_to_nearest(Type::e2m1, x, {true, true});
      want.widened = want.widened << 16 | widen(Type::e2m1, want.nearest & 0xF, Type::f16, false);
      want.upward = want.upward << 8 | narrow_to_ue8m0(x, true, true);
      want.from_ue8m0 = want.from_ue8m0 << 16 | (want.upward & 0xFF) << 7;
      want.bf16x2 =
          want.bf16x2 << 16 | narrow_stochastically(Type::bf16, x, scrambled(~i), place, {false, false});
    }
    expect(memcmp(&want, &all[i], sizeof want) == 0, "a conversion", i);
  }
}

int main(int count, char** words) { return run_sample(count, words, {{"right", right}}); }
