// Plants a bug around a production kernel's launch.
#pragma once

#include "device/mutants/catalogue.hpp"
#include "device/mutants/sites.hpp"

namespace fp4check::device::mutants {

// Adds to the bug that was planted last. The wrapper holds no state, and is called with the production
// function and the arguments.
template <class Op, class Wrapper>
bool wrap_too(Wrapper /*wrapper*/) {
  catalogue().back().host->replace<Op, Wrapper>();
  catalogue().back().cuda->replace<Op, Wrapper>();
  return true;
}

template <class Op, class Wrapper>
bool wrap(const char* op, const Bug& bug, Wrapper wrapper) {
  add_bug(bug, op);
  return wrap_too<Op>(wrapper);
}

}  // namespace fp4check::device::mutants
