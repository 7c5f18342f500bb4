// The checks that other NVFP4 suites use, as docs/guides/planted-bugs.md describes them.
#pragma once

#include "op/op.hpp"

namespace fp4check::test {

struct OtherCheck {
  std::string name;
  Strings ops;
  // Of the values of one output, beside the right ones.
  bool (*accepts)(const std::vector<double>& got, const std::vector<double>& wanted);
  void (*change_inputs)(Tensors& inputs) = nullptr;
  bool replays_a_graph = false;
};

const std::vector<OtherCheck>& other_checks();

}  // namespace fp4check::test
