// What the run command does that only a GPU shows.
#include "harness/support/program.hpp"

namespace fp4check::test {
namespace {

class OnAGpu : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    require_gpu();
  }
};

TEST_F(OnAGpu, ACaseTooLargeForItsMemoryIsNotRunAndTheNextOneIs) {
  write("big.yaml",
        "- {op: quantize, name: big, options: {shape: 128x8192, repeats: 500000}}\n"
        "- {op: quantize, name: small, options: {shape: 128x64}}");
  expect_rejected("run --backend cuda --cases big.yaml --kernel '*/aligned'", {"could not run"}, 4);
  ASSERT_FALSE(results().empty());
  for (const Reported& result : results())
    EXPECT_EQ(result.status, result.test.starts_with("quantize.big") ? "not run" : "pass") << result.test;
}

TEST_F(OnAGpu, ShardsThatShareItMergeIntoTheWholeRun) {
  const std::string run = " run --backend cuda --tier smoke --filter 'amax.*'";
  ASSERT_EQ(fp4check(run + " --out whole").status, 0);
  static_cast<void>(shell("for i in 1 2; do " + program() + run + " --shard $i/2 --out part$i & done; wait"));
  EXPECT_EQ(fp4check("merge part1 part2 --out merged").status, 0);
  EXPECT_EQ(fp4check("diff --strict whole merged").status, 0);
  EXPECT_EQ(fp4check("diff --strict merged whole").status, 0);
}

#ifdef FP4CHECK_EMPTY_CUBLASLT
TEST_F(OnAGpu, AutoFallsBackWhenCublasLtOffersNothing) {
  write("tall.yaml", "- {op: gemm, name: tall, options: {shape: 2100x128x256, dtype: bf16}}");
  const std::string run = "LD_LIBRARY_PATH=" FP4CHECK_EMPTY_CUBLASLT ":$LD_LIBRARY_PATH " + program() +
                          " run --backend cuda --cases tall.yaml --kernel ";
  const Ended without = shell(run + "fp4check/cublaslt_bf16");
  EXPECT_NE(without.status, 0);
  EXPECT_THAT(read("fp4check-report/report.json"), HasSubstr("cuBLASLt has no kernel for this product"));
  const Ended with = shell(run + "fp4check/auto");
  EXPECT_EQ(with.status, 0) << with.output;
}
#endif

}  // namespace
}  // namespace fp4check::test
