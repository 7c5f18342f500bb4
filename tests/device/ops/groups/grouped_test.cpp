// What the cases cannot say about the grouped kernels, on both backends: kernel against kernel, and a
// scale buffer that is too small for the offsets that turn up.
#include <gmock/gmock.h>

#include "backends/backend.hpp"
#include "device/ops/dequantize/dequantize.hpp"
#include "device/ops/quantize/amax.hpp"
#include "device/ops/quantize/quantize.hpp"
#include "device/plugin/library.hpp"
#include "inputs/values.hpp"
#include "util/errors.hpp"

namespace fp4check::device {
namespace {

constexpr std::int64_t kRows = 301;
constexpr std::int64_t kCols = 80;
constexpr std::int64_t kTileBytes = 1024;  // 128 rows of five blocks, padded to eight.
constexpr std::int64_t kBufferBytes = 4 * kRows * kCols;
const std::vector<std::int32_t> kOffsets{0, 1, 1, 131, 301};

class Grouped : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      backend_ = open_backend(GetParam(), 0).backend;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), ::testing::HasSubstr("found no GPU"));
#ifdef FP4CHECK_REQUIRE_GPU
      FAIL() << error.what();
#else
      GTEST_SKIP() << error.what();
#endif
    }
    library_ = production_library(backend_->kind());
    stream_ = static_cast<Stream>(backend_->stream());
    groups_ = {.count = 4,
               .offsets = buffer(kOffsets.data(), 20),
               .status = reinterpret_cast<std::uint32_t*>(buffer())};
    workspace_ = {buffer(), kBufferBytes};
  }

  // Zero, after what is given.
  std::uint8_t* buffer(const void* content = nullptr, std::int64_t bytes = 0) {
    std::uint8_t* memory = regions_.emplace_back(backend_->allocate(kBufferBytes)).memory.get();
    backend_->fill(std::array{Fill{memory, kBufferBytes, 0}});
    backend_->write(std::array{RowCopy{memory, bytes, content, bytes, bytes, 1}});
    return memory;
  }

  [[nodiscard]] Bytes content(const void* memory, std::int64_t size = kBufferBytes) const {
    Bytes bytes(size);
    backend_->read(std::array{RowCopy{bytes.data(), size, memory, size, size, 1}});
    return bytes;
  }

  ConstMatrix random_x(FloatType type) {
    const DType dtype = std::array{FP4CHECK_BF16, FP4CHECK_F16, FP4CHECK_F32}[static_cast<int>(type)];
    Bytes bytes(kRows * kCols * size_of(type));
    fill_values(bytes, {"wide", dtype, &reference::kNvfp4, true, Random(1)}, {Random(2)});
    return {buffer(bytes.data(), std::ssize(bytes)), type, kRows, kCols, kCols};
  }

  Nvfp4Matrix new_output(ScaleType scale_type, const float* amax) {
    return {buffer(),   kRows, kCols, kCols / 2, {buffer(), ScaleLayout::tiled_128x4, 0, kBufferBytes},
            scale_type, amax};
  }

  static ConstNvfp4Matrix as_input(const Nvfp4Matrix& m) {
    return {m.data,       m.rows, m.cols, m.row_stride, {m.scales.data, m.scales.layout, 0, m.scales.bytes},
            m.scale_type, m.amax};
  }

  void run_each_group_alone(const ConstMatrix& x, Nvfp4Matrix out, float* amax, std::uint8_t* y) const {
    const std::int64_t row_bytes = kCols * (x.type == FloatType::f32 ? 4 : 2);
    for (int g = 0; g < groups_.count; ++g) {
      out.rows = kOffsets[g + 1] - kOffsets[g];
      out.amax = amax + g;
      const ConstMatrix part{static_cast<const char*>(x.data) + kOffsets[g] * row_bytes, x.type, out.rows,
                             kCols, kCols};
      ASSERT_TRUE(library_.function<AmaxOp>()(part, amax + g, stream_).ok());
      ASSERT_TRUE(library_.function<QuantizeOp>()(part, out, stream_).ok());
      ASSERT_TRUE(library_
                      .function<DequantizeOp>()(as_input(out),
                                                {y + kOffsets[g] * row_bytes, x.type, out.rows, kCols, kCols},
                                                stream_)
                      .ok());
      out.data += out.rows * out.row_stride;
      out.scales.data += (out.rows + 127) / 128 * kTileBytes;
    }
  }

  std::unique_ptr<Backend> backend_;
  std::vector<Region> regions_;
  Library library_ = production_library(FP4CHECK_HOST);
  Stream stream_ = nullptr;
  Groups groups_;
  Workspace workspace_;
};

TEST_P(Grouped, IsBitwiseThePerTensorKernelOnEachGroup) {
  for (const FloatType type : {FloatType::bf16, FloatType::f16, FloatType::f32}) {
    for (const ScaleType scale_type : {ScaleType::e4m3, ScaleType::ue5m3}) {
      const ConstMatrix x = random_x(type);
      auto* amax = reinterpret_cast<float*>(buffer());
      const Nvfp4Matrix out = new_output(scale_type, amax);
      std::uint8_t* y = buffer();
      ASSERT_TRUE(library_.function<GroupedAmaxOp>()(x, groups_, amax, workspace_, stream_).ok());
      ASSERT_TRUE(library_.function<GroupedQuantizeOp>()(x, groups_, out, workspace_, stream_).ok());
      ASSERT_TRUE(library_
                      .function<GroupedDequantizeOp>()(as_input(out), groups_, {y, type, kRows, kCols, kCols},
                                                       workspace_, stream_)
                      .ok());

      auto* amax_alone = reinterpret_cast<float*>(buffer());
      const Nvfp4Matrix alone = new_output(scale_type, nullptr);
      std::uint8_t* y_alone = buffer();
      run_each_group_alone(x, alone, amax_alone, y_alone);
      EXPECT_NE(content(y), Bytes(kBufferBytes));
      EXPECT_EQ(content(amax), content(amax_alone));
      EXPECT_EQ(content(out.data), content(alone.data));
      EXPECT_EQ(content(out.scales.data), content(alone.scales.data));
      EXPECT_EQ(content(y), content(y_alone));
    }
  }
}

TEST_P(Grouped, TooFewScaleTilesAreReportedAndNothingIsWritten) {
  Nvfp4Matrix out = new_output(ScaleType::e4m3, nullptr);
  out.scales.bytes = 5 * kTileBytes - 1;
  ASSERT_TRUE(
      library_.function<GroupedQuantizeOp>()(random_x(FloatType::bf16), groups_, out, workspace_, stream_)
          .ok());
  EXPECT_EQ(content(groups_.status, 4), (Bytes{kStatusScalesTooSmall + kStatusBadGroup, 0, 0, 0}));
  EXPECT_EQ(content(out.data), Bytes(kBufferBytes));
  EXPECT_EQ(content(out.scales.data), Bytes(kBufferBytes));
}

TEST_P(Grouped, ABadGroupCountsOnceThoughSeveralTilesPlan) {
  const std::int32_t offsets[] = {0, 7, 5, 131, 301};
  groups_.offsets = buffer(offsets, sizeof offsets);
  ConstMatrix x = random_x(FloatType::bf16);
  x.rows = 1 << 17;  // With bad offsets, none is read.
  auto* amax = reinterpret_cast<float*>(buffer());
  ASSERT_TRUE(library_.function<GroupedAmaxOp>()(x, groups_, amax, workspace_, stream_).ok());
  EXPECT_EQ(content(groups_.status, 4), (Bytes{kStatusDecreasing + kStatusBadGroup, 0, 0, 0}));
}

INSTANTIATE_TEST_SUITE_P(On, Grouped, ::testing::Values("host", "cuda"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace fp4check::device
