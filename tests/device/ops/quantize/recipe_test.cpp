// What the cases cannot say about the recipe's kernels: their refusals, one call after another, and the
// exact thresholds of rounding, which random inputs almost never meet.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "backends/backend.hpp"
#include "device/ops/quantize/recipe_quantize.hpp"
#include "device/plugin/library.hpp"
#include "device/steps/ordinary_blocks.hpp"
#include "device/steps/production.hpp"
#include "fp4check/reference/stochastic.hpp"
#include "util/errors.hpp"

namespace fp4check::device {
namespace {

using ::testing::HasSubstr;

constexpr std::int64_t kSide = 32;

struct Memory {
  std::array<std::uint64_t, 2> random_state{1, 0};
  std::array<std::uint8_t, 4096> written{};
  std::array<float, kSide * kSide> x{};

  // 2.5 lies midway between two codes under a scale of 1.
  Memory() {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % 16 == 0 ? 6 : 2.5;
  }
};

struct Call {
  ConstMatrix x;
  Recipe recipe;
  Nvfp4Matrix rowwise;
  Nvfp4Matrix columnwise;
  Groups groups{.count = 2};
  bool grouped = false;

  explicit Call(Memory* memory)
      : x{memory->x.data(), FloatType::f32, kSide, kSide, kSide},
        recipe{.stochastic = Stochastic::te, .random_state = memory->random_state.data()},
        rowwise(output_at(memory->written.data())),
        columnwise(output_at(memory->written.data() + 2048)) {}

  static Nvfp4Matrix output_at(std::uint8_t* bytes) {
    return {bytes, kSide, kSide, kSide / 2, {bytes + 512, ScaleLayout::linear, kSide / 16}};
  }

  Status run(const Library& library, Stream stream = nullptr) const {
    return library.function<RecipeQuantizeOp>()(x, grouped ? &groups : nullptr, recipe, {rowwise, columnwise},
                                                {}, stream);
  }
};

void expect_refused(void (*spoil)(Call&), const char* words) {
  Memory memory;
  Call call(&memory);
  spoil(call);
  const Status status = call.run(production_library(FP4CHECK_HOST));
  EXPECT_EQ(status.code, Status::invalid_argument) << words;
  EXPECT_THAT(status.message, HasSubstr(words));
  EXPECT_THAT(memory.written, ::testing::Each(0));
  EXPECT_EQ(memory.random_state[1], 0);
}

TEST(RecipeArguments, SenselessOnesAreRefusedBeforeAnythingIsWritten) {
  expect_refused([](Call& c) { c.recipe.block = BlockShape::square_16x16; }, "two orientations");
  expect_refused([](Call& c) { c.recipe.hadamard = true; }, "takes BF16");
  expect_refused([](Call& c) { c.recipe.four_over_six = FourOverSix::mae; }, "not stochastic");
  expect_refused([](Call& c) { c.recipe = {.four_over_six = FourOverSix::mse, .fast_math = true}; },
                 "no fast-math");
  expect_refused([](Call& c) { c.recipe.random_state = nullptr; }, "needs a random state");
  expect_refused([](Call& c) { c.x.rows = 17; }, "a multiple of 16 rows");
  expect_refused([](Call& c) { c.columnwise.rows = 16; }, "transposed");
  expect_refused([](Call& c) { c.columnwise.scale_type = ScaleType::ue5m3; }, "the two outputs differ");
  expect_refused([](Call& c) { c.rowwise.scale_max = 449; }, "scale_max");
  expect_refused([](Call& c) { c.grouped = true, c.groups.count = 4; },
                 "each group must have a multiple of 16");
  expect_refused([](Call& c) { c.grouped = true, c.columnwise.row_stride = 32; }, "compact");
}

// Counts the wrong codes among the eight values around the one at which element 0 of a word starts to rise.
template <Stochastic kRule>
int wrong_at_thresholds(reference::Stochastic rule) {
  constexpr float kValues[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  int wrong = 0;
  for (std::uint32_t bits = 1; bits < 65536; ++bits) {
    const std::uint32_t word = (bits >> 8) << 16 | (bits & 0xFF);
    const float noise =
        kRule == Stochastic::te ? static_cast<float>(bits & 0xFF) / 256 : static_cast<float>(bits) / 65536;
    for (int gap = 0; gap < 7; ++gap) {
      const float threshold = kValues[gap + 1] - noise * (kValues[gap + 1] - kValues[gap]);
      for (int ulps = -4; ulps < 4; ++ulps) {
        const float value = float_of(bits_of(threshold) + ulps);
        const std::uint32_t words[] = {word, 0};
        const std::uint32_t code = encode_stochastically<ProductionSteps, kRule>({{value}}, words) & 0xF;
        wrong += code != static_cast<std::uint32_t>(reference::encode_e2m1(value, rule, word, 0)) ? 1 : 0;
      }
    }
  }
  return wrong;
}

TEST(StochasticSteps, RiseExactlyWhereTheGoldenModelDoes) {
  EXPECT_EQ(wrong_at_thresholds<Stochastic::te>(reference::Stochastic::te), 0);
  EXPECT_EQ(wrong_at_thresholds<Stochastic::cvt_rs>(reference::Stochastic::cvt_rs), 0);
}

// Counts the blocks of 16 neighbouring bit patterns on which the shortcut and the general steps differ.
template <FloatType kType>
int wrong_by_the_shortcut(float multiplier) {
  int wrong = 0;
  for (std::uint32_t first = 0; first < 65536; first += kBlockSize) {
    Block<kType> block{};
    // The second element of each pair gets the other sign.
    for (std::uint32_t i = 0; i < kBlockSize / 2; ++i) block.word[i] = (first + 2 * i) * 0x10001 + 0x80010000;
    if (!is_ordinary(largest_magnitude<kType, Nan::wins>(block), multiplier)) continue;
    const Words<8> general =
        encode_block<ProductionSteps, kType>(block, multiplier, {}, [] { return Words<16>{}; });
    wrong += std::ranges::equal(encode_ordinary<ProductionSteps, kType>(block, multiplier).word, general.word)
                 ? 0
                 : 1;
  }
  return wrong;
}

TEST(OrdinaryBlocks, GetTheCodesOfTheGeneralSteps) {
  // A power of two times one of these lands on each threshold, and on the floats beside it.
  for (const float middle : {1.0F, 1.25F, 1.5F, 1.75F, 0x1p-120F, 0x1.FFFFFCp127F}) {
    for (const int ulps : {-1, 0, 1}) {
      const float multiplier = float_of(bits_of(middle) + ulps);
      EXPECT_EQ(wrong_by_the_shortcut<FloatType::bf16>(multiplier) +
                    wrong_by_the_shortcut<FloatType::f16>(multiplier),
                0)
          << multiplier;
    }
  }
  EXPECT_TRUE(is_ordinary(6, 1));
  EXPECT_FALSE(is_ordinary(6, -1));
}

TEST(RecipeRandomState, EachCallDrawsFreshNumbers) {
  Memory memory;
  std::set<decltype(memory.written)> results;
  for (int turn = 0; turn < 3; ++turn) {
    ASSERT_TRUE(Call(&memory).run(production_library(FP4CHECK_HOST)).ok());
    results.insert(memory.written);
  }
  EXPECT_EQ(results.size(), 3);
  EXPECT_EQ(memory.random_state, (std::array<std::uint64_t, 2>{1, 3}));
}

#ifdef FP4CHECK_HAVE_CUDA
TEST(RecipeRandomState, EachReplayOfAGraphDrawsWhatAnotherCallWould) {
  std::unique_ptr<Backend> gpu;
  try {
    gpu = open_backend("cuda", 0).backend;
  } catch (const Error& error) {
    ASSERT_THAT(error.what(), HasSubstr("found no GPU"));
#ifdef FP4CHECK_REQUIRE_GPU
    FAIL() << error.what();
#else
    GTEST_SKIP() << error.what();
#endif
  }
  Memory expected;
  Memory observed;
  const Region region = gpu->allocate(sizeof(Memory));
  auto* on_gpu = reinterpret_cast<Memory*>(region.memory.get());
  gpu->write(std::array{RowCopy{on_gpu, 0, &observed, 0, sizeof(Memory), 1}});
  const std::function<void()> replay = gpu->streams()->capture([&] {
    EXPECT_TRUE(Call(on_gpu).run(production_library(FP4CHECK_CUDA), static_cast<Stream>(gpu->stream())).ok());
  });
  for (int turns = 1; turns <= 3; ++turns) {
    for (int turn = 0; turn < turns; ++turn) {
      replay();
      ASSERT_TRUE(Call(&expected).run(production_library(FP4CHECK_HOST)).ok());
    }
    gpu->read(std::array{RowCopy{&observed, 0, on_gpu, 0, sizeof(Memory), 1}});
    EXPECT_EQ(observed.written, expected.written);
    EXPECT_EQ(observed.random_state, expected.random_state);
  }
}
#endif

}  // namespace
}  // namespace fp4check::device
