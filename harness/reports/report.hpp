// Everything that a run found.
#pragma once

#include "cases/sources/expansion.hpp"
#include "conformance/must_pass.hpp"
#include "runner/plan.hpp"

namespace fp4check {

struct CaseFacts {
  std::string features;    // Those not at their default: "key=value key=value".
  bool must_pass = false;  // It is on the list, and none of its checks or kernels was cut off.
};

struct Report {
  Facts machine;  // Backend, GPU, driver, toolkit and CPU.
  Facts run;      // Version, commit, command, seed, what was selected, start and duration.
  std::size_t cases_selected = 0;
  Requirements required;
  std::vector<KernelName> kernels;
  std::vector<LeftOut> left_out;
  std::map<std::string, CaseFacts> cases;
  std::vector<Result> results;  // Those of one case are adjacent, and within it, those of one kernel.
};

class Tally {
 public:
  void add(Status status) { ++counts_[status]; }
  [[nodiscard]] std::int64_t operator[](Status status) const {
    return counts_.contains(status) ? counts_.at(status) : 0;
  }
  [[nodiscard]] std::int64_t failures() const {
    return (*this)[Status::fail] + (*this)[Status::crash] + (*this)[Status::timeout];
  }
  [[nodiscard]] const std::map<Status, std::int64_t>& counts() const { return counts_; }
  // "12 pass, 1 fail"
  [[nodiscard]] std::string in_words() const;

 private:
  std::map<Status, std::int64_t> counts_;
};

Tally tally_of(std::span<const Result> results);
std::vector<std::span<const Result>> by_case(const std::vector<Result>& results);
std::vector<std::span<const Result>> by_case_and_kernel(const std::vector<Result>& results);
std::string op_of(const Result& result);

// A failure as the terminal shows it. `folder` is the report's, for the path of the dump.
std::string failure_text(const Result& result, const std::filesystem::path& folder = {});

}  // namespace fp4check
