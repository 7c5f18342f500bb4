// A product of 128 by 32 in tensor memory, with MX scales, and each of the ways to get it wrong.
#include "sample.cuh"

enum class Fault {
  none,
  no_wait,
  no_wait_for_store,
  outside,
  other_lanes,
  never_freed,
  other_commits,
  reserved_bit,
  sparse
};

// A has the rows 0 to 127, and B's columns follow. A row's scales are 1, 2, 4 or 8.
__host__ __device__ u32 word_of(u32 row, u32 word) { return scrambled(row * 9 + word); }
__host__ __device__ u32 scales_of(u32 row) { return 0x7F7F7F7F + (word_of(row, 8) & 0x03030303); }

// Without a swizzle, eight rows of 16 bytes lie together.
__device__ u64 descriptor_of(const void* matrix, u64 next_bytes, u64 next_rows) {
  return shared_address(matrix) % 0x40000 / 16 | next_bytes / 16 << 16 | next_rows / 16 << 32 | u64{1} << 46;
}

__global__ void multiply(float* d, Fault fault, bool has_bytes = false) {
  __shared__ alignas(128) u32 operands[20][2][8][4];
  __shared__ alignas(128) u32 a_scales[32][4];
  __shared__ u64 barrier;
  __shared__ u32 base;
  const u32 thread = threadIdx.x;
  for (u32 i = thread; i < 160 * 8; i += 128)
    operands[i / 64][i % 8 / 4][i / 8 % 8][i % 4] =
        has_bytes ? small_e4m3(word_of(i / 8, i % 8)) : word_of(i / 8, i % 8);
  a_scales[thread % 32][thread / 32] = scales_of(thread);
  if (thread == 0) start_barrier(&barrier);
  if (thread < 32)
    asm volatile(
        "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 64;" ::"r"(shared_address(&base))
        : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();

  const u32 own = base + (thread / 32 * 32 << 16);
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(own + 36),
               "r"(scales_of(128 + thread % 32))
               : "memory");
  if (fault != Fault::no_wait_for_store) asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
  __syncthreads();
  if (thread == 0) {
    const u32 extra = fault == Fault::reserved_bit ? 1 << 25 : fault == Fault::sparse ? 1 << 2 : 0;
    const u32 shape = (has_bytes ? 0 : 1 << 7 | 1 << 10) | 32 / 8 << 17 | 1 << 23 | 1 << 27 | 2 << 29 | extra;
    asm volatile(
        "{ .reg .pred adds, bytes; setp.ne.u32 adds, 0, 0; setp.ne.u32 bytes, %5, 0;\n"
        "tcgen05.fence::after_thread_sync;\n"
        "tcgen05.cp.cta_group::1.32x128b.warpx4 [%0+32], %1;\n"
        "@!bytes tcgen05.mma.cta_group::1.kind::mxf4.block_scale [%0], %2, %3, %4, [%0+32], [%0+36], adds;\n"
        "@bytes tcgen05.cp.cta_group::1.128x256b [%0+40], %2;\n"
        "@bytes tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale [%0], [%0+40], %3, %4, [%0+32], [%0+36], "
        "adds; }" ::"r"(base),
        "l"(descriptor_of(a_scales, 0, 128)), "l"(descriptor_of(operands, 128, 256)),
        "l"(descriptor_of(operands[16], 128, 256)), "r"(shape), "r"(has_bytes ? 1 : 0)
        : "memory");
  }
  __syncthreads();
  if (thread == (fault == Fault::other_commits ? 32 : 0))
    asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
                     shared_address(&barrier))
                 : "memory");
  if (fault != Fault::no_wait) wait_on(&barrier, 0);
  __syncthreads();

  const u32 slip = fault == Fault::outside ? 60 : fault == Fault::other_lanes ? 32 << 16 : 0;
  for (u32 part = 0; part < 8; ++part) {
    const u32 row = part / 4 * 16;
    const u32 column = part % 4 * 8;
    float v[4];
    asm volatile(
        "tcgen05.ld.sync.aligned.16x256b.x1.b32 {%0, %1, %2, %3}, [%4]; tcgen05.wait::ld.sync.aligned;"
        : "=f"(v[0]), "=f"(v[1]), "=f"(v[2]), "=f"(v[3])
        : "r"(own + (row << 16) + column + slip)
        : "memory");
    for (u32 i = 0; i < 4; ++i)
      d[blockIdx.x * 4096 + (thread / 32 * 32 + row + thread % 32 / 4 + i / 2 * 8) * 32 + column +
        thread % 4 * 2 + i % 2] = v[i];
  }
  __syncthreads();
  if (thread < 32 && fault != Fault::never_freed)
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 64;" ::"r"(base));
}

void right() {
  constexpr u32 kCtas = 400;  // More than can hold tensor memory at once.
  auto* d = zeros<float>(std::size_t{kCtas} * 4096);
  multiply<<<kCtas, 128>>>(d, Fault::none);
  finish_kernels();
  const auto value = [](u32 row, u32 k, u32 first_byte) {
    return element(word_of(row, k / 8) >> k % 8 * 4) *
           static_cast<float>(1 << ((scales_of(row) >> (first_byte + k / 32) * 8 & 0xFF) - 0x7F));
  };
  for (u32 i = 0; i < 4096; ++i) {
    float sum = 0;
    for (u32 k = 0; k < 64; ++k) sum += value(i / 32, k, 2) * value(128 + i % 32, k, 0);
    for (u32 cta = 0; cta < kCtas; ++cta) expect(d[cta * 4096 + i] == sum, "a sum", cta * 4096 + i);
  }
}

// E4M3, with A in tensor memory.
void bytes() {
  auto* d = zeros<float>(4096);
  multiply<<<1, 128>>>(d, Fault::none, true);
  finish_kernels();
  const auto value = [](u32 row, u32 k, u32 byte) {
    return small_element(word_of(row, k / 4) >> k % 4 * 8) *
           static_cast<float>(1 << ((scales_of(row) >> byte * 8 & 0xFF) - 0x7F));
  };
  for (u32 i = 0; i < 4096; ++i) {
    float sum = 0;
    for (u32 k = 0; k < 32; ++k) sum += value(i / 32, k, 2) * value(128 + i % 32, k, 0);
    expect(d[i] == sum, "a sum", i);
  }
}

template <Fault kFault>
void with() {
  multiply<<<1, 128>>>(zeros<float>(4096), kFault);
}

int main(int count, char** words) {
  return run_sample(count, words,
                    {{"right", right},
                     {"bytes", bytes},
                     {"no_wait", with<Fault::no_wait>},
                     {"no_wait_for_store", with<Fault::no_wait_for_store>},
                     {"outside", with<Fault::outside>},
                     {"other_lanes", with<Fault::other_lanes>},
                     {"never_freed", with<Fault::never_freed>},
                     {"other_commits", with<Fault::other_commits>},
                     {"reserved_bit", with<Fault::reserved_bit>},
                     {"sparse", with<Fault::sparse>}});
}
