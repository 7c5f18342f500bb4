#include "kernels/plugin_calls.hpp"

#include <omp.h>

#include <algorithm>
#include <cfenv>
#include <cfloat>
#include <cmath>
#include <optional>
#include <tuple>

#include "util/errors.hpp"

namespace fp4check {
namespace {

bool flushes_subnormals() {
  std::fenv_t untrapped;
  std::feholdexcept(&untrapped);
  const volatile float least_normal = FLT_MIN;
  const volatile float half = least_normal / 2;
  const volatile bool is_lost = half * 2 == 0;
  std::fesetenv(&untrapped);
  return is_lost;
}

// fegetround() reads only one of the two units of an x86 CPU.
std::tuple<int, float, float> rounding_mode() {
  const volatile float tie = 1.5F;
  return {std::fegetround(), std::nearbyint(tie), std::nearbyint(-tie)};
}

std::optional<std::string> thrown_by(const std::function<void()>& callback) try {
  callback();
  return std::nullopt;
} catch (const std::exception& error) {
  return error.what();
} catch (const char* text) {
  return text != nullptr ? text : "a null pointer";
} catch (const std::string& text) {
  return text;
} catch (...) {
  return "something that is no std::exception";
}

std::filesystem::path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

}  // namespace

PluginCalls::PluginCalls() : folder_(working_folder()) {}

void PluginCalls::make(const char* name, const std::function<void()>& callback) {
  std::fenv_t environment;
  std::fegetenv(&environment);
  const auto rounding = rounding_mode();
  const int traps = fegetexcept();
  const bool flushed = flushes_subnormals();
  const std::optional<std::string> thrown = thrown_by(callback);
  const bool has_moved = working_folder() != folder_;
  for (const auto& [has_changed, what] : {std::pair(rounding_mode() != rounding, "the rounding mode"),
                                          {fegetexcept() != traps, "the floating-point traps"},
                                          {flushes_subnormals() != flushed, "the flushing of subnormals"},
                                          {has_moved, "the working folder"}}) {
    if (has_changed && !contains(changes_, what)) changes_.emplace_back(what);
  }
  std::fesetenv(&environment);
  if (has_moved && !folder_.empty()) std::filesystem::current_path(folder_);
  if (thrown) throw KernelFailure(fmt::format("{} threw an exception: {}", name, printable(*thrown)));
}

void load_guarded(const std::filesystem::path& plugin, const char* name, const std::function<void()>& load) {
  PluginCalls calls;
  try {
    calls.make(name, load);
  } catch (const KernelFailure& failure) {
    reject("{}", failure.what());
  }
  for (const std::string& change : calls.take_changes())
    fmt::print(stderr, "note: loading {} changed {}, which was put back\n", printable(plugin.string()),
               change);
}

void restore_float_environment_of_threads() {
  std::fenv_t environment;
  std::fegetenv(&environment);
  // A team of one would not touch the pool. Any other ends the threads that it does not use.
#pragma omp parallel num_threads(std::max(2, omp_get_max_threads()))
  std::fesetenv(&environment);
}

}  // namespace fp4check
