// Every op's dumps go through `golden`, `verify` and `run --replay`.
#include "cases/sources/expansion.hpp"
#include "dumps/dump.hpp"
#include "harness/support/program.hpp"

namespace fp4check::test {
namespace {

using RoundTrip = ProgramTest;

TEST_F(RoundTrip, OfEveryOp) {
  const std::vector<Case> cases = expand_cases(read_case_files(FP4CHECK_CASES), {}).cases;
  for (const auto& op : all_ops()) {
    const auto test = std::ranges::find(cases, op.get(), &Case::op);
    ASSERT_NE(test, cases.end()) << op->name() << " has no case";
    write_dump(path("inputs"), {op.get(), test->options, make_inputs(*test, test->options, 1, false)});
    const Ended ended = shell(program() + " golden inputs whole && " + program() + " verify whole");
    EXPECT_EQ(ended.status, 0) << test->id << ended.output;
    // The host has no kernel for `dot`.
    EXPECT_EQ(fp4check("run --backend host --check exact --replay whole").status, op->name() == "dot" ? 4 : 0)
        << test->id;
  }
}

}  // namespace
}  // namespace fp4check::test
