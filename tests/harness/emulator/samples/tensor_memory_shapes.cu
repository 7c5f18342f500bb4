// Every cell of tensor memory holds its own place, and each shape of tcgen05.ld reads the cells that the PTX
// ISA draws.
#include "sample.cuh"

constexpr u32 kShapes = 4;

__global__ void read_shapes(u32* all) {
  __shared__ u32 base;
  asm volatile(
      "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(shared_address(&base))
      : "memory");
  for (u32 column = 0; column < 32; ++column)
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(base + column),
                 "r"(threadIdx.x << 8 | column)
                 : "memory");
  u32* out = all + std::size_t{threadIdx.x} * 2 * kShapes;
  asm volatile(
      "tcgen05.wait::st.sync.aligned;\n"
      "tcgen05.ld.sync.aligned.16x64b.x2.b32 {%0, %1}, [%8];\n"
      "tcgen05.ld.sync.aligned.16x128b.x1.b32 {%2, %3}, [%8];\n"
      "tcgen05.ld.sync.aligned.16x32bx2.x2.b32 {%4, %5}, [%8], 10;\n"
      "tcgen05.ld.sync.aligned.32x32b.x2.pack::16b.b32 {%6, %7}, [%8];\n"
      "tcgen05.wait::ld.sync.aligned;\n"
      "tcgen05.dealloc.cta_group::1.sync.aligned.b32 %8, 32;"
      : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3]), "=r"(out[4]), "=r"(out[5]), "=r"(out[6]),
        "=r"(out[7])
      : "r"(base)
      : "memory");
}

void right() {
  u32* all = zeros<u32>(std::size_t{32} * 2 * kShapes);
  read_shapes<<<1, 32>>>(all);
  finish_kernels();
  const auto cell = [](u32 lane, u32 column) { return lane << 8 | column; };
  for (u32 t = 0; t < 32; ++t) {
    for (u32 i = 0; i < 2; ++i) {
      const u32 want[kShapes] = {cell(t / 4 + t % 2 * 8, t / 2 % 2 + 2 * i), cell(t / 4 + 8 * i, t % 4),
                                 cell(t % 16, t / 16 * 10 + i), cell(t, 2 * i + 1) << 16 | cell(t, 2 * i)};
      for (u32 shape = 0; shape < kShapes; ++shape)
        expect(all[(t * kShapes + shape) * 2 + i] == want[shape], "a shape", shape);
    }
  }
}

int main(int count, char** words) { return run_sample(count, words, {{"right", right}}); }
