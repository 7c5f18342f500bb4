// Calls into a plugin, so that nothing that it throws or leaves changed reaches another kernel's verdict.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <utility>

#include "util/text.hpp"

namespace fp4check {

// The kernel returned an error, threw, or refused a case within its claims.
struct KernelFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class PluginCalls {
 public:
  PluginCalls();

  // Throws KernelFailure if `callback` throws. The floating-point environment and the working folder are put
  // back.
  void make(const char* name, const std::function<void()>& callback);
  // What had to be put back since this was last called.
  Strings take_changes() { return std::exchange(changes_, {}); }

 private:
  std::filesystem::path folder_;
  Strings changes_;
};

// For a plugin's code that belongs to no kernel. What it throws is bad input, and what it changes is a note.
void load_guarded(const std::filesystem::path& plugin, const char* name, const std::function<void()>& load);

// A host kernel shares OpenMP's threads, and may have changed their environment alone.
void restore_float_environment_of_threads();

}  // namespace fp4check
