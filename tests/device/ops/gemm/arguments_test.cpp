// The GEMMs' argument checks are the same on every backend, so the host's stand for all.
#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "device/ops/gemm/gemm.hpp"
#include "device/plugin/library.hpp"

namespace fp4check::device {
namespace {

MATCHER_P2(has_status, code, text, "") {
  *result_listener << "code " << arg.code << ", \"" << arg.message << '"';
  return arg.code == code && std::string_view(arg.message).find(text) != std::string_view::npos;
}

auto succeeds() { return has_status(Status::success, ""); }
auto refused(const char* text) { return has_status(Status::invalid_argument, text); }
auto unsupported(const char* text) { return has_status(Status::unsupported, text); }

// A valid product of ones, which each test then spoils.
class GemmArguments : public testing::Test {
 protected:
  static constexpr std::int64_t kM = 4;
  static constexpr std::int64_t kN = 16;
  static constexpr std::int64_t kK = 64;

  [[nodiscard]] ConstNvfp4Matrix ones(std::int64_t rows) const {
    return {data.data(), rows, kK, kK / 2, {scales.data(), ScaleLayout::linear, kK / 16, std::ssize(scales)}};
  }

  ConstNvfp4Matrix& a() { return std::get<ConstNvfp4Matrix>(problem.a); }
  ConstNvfp4Matrix& b() { return std::get<ConstNvfp4Matrix>(problem.b); }
  Matrix& d() { return std::get<Matrix>(problem.d); }

  Status run() { return library.function<GemmOp>()(problem, workspace, nullptr); }

  Status run_grouped(GroupedAlong along) {
    return library.function<GroupedGemmOp>()(problem, groups, along, workspace, nullptr);
  }

  void use_offsets(const std::array<std::int32_t, 3>& values) {
    offsets = values;
    groups = {.count = 2, .offsets = offsets.data(), .status = &status_word};
  }

  const Library& library = production_library(FP4CHECK_HOST);
  std::vector<std::uint8_t> data = std::vector<std::uint8_t>(kN * kK, 0x22);
  std::vector<std::uint8_t> scales = std::vector<std::uint8_t>(512, 0x38);
  std::vector<float> output = std::vector<float>(2 * kM * kN, -1);
  alignas(256) std::array<std::uint8_t, 1 << 16> scratch{};
  Workspace workspace{scratch.data(), scratch.size()};
  Gemm problem{ones(kM), ones(kN), Matrix{output.data(), FloatType::f32, kM, kN, kN}};
  std::array<std::int32_t, 3> offsets{};
  std::uint32_t status_word = 0;
  Groups groups{.count = 2};
};

TEST_F(GemmArguments, TheUnspoiledProblemRuns) {
  ASSERT_THAT(run(), succeeds());
  EXPECT_EQ(output[kM * kN - 1], kK);
}

TEST_F(GemmArguments, ShapesMustAgree) {
  b().cols = 32;
  EXPECT_THAT(run(), refused("differ in K"));
  b() = ones(kN - 1);
  EXPECT_THAT(run(), refused("B's rows"));
  b() = ones(kN);
  a() = ones(kM + 1);
  EXPECT_THAT(run(), refused("A's rows"));
  a() = ones(kM);
  a().cols = b().cols = 24;
  EXPECT_THAT(run(), refused("multiple of 16"));
  a().cols = b().cols = std::int64_t{1} << 31;
  EXPECT_THAT(run(), refused("2^31"));
}

TEST_F(GemmArguments, AFloatAMustBeBf16) {
  problem.a = ConstMatrix{data.data(), FloatType::f16, kM, kK, kK};
  EXPECT_THAT(run(), refused("neither NVFP4 nor BF16"));
}

TEST_F(GemmArguments, AddendsMustFitD) {
  const float beta = 1;
  problem.beta = &beta;
  EXPECT_THAT(run(), refused("C is not [M,N]"));
  problem.beta = nullptr;
  problem.bias = {output.data(), FloatType::f32, 1, kN - 1, kN};
  EXPECT_THAT(run(), refused("bias"));
}

TEST_F(GemmArguments, AnNvfp4OutputNeedsWholeBlocks) {
  b() = ones(8);
  problem.d = Nvfp4Matrix{scratch.data(), kM, 8, 4};
  EXPECT_THAT(run(), refused("N to be a multiple of 16"));
}

TEST_F(GemmArguments, TheWorkspaceMustBeAsPlanned) {
  const std::size_t needed = library.function<PlanGemmOp>()(problem).workspace_bytes;
  workspace.bytes = needed;
  EXPECT_THAT(run(), succeeds());
  workspace.bytes = needed - 1;
  EXPECT_THAT(run(), refused("workspace"));
  workspace = {scratch.data() + 16, needed};
  EXPECT_THAT(run(), refused("workspace"));
}

TEST_F(GemmArguments, ATacticSaysWhyItCannotRun) {
  problem.tactic = GemmTactic::hopper;
  EXPECT_THAT(run(), unsupported("9.0"));
  problem.tactic = GemmTactic::cublaslt_fp4;
  EXPECT_THAT(run(), unsupported("10.0"));
  b().scale_type = ScaleType::ue5m3;
  EXPECT_THAT(run(), unsupported("UE5M3"));
}

TEST_F(GemmArguments, PackedWeightsMustFitTheirBufferAndTheCall) {
  const std::size_t needed = packed_weights_bytes(kN, kK, 1);
  EXPECT_THAT(library.function<PackWeightsOp>()(b(), 1, {scratch.data(), needed - 1}, nullptr),
              refused("too small"));
  EXPECT_THAT(library.function<PackWeightsOp>()(b(), 3, workspace, nullptr),
              refused("multiple of the groups"));
  problem.b = PackedWeights{scratch.data(), kN, kK, 2};
  EXPECT_THAT(run(), refused("another number of groups"));
}

TEST_F(GemmArguments, EachGroupOfWeightsNeedsItsOwnScaleTiles) {
  b() = ones(2 * kN);
  ASSERT_THAT(run_grouped(GroupedAlong::m), succeeds());
  b().scales.layout = ScaleLayout::tiled_128x4;
  EXPECT_THAT(run_grouped(GroupedAlong::m), refused("too small"));
}

TEST_F(GemmArguments, GroupsAlongKMustBeCompactWholeBlocks) {
  d().rows = 2 * kM;
  ASSERT_THAT(run_grouped(GroupedAlong::k), succeeds());
  a().row_stride = kK;
  EXPECT_THAT(run_grouped(GroupedAlong::k), refused("compact"));
  a() = ones(kM);
  use_offsets({0, 24, 64});
  ASSERT_THAT(run_grouped(GroupedAlong::k), succeeds());
  EXPECT_EQ(status_word, kStatusInsideARow + 2 * kStatusBadGroup);
  EXPECT_THAT(output, testing::Each(0));
}

TEST_F(GemmArguments, GroupsAlongKReportScalesThatDoNotFit) {
  d().rows = 2 * kM;
  a().scales.layout = ScaleLayout::tiled_128x4;
  use_offsets({0, 16, 64});
  ASSERT_THAT(run_grouped(GroupedAlong::k), succeeds());
  EXPECT_EQ(status_word, kStatusScalesTooSmall + kStatusBadGroup);
}

}  // namespace
}  // namespace fp4check::device
