// What follows from a report, in words.
#pragma once

#include "reports/report.hpp"
#include "util/errors.hpp"

namespace fp4check {

struct Verdict {
  Exit exit;
  std::string word;  // conforming, passed, nonconforming or incomplete
  std::string sentence;
};

Verdict verdict_of(const Report& report);

// How this was less than a whole run on a GPU.
Strings scope_of(const Report& report);

// What the kernels were seen to do, those that ran no case, and the waived cases that pass.
Strings notes_of(const Report& report);

}  // namespace fp4check
