// The program's exit statuses, and the errors that lead to them. Any other exception is an internal error.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fp4check {

enum class Exit { conforming = 0, nonconforming = 1, bad_input = 2, internal_error = 3, incomplete = 4 };

class Error : public std::runtime_error {
 public:
  Error(Exit status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Exit status() const { return status_; }
  void prefix(const std::string& where) {
    static_cast<std::runtime_error&>(*this) = std::runtime_error(where + ": " + what());
  }

 private:
  Exit status_;
};

// The inputs allow so many results that nothing can be said of an output. That is never a pass.
struct NoVerdict : Error {
  explicit NoVerdict(const std::string& why) : Error(Exit::bad_input, "no verdict: " + why) {}
};

template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(Exit::bad_input, fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `action`, and puts `where` (a file, a line) before the message of any Error, whose type stays.
template <class Action>
auto in_context(const std::string& where, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.prefix(where);
    throw;
  }
}

// For a system call, which leaves its reason in errno.
inline void require_system(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace fp4check
