// Runs the fp4check program as its users do, in a folder of the test's own.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "util/text.hpp"

namespace fp4check::test {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct Ended {
  int status;
  std::string output;  // Both streams.
};

// One result of report.json.
struct Reported {
  std::string test;
  std::string kernel;
  std::string check;
  std::string status;
  std::string dump;
  std::string again;
  Strings causes;
};

class ProgramTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Ended shell(const std::string& command) const;
  [[nodiscard]] Ended fp4check(const std::string& arguments) const {
    return shell(program() + " " + arguments);
  }
  void expect_rejected(const std::string& arguments, const Strings& words, int status = 2) const;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, std::string_view text) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<Reported> results() const;

  static std::string program();
  // A plugin built beside the tests.
  static std::string plugin(const std::string& name);
  // Skips the test, or fails it if a GPU is required, where there is none.
  void require_gpu() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace fp4check::test
