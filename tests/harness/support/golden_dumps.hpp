// Dumps that `golden` makes from generated values, which a test then changes.
#pragma once

#include "harness/support/dump_builder.hpp"
#include "harness/support/program.hpp"
#include "inputs/values.hpp"

namespace fp4check::test {

class GoldenDumps : public ProgramTest {
 protected:
  static DumpBuilder values(const std::string& pattern, std::int64_t rows, std::int64_t cols,
                            DType dtype = FP4CHECK_BF16) {
    Tensor x(dtype, rows, cols);
    fill_values(x.writable_bytes(), {pattern, dtype, &reference::kNvfp4, true, Random(5)}, {Random(6)});
    DumpBuilder dump{{{"op", "quantize"}}};
    dump.tensors["x"] = {
        dtype == FP4CHECK_F32 ? "F32" : "BF16", {rows, cols}, {x.bytes().begin(), x.bytes().end()}};
    return dump;
  }

  [[nodiscard]] DumpBuilder golden(const DumpBuilder& inputs, const std::string& flags) const {
    inputs.save(path("in"));
    const Ended ended = fp4check("golden --backend host in out " + flags);
    EXPECT_EQ(ended.status, 0) << ended.output;
    return DumpBuilder::of(SafetensorsFile(path("out")));
  }

  void expect_verdict(const DumpBuilder& dump, int status, const Strings& words) const {
    dump.save(path("d"));
    expect_rejected("verify --backend host d", words, status);
  }

  void expect_refused(const DumpBuilder& inputs, const std::string& flags, const std::string& reason) const {
    inputs.save(path("in"));
    expect_rejected("golden --backend host in out " + flags, {reason});
  }
};

}  // namespace fp4check::test
