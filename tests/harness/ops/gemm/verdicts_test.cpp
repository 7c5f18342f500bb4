// Which verdict a GEMM gets, and that each is as strict as it says.
#include <cmath>

#include "cases/sources/case_file.hpp"
#include "cases/sources/expansion.hpp"
#include "dumps/dump.hpp"
#include "harness/support/bounds.hpp"
#include "harness/support/program.hpp"
#include "op/compare.hpp"
#include "util/errors.hpp"

namespace fp4check::test {
namespace {

using ::testing::StartsWith;

class GemmVerdict : public ProgramTest {
 protected:
  // `entry` is the inside of a case in a case file.
  [[nodiscard]] std::vector<Dump> calls(const std::string& entry) const {
    write("cases.yaml", "- {name: t, " + entry + "}");
    std::vector<Dump> all;
    for (const Case& test : expand_cases(read_case_files(path("cases.yaml")), {}).cases)
      all.push_back({test.op, test.options, make_inputs(test, test.options, 1, false)});
    return all;
  }

  static Expectation expect(const Dump& call, const std::string& model = "any") {
    Options options = call.options;
    options.set("accumulate", model);
    return call.op->with(options)->expect(call.inputs);
  }

  static Tensors values_of(const Expectation& expectation) {
    Tensors values;
    for (const auto& [name, output] : expectation.outputs) values[name] = output.values.clone();
    return values;
  }
};

TEST_F(GemmVerdict, DeterminedInputsHoldEveryKernelToEveryBit) {
  for (const Dump& call :
       calls("op: gemm, options: {shape: 9x16x208, alpha: given}, axes: {input: [one_binade, small_scales, "
             "one_hot, special_scales, largest, zeros], scale_type: [e4m3, ue5m3], dtype: [f32, f16]}")) {
    const Expectation any = expect(call);
    EXPECT_THAT(any.rule.words, StartsWith("verdict 1")) << call.options["input"];
    for (const char* model : {"exact", "ampere", "hopper", "blackwell-fp4"})
      EXPECT_TRUE(compare(any, values_of(expect(call, model)), {}).empty()) << model;
    Tensors off = values_of(any);
    off["d"].set_bits(0, off["d"].bits(0) ^ 1);
    EXPECT_EQ(compare(any, off, {}).size(), 1);
  }
}

TEST_F(GemmVerdict, TheBoundAdmitsEveryModelAndAClaimedModelOnlyItself) {
  for (const Dump& call :
       calls("op: gemm, options: {shape: 32x32x400}, axes: {input: [full_range, cancelling], "
             "scale_type: [e4m3, ue5m3], dtype: [f32, nvfp4]}")) {
    const Expectation any = expect(call);
    EXPECT_THAT(any.rule.words, StartsWith("verdict 3"));
    for (const char* model : {"exact", "ampere", "hopper", "blackwell-fp4"})
      EXPECT_TRUE(compare(any, values_of(expect(call, model)), {}).empty()) << model;
    if (!call.options.holds("dtype", "f32")) continue;
    const Expectation hopper = expect(call, "hopper");
    EXPECT_THAT(hopper.rule.words, StartsWith("verdict 2"));
    EXPECT_FALSE(compare(hopper, values_of(expect(call, "exact")), {}).empty());
  }
}

TEST_F(GemmVerdict, OneUlpPastABoundFails) {
  for (const std::string entry :
       {"op: gemm, input: full_range, options: {shape: 4x8x400}", "op: dot, options: {shape: 32x16}"}) {
    const Expectation any = expect(calls(entry).at(0));
    const Tensor& upper = upper_bound_of(any.outputs.at("d"));
    std::vector<float> past = upper.floats();
    EXPECT_TRUE(compare(any, {{"d", upper}}, {}).empty());
    for (float& value : past) value = std::nextafter(value, INFINITY);
    EXPECT_EQ(compare(any, {{"d", Tensor::of_floats(past)}}, {}).at(0).count, 32);
  }
}

TEST_F(GemmVerdict, CrossingJudgesPartOfEveryTileAndSaysSo) {
  const Expectation crossing =
      expect(calls("op: gemm, options: {shape: 100x130x16, coverage: crossing}").at(0));
  EXPECT_THAT(crossing.rule.words, HasSubstr("one whole row and one whole column in every 32"));
  for (std::int64_t tile = 0; tile < 20; ++tile) {
    Tensors wrong = values_of(crossing);
    for (std::int64_t i = 0; i < 1024; ++i) {
      const std::int64_t row = tile / 5 * 32 + i / 32;
      const std::int64_t col = tile % 5 * 32 + i % 32;
      if (row < 100 && col < 130) wrong["d"].set_bits(row * 130 + col, 0x7B7B7B7B);
    }
    EXPECT_FALSE(compare(crossing, wrong, {}).empty()) << tile;
  }
}

TEST_F(GemmVerdict, DumpsOfEveryFormAreReadBackAndJudged) {
  for (const std::string entry : {"op: gemm, options: {shape: 5x32x48, beta: given, bias: given}, axes: "
                                  "{a_type: [nvfp4, bf16], dtype: [f16, nvfp4]}",
                                  "op: grouped_gemm, options: {shape: 12x8x96, groups: 3}, axes: "
                                  "{grouped_along: [m, k], split: [equal, uneven], "
                                  "scale_layout: [linear, 128x4], global_scope: [tensor, shared]}"}) {
    for (Dump& call : calls(entry)) {
      call.outputs = values_of(expect(call));
      write_dump(path("right"), call);
      const Ended right = fp4check("verify right");
      EXPECT_EQ(right.status, 0) << right.output;
      call.outputs.begin()->second.writable_bytes()[1] ^= 0x44;
      write_dump(path("wrong"), call);
      EXPECT_EQ(fp4check("verify wrong").status, 1);
    }
  }
}

TEST_F(GemmVerdict, InputsThatLeaveTheResultOpenAreNeverAPass) {
  Dump call = calls("op: gemm, options: {shape: 2x2x16}").at(0);
  call.outputs = values_of(expect(call));
  for (const char* name : {"a_global", "b_global"})
    call.inputs[name] = Tensor::of_floats(std::array{0x1p100F});
  write_dump(path("open"), call);
  expect_rejected("verify open", {"no verdict"});
  EXPECT_EQ(fp4check("run --backend host --replay open").status, 4);
}

}  // namespace
}  // namespace fp4check::test
