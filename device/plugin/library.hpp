// Adapters reach our functions through a Library, so that the shipped kernels, their host loops and their
// planted bugs all meet the harness in the same way.
//
// Each function has a struct beside its code, such as QuantizeOp, with
//   kShipped                the function that the library ships;
//   run<Steps, Launcher>()  the same, for any steps and any launcher;
//   Plan                    optionally, the struct of the function that plans it.
#pragma once

#include <any>
#include <type_traits>
#include <vector>

#include "device/host/launcher.hpp"
#include "device/steps/production.hpp"
#include "fp4check/plugin.h"

namespace fp4check::device {

template <class Op, class Pointer = std::remove_const_t<decltype(Op::kShipped)>>
struct Function;

template <class Op, class Result, class... Arguments>
struct Function<Op, Result (*)(Arguments...)> {
  using Original = Result (*)(Arguments...);

  Original original = nullptr;
  Result (*replacement)(Original, Arguments...) = nullptr;

  Result operator()(Arguments... arguments) const {
    return replacement != nullptr ? replacement(original, arguments...) : original(arguments...);
  }

  template <class Wrapper>
  static Result call_wrapper(Original wrapped, Arguments... arguments) {
    return Wrapper{}(wrapped, arguments...);
  }
};

class Library {
 public:
  explicit Library(fp4check_backend backend) : backend_(backend) {}

  [[nodiscard]] fp4check_backend backend() const { return backend_; }

  template <class Op>
  [[nodiscard]] Function<Op> function() const {
    Function<Op> found;
    for (const std::any& each : replaced_) {
      if (const auto* replaced = std::any_cast<Function<Op>>(&each)) found = *replaced;
    }
    found.original = Op::template run<ProductionSteps, HostLauncher>;
#ifdef FP4CHECK_HAVE_CUDA
    if (backend_ == FP4CHECK_CUDA) found.original = Op::kShipped;
#endif
    return found;
  }

  // From now on Wrapper{}(original, arguments...) stands in for the function.
  template <class Op, class Wrapper>
  void replace() {
    replaced_.emplace_back(Function<Op>{nullptr, Function<Op>::template call_wrapper<Wrapper>});
  }

 private:
  fp4check_backend backend_;
  std::vector<std::any> replaced_;
};

const Library& production_library(fp4check_backend backend);

// Of the current GPU: 90 for 9.0, and 0 if there is none.
int gpu_capability();

}  // namespace fp4check::device
