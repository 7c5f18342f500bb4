#include <gtest/gtest.h>

#include <set>

#include "device/ops/gemm/gemm_tiling.hpp"
#include "device/steps/production.hpp"

namespace fp4check::device {
namespace {

GemmTiling tiling_for(std::int64_t m, std::int64_t n, std::int64_t k) {
  GemmProblem problem{};
  problem.a = ConstMatrix{nullptr, FloatType::bf16, m, k, k};
  problem.d = Matrix{nullptr, FloatType::bf16, m, n, n};
  return make_tiling<ProductionSteps>(problem);
}

TEST(GemmTiles, EachIsChosenForSomeShapeAndSplitsCoverK) {
  std::set<std::pair<int, int>> chosen;
  for (std::int64_t m = 1; m <= 8192; m *= 2) {
    for (const std::int64_t n : {1024, 4096, 8192, 28672}) {
      for (const std::int64_t k : {16, 2880, 4096, 14336}) {
        const GemmTiling tiling = tiling_for(m, n, k);
        chosen.emplace(tiling.height, tiling.panels);
        EXPECT_GE(tiling.splits * tiling.split_slices, tiling.slices);
        EXPECT_LT((tiling.splits - 1) * tiling.split_slices, tiling.slices);
        EXPECT_TRUE(tiling.splits == 1 || tiling.split_slices % kSplitSlices == 0);
      }
    }
  }
  EXPECT_EQ(chosen.size(), std::size(kGemmTiles));
}

// Only a GPU reads weights in place, so no case on the host reaches this arithmetic.
TEST(WeightsInPlace, DecodeAsPackedOnesDo) {
  for (const ScaleRecord& type : kScaleTypes) {
    const ScaleFormat format = format_of(type.id);
    const auto packed = [&](std::uint32_t code) {
      return ProductionSteps::pack_scale(operand_scale<ProductionSteps>(code, format));
    };
    for (std::uint32_t code = 0; code < 256; ++code) {
      const std::uint32_t other = (code * 7 + 3) % 256;
      const std::uint32_t scales = widen_plain_scales(code | other << 16, widening_of(format));
      EXPECT_EQ(scales, ProductionSteps::widen_scales(packed(code) | packed(other) << 8))
          << type.name << code;

      const Words<8> blocks[2] = {{{0x76543210U * (code + 1), 0xFEDCBA98}},
                                  {{0x89ABCDEF, 0x9E3779B9 * code}}};
      WeightPiece piece{};
      for (int i = 0; i < 4; ++i)
        piece.words.word[i] = ProductionSteps::pack_elements(blocks[i % 2].word[i / 2]);
      for (int step = 0; step < 4; ++step) {
        EXPECT_TRUE(std::ranges::equal(plain_weight_fragment<ProductionSteps>(blocks, scales, step).word,
                                       weight_fragment<ProductionSteps>(piece, scales, step).word));
      }
    }
  }
}

}  // namespace
}  // namespace fp4check::device
