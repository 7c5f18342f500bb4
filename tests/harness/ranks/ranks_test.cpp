// Runs on several ranks: lost ranks, the user's own launcher, and failures that name their stage.
#include "harness/support/bounds.hpp"
#include "harness/support/program.hpp"
#include "op/compare.hpp"

namespace fp4check::test {
namespace {

using ::testing::ElementsAre;

class Ranks : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    write("cases.yaml", "- {op: gemm_all_reduce, name: t, axes: {shape: [3x8x32, 4x8x32]}}");
  }

  // The seed marks this test's processes.
  [[nodiscard]] Ended run_broken(const std::string& fault, const std::string& more) const {
    const std::string seed = std::to_string(getpid());
    Ended ended = fp4check("run --ranks 3 --cases cases.yaml --plugin " + plugin("broken_ranks") +
                           " --kernel broken/" + fault + " " + more + " --seed " + seed);
    EXPECT_EQ(
        shell("sleep 0.2; cat /proc/[0-9]*/cmdline 2>&1 | tr '\\0' ' ' | grep -c -e '--see[d] " + seed + " '")
            .output,
        "0\n")
        << "a process is left";
    return ended;
  }

  [[nodiscard]] Strings statuses() const {
    std::map<std::string, std::string> by_case;
    for (const Reported& result : results()) by_case[result.test] = result.status;
    return {by_case["gemm_all_reduce.t.3x8x32.ranks=3"], by_case["gemm_all_reduce.t.4x8x32.ranks=3"]};
  }

  // Two processes, as a launcher would start them. The output ends with their exit statuses.
  [[nodiscard]] std::string launch_pair(const std::string& first, const std::string& second) const {
    const std::string start =
        program() + " run --backend host --cases cases.yaml --ranks 2 --rendezvous meet --address 127.0.0.1 ";
    return shell("(" + start + "--rank 1 " + second + " & " + start + "--rank 0 " + first +
                 "; a=$?; wait $!; echo exits $a $?)")
        .output;
  }
};

class LostRank : public Ranks, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Ranks::SetUp();
    if (GetParam() == "cuda") require_gpu();
  }

  void expect_reported(const std::string& fault, const std::string& status, const std::string& words) const {
    // On a GPU, the limit also covers making the communicator.
    const Ended ended = run_broken(fault, "--check exact --backend " + GetParam() +
                                              (GetParam() == "cuda" ? " --timeout 6" : " --timeout 2"));
    EXPECT_EQ(ended.status, 1) << ended.output;
    EXPECT_THAT(ended.output, HasSubstr(words));
    EXPECT_THAT(statuses(), ElementsAre(status, "pass"));
  }
};

TEST_P(LostRank, ACrashIsOneResult) { expect_reported("crashes", "crash", "rank 1: signal 11"); }
TEST_P(LostRank, AHangIsOneResult) { expect_reported("hangs", "timeout", "did not finish within"); }

INSTANTIATE_TEST_SUITE_P(OnBackend, LostRank, ::testing::Values("host", "cuda"),
                         [](const auto& named) { return named.param; });

TEST_F(Ranks, ARefusalOnOneRankIsReportedWithItsReason) {
  const Ended ended = run_broken("refuses", "--check exact --backend host");
  EXPECT_THAT(ended.output, AllOf(HasSubstr("out of step"), HasSubstr("not on this rank")));
  EXPECT_THAT(statuses(), ElementsAre("crash", "pass"));
}

TEST_F(Ranks, ARankThatIsGoneForGoodEndsTheRunWithAReport) {
  EXPECT_EQ(run_broken("kills_its_supervisor", "--check exact --backend host").status, 1);
  EXPECT_THAT(statuses(), ElementsAre("crash", "not run"));
}

TEST_F(Ranks, DamageOnAnotherRankFailsTheRun) {
  EXPECT_THAT(run_broken("overruns", "--check memory --backend host").output,
              HasSubstr("rank 1: workspace: 1 bytes past its end"));
  EXPECT_THAT(statuses(), ElementsAre("fail", "pass"));
}

TEST_F(Ranks, TheUsersLauncherCanStartThem) {
  write("meet", "127.0.0.1 1 left-by-an-earlier-run");
  EXPECT_THAT(launch_pair("", "--out unused"), HasSubstr("exits 0 0"));
  EXPECT_THAT(read("fp4check-report/report.md"), HasSubstr("2 processes on one host"));
  EXPECT_FALSE(std::filesystem::exists(path("unused")) || std::filesystem::exists(path("meet")));
  EXPECT_THAT(launch_pair("--seed 1", "--seed 2"),
              AllOf(HasSubstr("given different"), HasSubstr("exits 2 2")));
}

TEST_F(Ranks, BadRequestsNameTheirCause) {
  expect_rejected("run --ranks 0", {"0 ranks"});
  expect_rejected("run --ranks 2 --in-process", {"--in-process"});
  expect_rejected("run --ranks 2 --rank 2 --rendezvous meet", {"--rank is 2"});
  for (const auto& [options, words] :
       {std::pair{"dtype: nvfp4", "no NVFP4 output"}, {"global_scope: row", "no amax for each row"}}) {
    write("cases.yaml",
          std::string("- {op: gemm_all_reduce, name: t, options: {shape: 16x16x16, ") + options + "}}");
    expect_rejected("run --cases cases.yaml", {words});
  }
}

TEST_F(Ranks, CopiesMustAgreeThoughEachIsWithinItsBounds) {
  const Strings table[] = {{"gemm_all_reduce", "input", "normal", "d"},
                           {"linear", "stochastic", "te", "dy_data"}};
  for (const Strings& row : table) {
    const Op& op = op_named(row[0]);
    Options options(op.options());
    for (const auto& [key, value] : {std::pair<std::string, std::string>{"shape", "16x32x32"},
                                     {"ranks", "3"},
                                     {"parallel", "row"},
                                     {row[1], row[2]}})
      options.set(key, value);
    const Expectation expected = op.with(options)->expect(op.with(options)->generate({}));
    const ExpectedTensor& output = expected.outputs.at(row[3]);
    const Tensor& upper = upper_bound_of(output);
    Tensor observed = output.values.clone();
    EXPECT_TRUE(compare(expected, {{row[3], observed}}, {}).empty());
    std::int64_t last = observed.size() - 1;
    while (upper.bits(last) == observed.bits(last)) --last;
    observed.set_bits(last, upper.bits(last));
    EXPECT_THAT(compare(expected, {{row[3], observed}}, {}).at(0).flaw, HasSubstr("the same copy"));
  }
}

TEST_F(Ranks, AFailureNamesOnlyItsStageAndItsDumpHoldsAllRanks) {
  const std::string bug = "--backend host --check exact --plugin " + plugin("planted_bugs") +
                          " --kernel rowwise-amax-with-columnwise-data";
  const Ended ended = fp4check("run --ranks 2 --filter 'linear.training.row*' " + bug);
  EXPECT_THAT(ended.output, AllOf(HasSubstr("in the stage wgrad on rank 0"), Not(HasSubstr("stage dgrad")),
                                  Not(HasSubstr("stage quantize"))));
  const std::string dump = "fp4check-report/" + results().at(0).dump;
  EXPECT_EQ(fp4check("verify " + dump).status, 1);
  EXPECT_EQ(fp4check("run --out again --replay " + dump + " " + bug).status, 1);
  EXPECT_EQ(fp4check("run --out again --backend host --replay " + dump).status, 0);
  EXPECT_EQ(shell(program() + " golden " + dump + " right && " + program() + " verify right").status, 0);
}

}  // namespace
}  // namespace fp4check::test
