// The run command's choice of backend, its errors and its reports.
#include "harness/support/program.hpp"
#include "kernels/kernel.hpp"

namespace fp4check::test {
namespace {

using Running = ProgramTest;

const std::string kFew = " --filter 'amax.only_nan.*'";

TEST_F(Running, ReportsRecordHowTheyWereMade) {
  const Ended ended = fp4check("run --backend host --seed 010" + kFew);
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.output, AllOf(HasSubstr("report: fp4check-report/report.html"), Not(HasSubstr("\r"))));
  for (const char* file : {"report.json", "junit.xml", "report.md"}) {
    EXPECT_THAT(read(std::string("fp4check-report/") + file),
                AllOf(HasSubstr("commit"), HasSubstr("toolkit"), HasSubstr("run --backend host --seed 010")));
  }
  EXPECT_THAT(read("fp4check-report/report.json"),
              AllOf(HasSubstr(R"("seed":"10")"), HasSubstr("says nothing about a GPU")));
}

TEST_F(Running, WithoutAGpuAutoSaysWhyAndCudaIsIncomplete) {
  const Ended chosen = shell("CUDA_VISIBLE_DEVICES= " + program() + " run" + kFew);
  EXPECT_EQ(chosen.status, 0);
  EXPECT_THAT(chosen.output, HasSubstr("backend: host ("));
  const Ended refused = shell("CUDA_VISIBLE_DEVICES= " + program() + " run --backend cuda" + kFew);
  EXPECT_EQ(refused.status, 4);
  EXPECT_THAT(refused.output, HasSubstr("found no GPU"));
}

TEST_F(Running, ChecksThatDoNotApplyAreNoPass) {
  expect_rejected("run --backend host --check graph,repeat" + kFew, {"incomplete"}, 4);
}

TEST_F(Running, ACaseTooLargeForMemoryIsNotRun) {
  write("big.yaml", "- {op: amax, name: t, axes: {shape: [1x16, 1000000x1000000]}}");
  expect_rejected("run --backend host --cases big.yaml", {"could not run"}, 4);
  EXPECT_EQ(results().back().status, "not run");
}

TEST_F(Running, BadUsageNamesTheCause) {
  write("text.so", "not a library");
  expect_rejected("", {"run"});
  expect_rejected("run --tier smok", {"--tier"});
  expect_rejected("run --seed -1", {"--seed"});
  expect_rejected("run --plugin ''", {"--plugin"});
  expect_rejected("run --backend host --plugin text.so", {"text.so", "cannot load"});
  expect_rejected("run --backend host --kernel fp4chek", {"unknown kernel 'fp4chek'"});
  expect_rejected("run --backend host --claim operands=bf17", {"unknown operands 'bf17'"});
  expect_rejected("run --backend host --out text.so/report", {"text.so/report", "cannot create"});
}

TEST_F(Running, ATerminalGetsAProgressBar) {
  if (shell("command -v script").status != 0) GTEST_SKIP() << "no 'script' program to make a terminal with";
  const auto on_a_terminal = [&](const std::string& arguments) {
    return shell("script -qec " + shell_word(program() + " " + arguments) + " /dev/null").output;
  };
  EXPECT_THAT(on_a_terminal("run --backend host" + kFew),
              AllOf(HasSubstr("] 0/3  opening the backend"), HasSubstr("] 0/3  amax.only_nan")));
  const std::string dump = shell_word(FP4CHECK_STORED "/0.1.0/quantize.safetensors");
  EXPECT_THAT(on_a_terminal("identify " + dump), HasSubstr("0 ways tried"));
}

class PluginTable : public ::testing::Test {
 protected:
  [[nodiscard]] std::string error() const {
    try {
      kernels_of(plugin_);
    } catch (const std::exception& refusal) {
      return refusal.what();
    }
    return "";
  }

  fp4check_kernel kernel_{sizeof kernel_, "mine", "quantize", "",
                          [](const fp4check_call* /*call*/) { return FP4CHECK_OK; }};
  fp4check_plugin plugin_{sizeof plugin_, FP4CHECK_ABI_VERSION, &kernel_, 1};
};

TEST_F(PluginTable, FieldsPastItsSizeAreNotRead) {
  kernel_.tactics = "a,b";
  EXPECT_EQ(kernels_of(plugin_).back().label(), "mine/b");
  kernel_.size = offsetof(fp4check_kernel, tactics);
  EXPECT_EQ(kernels_of(plugin_).back().label(), "mine");
}

TEST_F(PluginTable, MistakesAreNamed) {
  for (const auto& [claims, words] : {std::pair{"dtyp=f32", "did you mean 'dtype'"},
                                      {"dtype=f64", "unknown dtype"},
                                      {"alignment=3", "power of two"},
                                      {"rows_multiple=0", "between 1"},
                                      {"tile=8", "RxK"},
                                      {"fast", "key=value"}}) {
    kernel_.claims = claims;
    EXPECT_THAT(error(), HasSubstr(words));
  }
  kernel_.launch = nullptr;
  EXPECT_THAT(error(), HasSubstr("launch function"));
  plugin_.abi_version = 99;
  EXPECT_THAT(error(), HasSubstr("version 99"));
}

}  // namespace
}  // namespace fp4check::test
