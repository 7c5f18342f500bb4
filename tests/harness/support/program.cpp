#include "harness/support/program.hpp"

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "util/files.hpp"

namespace fp4check::test {
namespace {

std::filesystem::path own_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace

void ProgramTest::SetUp() {
  std::string name = std::filesystem::temp_directory_path() / "fp4check-test-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
}

void ProgramTest::TearDown() { std::filesystem::remove_all(folder_); }

Ended ProgramTest::shell(const std::string& command) const {
  const std::string line = "cd " + shell_word(folder_.string()) + " && (" + command + ") >.output 2>&1";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): as a user would.
  return {WEXITSTATUS(status), read(".output")};
}

void ProgramTest::expect_rejected(const std::string& arguments, const Strings& words, int status) const {
  const Ended ended = fp4check(arguments);
  EXPECT_EQ(ended.status, status) << arguments << "\n" << ended.output;
  for (const std::string& word : words) EXPECT_THAT(ended.output, HasSubstr(word));
}

void ProgramTest::write(const std::string& name, std::string_view text) const {
  write_file(path(name), {text});
}

std::string ProgramTest::read(const std::string& name) const { return read_text_file(path(name), 1 << 30); }

std::vector<Reported> ProgramTest::results() const {
  const auto report = nlohmann::json::parse(read("fp4check-report/report.json"));
  std::vector<Reported> all;
  for (const auto& test : report.at("cases")) {
    for (const auto& outcome : report.at("outcome_sets").at(test.at("outcomes").get<std::size_t>())) {
      for (const auto& check : outcome.at("checks")) {
        all.push_back({test.at("id"), outcome.at("kernel"), check, outcome.at("status"),
                       outcome.value("dump", ""), outcome.value("again", ""),
                       outcome.value("causes", Strings{})});
      }
    }
  }
  return all;
}

std::string ProgramTest::program() {
  return shell_word((own_folder().parent_path().parent_path() / "fp4check").string());
}

std::string ProgramTest::plugin(const std::string& name) {
  return shell_word((own_folder() / ("lib" + name + ".so")).string());
}

void ProgramTest::require_gpu() const {
  static const Ended probe = fp4check("run --backend cuda --filter 'amax.only_nan.f32.*' --out probe");
  if (probe.output.find("found no GPU") == std::string::npos) return;
#ifdef FP4CHECK_REQUIRE_GPU
  FAIL() << probe.output;
#else
  GTEST_SKIP() << probe.output;
#endif
}

}  // namespace fp4check::test
