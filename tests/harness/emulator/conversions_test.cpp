#include "emulator/fp4check_nvcc/runtime/conversions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fp4check::emulator {
namespace {

std::vector<u32> codes_in_hex(std::string_view hex, std::size_t digits) {
  std::vector<u32> codes;
  for (std::size_t at = 0; at < hex.size(); at += digits)
    codes.push_back(static_cast<u32>(std::stoul(std::string(hex.substr(at, digits)), nullptr, 16)));
  return codes;
}

// The B200's inputs and results were measured by the authors of github.com/mlc-ai/TIRx-harness.
constexpr std::string_view kB200Edges =
    "00000000800000000000000180000001007fffff807fffff0040000000400001003fffff0080000000ffffff017fffff"
    "7f800000ff8000007fc00000ffc000007f800001ffffffff7f7fffffff7fffff7f7ffffe000000003e8000003e7ffff9"
    "3e8000033f0000003f4000003f3ffffe3f8000003fa000003fc000003fe0000040000000402000004040000040600000"
    "4080000040a0000040c0000040d0000040e0000040ffffff4100000042c80000be800000bf000000bf400000bf800000"
    "bfa00000bfe00000c0200000c0600000c0a00000c0c00000c0e00000c100000043e0000043e8000043f0000044000000"
    "c3e00000c3f00000476000004770000047800000c7600000c77000003b0000003a8000003a0000003780000037000000"
    "368000003f8800003f9800003f8020000080000080800000007fffff0d800000";

template <typename Convert>
void expect_b200_edges(std::string_view results, std::size_t digits, Convert convert) {
  std::vector<u32> codes = codes_in_hex(kB200Edges, 8);
  std::ranges::transform(codes, codes.begin(), convert);
  EXPECT_EQ(codes, codes_in_hex(results, digits));
}

TEST(EmulatedCvt, NearestE2m1EqualsAB200) {
  expect_b200_edges("0808080000007f77777f70001121223444566677777789aaacceefff7777ff777ff0000002220800", 1,
                    [](u32 x) { return narrow_to_nearest(Type::e2m1, x, {}); });
  expect_b200_edges("00000000000070777770700011212234445666777777000000000000777700777000000002220000", 1,
                    [](u32 x) { return narrow_to_nearest(Type::e2m1, x, {.relu = true}); });
}

TEST(EmulatedCvt, Ue8m0EqualsAB200) {
  const auto expect = [](bool upward, bool satfinite, std::string_view results) {
    SCOPED_TRACE(std::string(upward ? "rp" : "rz") + (satfinite ? ".satfinite" : ""));
    expect_b200_edges(results, 2, [=](u32 x) { return narrow_to_ue8m0(x, upward, satfinite); });
  };
  expect(false, false,
         "000000000000000000010102fffffffffffffefefe007d7c7d7e7e7e7f7f7f7f8080808081818181818182857d7e7e7f"
         "7f7f8080818181828787878887878e8e8f8e8e7675746f6e6d7f7f7f0101001b");
  expect(false, true,
         "000000000000000000010102fefefffffffffefefe007d7c7d7e7e7e7f7f7f7f8080808081818181818182857d7e7e7f"
         "7f7f8080818181828787878887878e8e8f8e8e7675746f6e6d7f7f7f0101001b");
  expect(true, false,
         "000000000101000100010203ffffffffffffffffff007d7d7e7e7f7f7f8080808081818181828282828282867d7e7f7f"
         "80808181828282828888888888888f8f8f8f8f7675746f6e6d8080800101011b");
  expect(true, true,
         "000000000101000100010203fefefffffffffefefe007d7d7e7e7f7f7f8080808081818181828282828282867d7e7f7f"
         "80808181828282828888888888888f8f8f8f8f7675746f6e6d8080800101011b");
}

// Instruction i takes the inputs i to i + 3, and word i of `random`.
void expect_b200_fours(Type type, Clamping clamping, std::string_view inputs, std::string_view random,
                       std::string_view results) {
  const std::vector<u32> x = codes_in_hex(inputs, 8);
  const std::vector<u32> words = codes_in_hex(random, 8);
  const int width = layout_of(type).bits();
  const std::vector<u32> expected = codes_in_hex(results, width);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    u32 packed = 0;
    for (int place = 0; place < 4; ++place)
      packed = packed << width | narrow_stochastically(type, x.at(i + place), words.at(i), place, clamping);
    EXPECT_EQ(packed, expected[i]) << "type " << static_cast<int>(type) << ", instruction " << i;
  }
}

constexpr std::string_view kB200EdgeBits =
    "00000000ffffffff00000001000000020000000400000008000000100000002000000040000000800000010000000200"
    "000004000000080000001000000020000000400000008000000100000002000000040000000800000010000000200000"
    "00400000008000000100000002000000040000000800000010000000200000004000000080000000000000ff0000ff00"
    "00ff0000ff00000001020408804020107f80817eff00ff0000ff00ff01ff807f73d33d6f5c568d34cb515795ed3e5ade"
    "a113e0e5d2e10d345314c8ad4231feafe31a9f85496a388ecb38da555be92d53b70e1f1c407a6a2c23fd491ea134539c"
    "e7d393d1930aede8c0a6efdaf970ffd784d62ff4153a4d9d2b78423c152ff4c73ba56248ffb334e86ee667c60165c4af";

TEST(EmulatedCvt, StochasticEqualsAB200AtTheEdges) {
  expect_b200_fours(
      Type::e2m1, {}, kB200Edges, kB200EdgeBits,
      "0808808008088080080080000000000000000007007f07f77f77f77777777777777f77f77f70f7007000000000010011"
      "0111111211221223223323343344344544554556556666676677677777777777777777787799789a99aa99aaaabbabbc"
      "acddcddfcdffdefffffffff7ff77f7777777777f77ff7ff7ff77f777777f77ff7ff0ff00f00000000000000000030032");
  expect_b200_fours(
      Type::e4m3, {}, kB200Edges, kB200EdgeBits,
      "0080008080008000008000808000800000800000800000000000000000000000000000000000007e00007efe007efe7f"
      "7efe7f7ffe7f7f7f7f7f7f7f7f7f7f7e7f7f7efe7f7efe7e7efe7e00fe7e00287e002827002827282828283028283034"
      "28303433303433383434383a34383a3c383a3c3e3a3c3e403c3e40423e40424440424446424446484446484a46484a4c"
      "484a4c4d4a4c4d4e4c4d4e504d4e50504e50506d50506ca8506ca8b06da8b0b4a8b0b4b8b0b4b8bab4b8babeb8babec2"
      "babec2c6bec2c6cac2c6caccc6cacccecaccced0ccced07eced07e7ed07e7e7e7e7e7e7e7e7e7efe7e7efefe7efefe7e"
      "fefe7e7efe7e7e7e7e7e7efe7e7efefe7efefe01fefe0100fe010000010001000100000001010000000000380000393a");
  expect_b200_fours(
      Type::e5m2, {}, kB200Edges, kB200EdgeBits,
      "0080008080008000008000808000800000800000800000000000000000000000000000000000007b00007bfb007bfb7f"
      "7bfb7f7ffb7f7f7f7f7f7f7f7f7f7f7b7f7f7bfb7f7bfb7b7bfb7b00fb7b00347b00343300343334343434383434383a"
      "34383a39383a393c3a3a3c3d3a3c3d3e3c3d3e3f3d3e3f403e3f40413f40414240414243414243444243444543444546"
      "4445464645464647464647484647484847484856484856b44856b4b857b4b8bab4b8babcb8babcbdbabcbdbfbcbdbfc1"
      "bdbfc1c3bfc1c3c5c1c3c5c6c3c5c6c7c5c6c7c8c6c7c85fc7c85f60c85f605f5f5f5f605f5f60df6060dfdf60dfdf7b"
      "dfe07b7bdf7b7b7b7b7b7bfb7b7bfbfb7bfbfb18fbfb1814fb1814101814100114100100100100000100003c01003d3d");
}

TEST(EmulatedCvt, StochasticWithReluEqualsAB200) {
  expect_b200_fours(
      Type::e2m1, {.relu = true}, kB200Edges, kB200EdgeBits,
      "000000000000000000000000000000000000000700700707707707777777777777707707707007007000000000010011"
      "011111121122122322332334334434454455455655666667667767777777777777777770770070000000000000000000");
  expect_b200_fours(
      Type::e4m3, {.relu = true}, kB200Edges, kB200EdgeBits,
      "0000000000000000000000000000000000000000000000000000000000000000000000000000007e00007e00007e007f"
      "7e007f7f007f7f7f7f7f7f7f7f7f7f7e7f7f7e007f7e007e7e007e00007e00287e002827002827282828283028283034"
      "28303433303433383434383a34383a3c383a3c3e3a3c3e403c3e40423e40424440424446424446484446484a46484a4c"
      "484a4c4d4a4c4d4e4c4d4e504d4e50504e50506d50506c00506c00006d00000000000000000000000000000000000000");
  expect_b200_fours(
      Type::e5m2, {.relu = true}, kB200Edges, kB200EdgeBits,
      "0000000000000000000000000000000000000000000000000000000000000000000000000000007b00007b00007b007f"
      "7b007f7f007f7f7f7f7f7f7f7f7f7f7b7f7f7b007f7b007b7b007b00007b00347b00343300343334343434383434383a"
      "34383a39383a393c3a3a3c3d3a3c3d3e3c3d3e3f3d3e3f403e3f40413f40414240414243414243444243444543444546"
      "444546464546464746464748464748484748485648485600485600005700000000000000000000000000000000000000");
}

TEST(EmulatedCvt, StochasticEqualsAB200InsideTheGaps) {
  constexpr std::string_view kInputs =
      "3fbf8000bfbf80003fbfc000bfbfc000c11524cfc12e8581c128149b40e890d43fc15a8cc0234229418bc19540454c33"
      "c1620db24085a86abce2437fc17d33d2c0d392e340d48cadc0bf1a6cc062d46d4083073940ae316a413a8d2740961600"
      "40aaf692418c7721c05a5743bfd6fb5ac197ea094177cc89c08c05ce41570327bf8b5b9e4195b9dfc153c6e9c0ffe5ed"
      "c1866425413251c4bf839b36c0c30c6b412c6fd9413087ba4184fd20c16dbb324177652fbfdbe57e41346c31c02d4882"
      "c08d2dcd4183b699419984bb";
  constexpr std::string_view kRandom =
      "0d2e9bef6568c386396e53789e744144e6efeb144046234157ef14ab65c764d728725d47ce6ef7599d78d8df897e4d8c"
      "d1be8b5f30e12253e74c854e4f2e71c8d508fa1900d5bca4383d1d623d089682d4655147f19697af98e7bd060e172b61"
      "acbafc86a153965fb455158ecb8a85dce5cdb0aa4e150c086ad82da40c9f8b9bf6d7bffd97a66db08337d79326561371"
      "a686d92915936d360fd3dd4d129b11102d637c76d0eb8a30dc5e6e6165caa1cbadf13aafa7541a52467373ffa29f3487";
  expect_b200_fours(
      Type::e2m1, {}, kInputs, kRandom,
      "3b3bb3bf3bffbffffff7ff73f73d73d73c75d75f75f65f68f69f68ff8ff7ff7ff7fd7ed6fd66d667677677777677767d"
      "67dc7ecfecf7bf7ef7e77e7ae7a77a7fb7ff7ffffff7ff7af7af7af7af77f777777f77f77f7bf7c77c7db7ce7cf7ce77");
  expect_b200_fours(
      Type::e4m3, {}, kInputs, kRandom,
      "3cbc3cbcbc3cbcd23cbcd1d3bcd1d3d2d2d3d24fd3d24f3cd34e3cc24f3cc3593cc25944c25944d75844d74944d6488e"
      "d6498fd8488ed8cd8ed8cd4dd8cd4dcccd4eccc74dcbc648ccc6484bc6484b54484b54494b544a4b54494b594a4a59c5"
      "4b59c6be59c6bedac6bed957bdda57c9da58c95658c955b8c855b85956b85ad5b95ad5d059d5d0d8d6d0d953d0d853b8"
      "d853b8cd53b8cc53b9cc5353cd525358535358d75359d65858d757bed757be5358be54c3bd53c3c854c3c958c3c95959");
  expect_b200_fours(
      Type::e5m2, {}, kInputs, kRandom,
      "3ebe3ebebe3ebec93ebec8c9bec9c9c9c9cac948c9c9473eca473ec1483ec24c3ec14d42c14d42cc4c42cc4542cb44a7"
      "cb44a8cc44a7ccc6a7ccc747ccc646c6c647c6c447c5c344c6c34445c344454a44464a45454a45454a45454d45454cc2"
      "454dc3bf4dc3bfcdc3bfcd4bbfcd4bc4cd4cc44b4cc44abcc44bbc4c4bbc4dcbbd4dcbc84dcbc8cccbc8cc4ac8cc4abc"
      "cc4abcc64abcc649bcc64a4ac649494c4a494ccb4a4ccb4c4ccc4cbfcb4cbf4a4cbf4ac1bf4ac1c44ac1c54cc2c54c4d");
}

TEST(EmulatedCvt, WideningEqualsAB200) {
  const auto expect = [](Type from, std::string_view codes, Type to, bool relu, std::string_view results) {
    std::vector<u32> wide = codes_in_hex(codes, 2);
    for (u32& code : wide) code = widen(from, code, to, relu);
    EXPECT_EQ(wide, codes_in_hex(results, 4)) << codes;
  };
  constexpr std::string_view kE2m1 = "000102030405060708090a0b0c0d0e0f";
  expect(Type::e2m1, kE2m1, Type::f16, false,
         "000038003c003e0040004200440046008000b800bc00be00c000c200c400c600");
  expect(Type::e2m1, kE2m1, Type::f16, true,
         "000038003c003e00400042004400460000000000000000000000000000000000");
  expect(Type::e2m1, kE2m1, Type::bf16, false,
         "00003f003f803fc040004040408040c08000bf00bf80bfc0c000c040c080c0c0");
  expect(Type::e2m1, kE2m1, Type::bf16, true,
         "00003f003f803fc040004040408040c000000000000000000000000000000000");
  expect(Type::ue8m0, "000102037e7f80fdfeff", Type::bf16, false, "00400080010001803f003f8040007e807f007fff");
  // These come from the form with a scale, which was 1 for the finite values and 2^-64 for -infinity.
  expect(Type::e4m3, "60676f09ff", Type::bf16, false, "4200427042f03c907fff");
  expect(Type::e5m2, "606f09fcfdff", Type::bf16, false, "440045e03920ff807fff7fff");
}

// A type as its specification gives it.
struct SlowCvtType {
  Type type;
  int fraction_bits;
  int bias;
  u32 finite_count;
  u32 sign;

  // After the largest value comes the one that the type would have next.
  [[nodiscard]] double magnitude(u32 code) const {
    const int field = static_cast<int>(code >> fraction_bits);
    const double fraction = std::ldexp(code % (1U << fraction_bits), -fraction_bits);
    return field == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, field - bias);
  }

  [[nodiscard]] u32 nearest(double x) const {
    u32 best = 0;
    for (u32 code = 1; code < finite_count; ++code) {
      const double gain = std::abs(magnitude(best) - x) - std::abs(magnitude(code) - x);
      if (x >= magnitude(code) || gain > 0 || (gain == 0 && code % 2 == 0)) best = code;
    }
    return best;
  }
};

constexpr std::array<SlowCvtType, 5> kSlowNarrowTypes{{{Type::e2m1, 1, 1, 8, 0x8},
                                                       {Type::e2m3, 3, 1, 32, 0x20},
                                                       {Type::e3m2, 2, 3, 32, 0x20},
                                                       {Type::e4m3, 3, 7, 127, 0x80},
                                                       {Type::e5m2, 2, 15, 124, 0x80}}};
constexpr std::array<SlowCvtType, 2> kSlowWideTypes{
    {{Type::f16, 10, 15, 0x7C00, 0x8000}, {Type::bf16, 7, 127, 0x7F80, 0x8000}}};
constexpr u32 kCvtMinus = 0x80000000;
constexpr u32 kCvtInfinity = 0x7F800000;

// Every code and every tie of the narrow types, at every exponent, with the FP32 values on both sides.
std::vector<u32> magnitudes_around_ties() {
  std::vector<u32> magnitudes{0};
  for (u32 x = 1U << 19; x <= kCvtInfinity; x += 1U << 19)
    magnitudes.insert(magnitudes.end(), {x - (1U << 19) + 1, x - 1, x});
  return magnitudes;
}

TEST(EmulatedCvt, NearestEqualsASearch) {
  for (const SlowCvtType& slow : kSlowNarrowTypes) {
    for (const u32 x : magnitudes_around_ties()) {
      const u32 code = slow.nearest(std::bit_cast<float>(x));
      ASSERT_EQ(
          (std::array{narrow_to_nearest(slow.type, x, {}), narrow_to_nearest(slow.type, x | kCvtMinus, {}),
                      narrow_to_nearest(slow.type, x, {.relu = true}),
                      narrow_to_nearest(slow.type, x | kCvtMinus, {.relu = true})}),
          (std::array{code, code | slow.sign, code, 0U}))
          << "type " << static_cast<int>(slow.type) << ", input " << std::hexfloat << std::bit_cast<float>(x);
    }
    for (const u32 nan : {kCvtInfinity + 1, 0xFFC00000}) {
      for (const bool relu : {false, true})
        EXPECT_EQ(narrow_to_nearest(slow.type, nan, {.relu = relu}), slow.sign - 1);
    }
  }
}

TEST(EmulatedCvt, Ue8m0EqualsASearch) {
  for (const u32 x : magnitudes_around_ties()) {
    const double value = std::bit_cast<float>(x);
    int below = 0;
    while (below < 255 && std::ldexp(1.0, below + 1 - 127) <= value) ++below;
    const int above = below < 255 && std::ldexp(1.0, below - 127) < value ? below + 1 : below;
    for (const u32 input : {x, x | kCvtMinus}) {
      for (const auto& [upward, code] : {std::pair<bool, u32>{false, below}, {true, above}}) {
        ASSERT_EQ(narrow_to_ue8m0(input, upward, false), code) << input;
        ASSERT_EQ(narrow_to_ue8m0(input, upward, true), std::min(code, 254U)) << input;
      }
    }
  }
}

// The word that gives the operand at `place` the random number `draw`. Each bit that it does not read is set.
u32 word_with_draw(Type type, int place, u32 draw) {
  u32 word = ~0U;
  for (int bit = 0; bit < (type == Type::f16 ? 13 : 16); ++bit) {
    const int in_half = place % 2 == 0 ? 15 - bit : bit;
    int position = in_half + (place < 2 ? 16 : 0);
    if (type == Type::e2m1) position = in_half / 8 * 16 + in_half % 8 + (place < 2 ? 8 : 0);
    if (type == Type::f16 || type == Type::bf16) position = bit + (place == 0 ? 16 : 0);
    if ((draw >> bit & 1) == 0) word ^= 1U << position;
  }
  return word;
}

// In each gap, for each operand, tries the least draw that rounds away from zero and the one before it.
void expect_rise_at_the_carry(const SlowCvtType& slow, int places, Clamping clamping) {
  const u32 draws = slow.type == Type::f16 ? 1U << 13 : 1U << 16;
  for (u32 code = 0; code < slow.finite_count; ++code) {
    const u32 steps = 1 + (code + 1) * 40503 % (draws - 1);
    const double gap = slow.magnitude(code + 1) - slow.magnitude(code);
    const u32 x = std::bit_cast<u32>(static_cast<float>(slow.magnitude(code) + gap * steps / draws));
    const u32 above = clamping.satfinite ? std::min(code + 1, slow.finite_count - 1) : code + 1;
    for (int place = 0; place < places; ++place) {
      const auto convert = [&](u32 input, u32 draw) {
        return narrow_stochastically(slow.type, input, word_with_draw(slow.type, place, draw), place,
                                     clamping);
      };
      ASSERT_EQ((std::array{convert(x, draws - steps - 1), convert(x, draws - steps),
                            convert(x | kCvtMinus, draws - steps)}),
                (std::array{code, above, above | slow.sign}))
          << "type " << static_cast<int>(slow.type) << ", code " << code << ", place " << place;
    }
  }
}

// The 6-bit types have no measurements. The PTX ISA gives them the random bits of the 8-bit types.
TEST(EmulatedCvt, StochasticFoursRiseAtTheCarry) {
  for (const SlowCvtType& slow : kSlowNarrowTypes) expect_rise_at_the_carry(slow, 4, {});
}

// These have no measurements, and follow the PTX ISA.
TEST(EmulatedCvt, StochasticPairsRiseAtTheCarry) {
  for (const SlowCvtType& slow : kSlowWideTypes) {
    for (const bool satfinite : {false, true}) {
      const Clamping clamping{.satfinite = satfinite};
      expect_rise_at_the_carry(slow, 2, clamping);
      EXPECT_EQ(narrow_stochastically(slow.type, kCvtInfinity, 0, 0, clamping),
                slow.finite_count - (satfinite ? 1 : 0));
      EXPECT_EQ(narrow_stochastically(slow.type, 0xFFC00000, 0, 0, clamping), 0x7FFFU);
    }
  }
}

TEST(EmulatedCvt, WideningKeepsEveryValue) {
  for (const SlowCvtType& from : kSlowNarrowTypes) {
    for (const SlowCvtType& to : kSlowWideTypes) {
      for (u32 code = 0; code < from.finite_count; ++code) {
        const u32 wide = widen(from.type, code, to.type, false);
        ASSERT_EQ(to.magnitude(wide), from.magnitude(code));
        ASSERT_EQ(widen(from.type, code | from.sign, to.type, false), wide | to.sign);
        ASSERT_EQ(widen(from.type, code, to.type, true), wide);
        ASSERT_EQ(widen(from.type, code | from.sign, to.type, true), 0U);
      }
    }
  }
  for (const SlowCvtType& to : kSlowWideTypes)
    EXPECT_EQ(widen(Type::e5m2, 0x7C, to.type, false), to.finite_count);
}

}  // namespace
}  // namespace fp4check::emulator
