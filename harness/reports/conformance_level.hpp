// What a report may claim of each kernel, and of each of its features.
#pragma once

#include "reports/report.hpp"

namespace fp4check {

struct ConformanceLevel {
  enum class State {
    conforms,
    passed,  // The cases that ran passed, but they are not enough.
    failed,
    waived,
    not_run,
  };

  State state = State::not_run;
  std::int64_t passed = 0;  // Cases.
  std::int64_t failed = 0;  // Likewise, with the waived ones.
};

std::string name_of(ConformanceLevel::State state);

struct KernelConformance {
  KernelName kernel;
  ConformanceLevel overall;
  std::map<std::string, ConformanceLevel> features;  // By "key=value".
};

// Of the kernels that have results. One conforms, on a GPU and with the list's seed, where each must-pass
// case passed all its checks or lies outside its claims, and no case failed.
std::vector<KernelConformance> conformance_of(const Report& report);

}  // namespace fp4check
