#include "emulator/fp4check_nvcc/runtime/tensor_core_sums.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "fp4check/reference/gemm.hpp"
#include "random_steps.hpp"

namespace fp4check::emulator::testing {
namespace {

// One row of an NVFP4 matrix.
struct RowOfSteps {
  void append(const Strip& strip, u32 four_scales) {
    for (int byte = 0; byte < 32; ++byte)
      data.push_back(static_cast<std::uint8_t>(strip.words[byte / 4] >> byte % 4 * 8));
    for (int byte = 0; byte < 4; ++byte) scales.push_back(static_cast<std::uint8_t>(four_scales >> byte * 8));
  }
  [[nodiscard]] reference::Nvfp4Matrix view() const {
    return {.rows = 1, .cols = 2 * std::ssize(data), .data = data, .scales = scales};
  }

  std::vector<std::uint8_t> data;
  std::vector<std::uint8_t> scales;
};

TEST(EmulatedSums, Nvfp4EqualsTheGoldenGemm) {
  RandomSteps random({Type::e2m1, Type::e2m1, 64, 4, Type::ue4m3});
  for (int trial = 0; trial < 10000; ++trial) {
    RowOfSteps a;
    RowOfSteps b;
    u32 sum = 0;
    for (int count = 0; count <= trial % 6; ++count) {
      const StepOperands step = random.next();
      const Strip left = packed_strip(step.a, 4);
      const Strip right = packed_strip(step.b, 4);
      a.append(left, step.a_scales);
      b.append(right, step.b_scales);
      sum = add_fp4_blocks(left, right, Type::ue4m3, 4, step.a_scales, step.b_scales, sum);
    }
    const std::vector<float> golden =
        reference::gemm_sums(a.view(), b.view(), {reference::Accumulation::blackwell_fp4});
    ASSERT_EQ(sum, std::bit_cast<u32>(golden[0])) << "trial " << trial;
  }
}

// As mma.sync takes elements from registers, or as tcgen05.mma takes them from shared memory.
Packing packing_of_step(Type type, bool in_registers) {
  const int bits = layout_of(type).bits();
  if (!in_registers || bits >= 8) return {type, bits};
  return {type, 8, type == Type::e2m1 ? 2 : 0};
}

u32 sum_of_step(const StepForm& form, const StepOperands& step, bool in_registers) {
  if (form.length == 64) {
    return add_fp4_blocks(packed_strip(step.a, 4), packed_strip(step.b, 4), form.scale_type, form.scale_count,
                          step.a_scales, step.b_scales, step.c);
  }
  const Packing a = packing_of_step(form.a, in_registers);
  const Packing b = packing_of_step(form.b, in_registers);
  return add_products(packed_strip(step.a, a.stride, a.first_bit), a,
                      packed_strip(step.b, b.stride, b.first_bit), b, step.a_scales, step.b_scales, step.c);
}

// The expected values come from MMA-Sim (`mmasim` 2.1.1), which is a published model, not silicon. They are a
// digest of its sums for the first 2048 steps of RandomSteps, and the first few of those sums.
void expect_mma_sim(const StepForm& form, u64 expected_digest, const std::array<u32, 6>& first_sums) {
  SCOPED_TRACE(::testing::Message() << "types " << static_cast<int>(form.a) << " and "
                                    << static_cast<int>(form.b) << ", scales " << form.scale_count);
  constexpr u64 kPrime = (u64{1} << 40) - 87;
  RandomSteps random(form);
  u64 digest = 0;
  for (std::size_t i = 0; i < 2048; ++i) {
    const u32 sum = sum_of_step(form, random.next(), i % 2 == 0);
    if (i < first_sums.size()) {
      EXPECT_EQ(sum, first_sums[i]) << "step " << i;
    }
    digest = (digest * 1000003 + sum) % kPrime;
  }
  EXPECT_EQ(digest, expected_digest);
}

// 2^-140 less 2^-depth loses its last bit only if that product is kept. MMA-Sim gives the same.
TEST(EmulatedSums, TheAlignmentHasALeastExponent) {
  // The second group of each strip holds -1 times 1.
  const auto fp4 = [](u32 depth) {
    return add_fp4_blocks({{0x2, 0, 0xA}}, {{0x2, 0, 0x2}}, Type::ue8m0, 4, 0, 114 | (254 - depth) << 8, 0);
  };
  EXPECT_EQ(fp4(174), 0x1FFU);
  EXPECT_EQ(fp4(175), 0x200U);
  // 2^-70 times 2^-70, and -2^-70 times a smaller power of two.
  const auto bf16 = [](u32 depth) {
    constexpr Packing kBf16{Type::bf16, 16};
    return add_products({{0x9C801C80}}, kBf16, {{0x1C80 | (197 - depth) << 23}}, kBf16, kUnitScale,
                        kUnitScale, 0);
  };
  EXPECT_EQ(bf16(158), 0x1FFU);
  EXPECT_EQ(bf16(159), 0x200U);
}

TEST(EmulatedSums, Mxf4EqualsMmaSim) {
  expect_mma_sim({Type::e2m1, Type::e2m1, 64, 2}, 0x74F2B18672,
                 {0xCC2BD6D6, 0x803830BC, 0x7F800000, 0x46EE038B, 0x01C8F873, 0xB017B652});
}

TEST(EmulatedSums, Mxf4nvf4EqualsMmaSim) {
  expect_mma_sim({Type::e2m1, Type::e2m1, 64, 4}, 0x1A7F697310,
                 {0x4B700000, 0xDCC13462, 0x27E244F7, 0x57578000, 0xB9360000, 0x800E1931});
  expect_mma_sim({Type::e2m1, Type::e2m1, 64, 4, Type::ue4m3}, 0xA23E7F09F2,
                 {0xC0C3AA61, 0xC684E70E, 0xC1EF1E43, 0xC7A68000, 0xBFEFF5D5, 0xCAD4EDFC});
}

// An FP4 or FP6 element has the exponent of its own type, not the one that it would have in an 8-bit type.
TEST(EmulatedSums, Mxf8f6f4EqualsMmaSim) {
  expect_mma_sim({Type::e2m1, Type::e2m1, 32, 1}, 0xC752A47F64,
                 {0x005D38C0, 0x13330000, 0x2F27FFF8, 0x00000000, 0x5D800000, 0x00000000});
  expect_mma_sim({Type::e2m3, Type::e2m3, 32, 1}, 0xEFF332A0EC,
                 {0x005DB5C0, 0x92EC8000, 0x3083D7FF, 0x00000000, 0x5DC40000, 0x82380000});
  expect_mma_sim({Type::e3m2, Type::e3m2, 32, 1}, 0x8FF918AA7C,
                 {0x005DE940, 0x949C4A00, 0x32067BBF, 0x00000000, 0x5D100000, 0x80900000});
  expect_mma_sim({Type::e4m3, Type::e4m3, 32, 1}, 0xFCFD96019B,
                 {0x00E2E4F6, 0x183CE383, 0xB30AFA3C, 0x00000000, 0x5C1A0000, 0x8000C800});
  expect_mma_sim({Type::e5m2, Type::e5m2, 32, 1}, 0x74E3FFD057,
                 {0x005E38C0, 0x1B69A481, 0x3B36EADA, 0x00000000, 0x56100000, 0x800008FE});
  expect_mma_sim({Type::e4m3, Type::e2m1, 32, 1}, 0x90040E5548,
                 {0x005C6C70, 0x162BA030, 0x317C07F8, 0x00000000, 0x5EB00000, 0x80700000});
  expect_mma_sim({Type::e3m2, Type::e5m2, 32, 1}, 0x4B16AB7F16,
                 {0x005E3895, 0x9894B9F3, 0x3528A721, 0x00000000, 0x57100000, 0x80000900});
}

TEST(EmulatedSums, F8f6f4EqualsMmaSim) {
  expect_mma_sim({Type::e4m3, Type::e5m2, 32, 0}, 0x00218D2516,
                 {0xBC027D40, 0xB2000000, 0xC70B4357, 0xBD3739D6, 0xC1A3EF9E, 0xFF800000});
  expect_mma_sim({Type::e2m1, Type::e2m3, 32, 0}, 0xB6D8F5F20A,
                 {0xBFA00000, 0xB7003E5C, 0xC40B9327, 0xC1B98003, 0xC09C0000, 0xFF800000});
}

TEST(EmulatedSums, F16EqualsMmaSim) {
  expect_mma_sim({Type::f16, Type::f16, 16, 0}, 0xBF19819764,
                 {0x334F5AC4, 0xC2F80825, 0xC248FA47, 0x4B2721F1, 0x7F800000, 0xB1A03BF7});
  expect_mma_sim({Type::bf16, Type::bf16, 16, 0}, 0xDD00AE272B,
                 {0x00662630, 0x8FF80825, 0xAF9A8190, 0x5550B1AE, 0x7F800000, 0x000F435E});
}

}  // namespace
}  // namespace fp4check::emulator::testing
