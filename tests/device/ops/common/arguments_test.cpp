// Bad arguments are refused with their cause, before anything is written. The checks are the GPU's too.
#include <gmock/gmock.h>

#include <array>

#include "device/ops/quantize/quantize.hpp"
#include "device/plugin/library.hpp"

namespace fp4check::device {
namespace {

using ::testing::HasSubstr;

class Arguments : public ::testing::Test {
 protected:
  struct Call {
    ConstMatrix x;
    Nvfp4Matrix out;
    Groups groups;
    Workspace workspace;
  };

  Call good_call() {
    return {{x_.data(), FloatType::f32, 2, 32, 32},
            {written_.data(), 2, 32, 16, {written_.data() + 32, ScaleLayout::linear, 2, 512}},
            {.count = 2, .offsets = offsets_.data(), .status = &status_},
            {workspace_.data(), workspace_.size()}};
  }

  static Status run(const Call& call) {
    return production_library(FP4CHECK_HOST)
        .function<GroupedQuantizeOp>()(call.x, call.groups, call.out, call.workspace, nullptr);
  }

  void expect_refused(void (*spoil)(Call&), const char* words) {
    Call call = good_call();
    spoil(call);
    const Status status = run(call);
    EXPECT_EQ(status.code, Status::invalid_argument) << words;
    EXPECT_THAT(status.message, HasSubstr(words));
    EXPECT_THAT(written_, ::testing::Each(0));
  }

  std::vector<float> x_ = std::vector<float>(64, 1);
  std::array<std::uint8_t, 2048> written_{};
  std::array<std::int32_t, 3> offsets_{0, 1, 2};
  std::uint32_t status_ = 0;
  alignas(256) std::array<std::uint8_t, 1024> workspace_{};
};

TEST_F(Arguments, GoodOnesAreTaken) {
  EXPECT_TRUE(run(good_call()).ok());
  EXPECT_EQ(written_[0], 0x77);
  EXPECT_LE(grouped_workspace_bytes(2, 2, 32), workspace_.size());
  EXPECT_EQ(scale_bytes(ScaleLayout::tiled_128x4, 129, 5), 2048);
}

TEST_F(Arguments, BadMatricesAreRefused) {
  expect_refused([](Call& c) { c.x.cols = c.out.cols = 24; }, "multiple of 16");
  expect_refused([](Call& c) { c.x.rows = c.out.rows = -1; }, "negative");
  expect_refused([](Call& c) { c.x.rows = c.out.rows = INT64_MAX; }, "2^40");
  expect_refused([](Call& c) { c.out.rows = 1; }, "differ in shape");
  expect_refused([](Call& c) { c.x.data = nullptr; }, "null");
  expect_refused([](Call& c) { c.x.data = static_cast<const char*>(c.x.data) + 2; }, "not aligned");
  expect_refused([](Call& c) { c.x.row_stride = 16; }, "row stride");
  expect_refused([](Call& c) { c.out.row_stride = 8; }, "row stride");
  expect_refused([](Call& c) { c.out.scales.row_stride = 1; }, "row stride");
}

TEST_F(Arguments, BadGroupsAreRefused) {
  static constexpr std::array<std::int64_t, 2> kLastDims{32, 16};
  expect_refused([](Call& c) { c.groups.last_dims = kLastDims.data(); }, "different last dimensions");
  expect_refused([](Call& c) { c.groups.count = 0; }, "between 1 and 1024");
  expect_refused([](Call& c) { c.groups.count = 1025; }, "between 1 and 1024");
  expect_refused([](Call& c) { c.groups.status = nullptr; }, "status word");
  expect_refused([](Call& c) { c.groups = {.count = 3}; }, "multiple of the groups");
  expect_refused([](Call& c) { c.groups.scale_offsets = ScaleOffsetRule::flashinfer; }, "128x4");
  expect_refused([](Call& c) { c.groups = {.count = 2}, c.out.scales.layout = ScaleLayout::tiled_128x4; },
                 "too small");
  expect_refused([](Call& c) { c.workspace.bytes = 8; }, "workspace");
}

TEST_F(Arguments, TiledScalesNeedRoomForTheirPadding) {
  Call call = good_call();
  call.out.scales = {written_.data(), ScaleLayout::tiled_128x4, 0, 511};
  EXPECT_THAT(production_library(FP4CHECK_HOST).function<QuantizeOp>()(call.x, call.out, nullptr).message,
              HasSubstr("too small"));
}

}  // namespace
}  // namespace fp4check::device
