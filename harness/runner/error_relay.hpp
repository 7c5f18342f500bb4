// Passes a child's standard error on, and remembers a failed assertion or an uncaught exception in it.
// CUDA prints the text of an assertion that failed on the GPU, and has no call that returns it.
#pragma once

#include <array>
#include <string>

namespace fp4check {

class ErrorRelay {
 public:
  ErrorRelay();
  ErrorRelay(const ErrorRelay&) = delete;
  ErrorRelay& operator=(const ErrorRelay&) = delete;
  ~ErrorRelay();

  // In the child.
  void capture() const;
  // In the parent. It does not wait.
  void pass_on();
  // `cause`, with the last such line after it if there was one.
  [[nodiscard]] std::string with_last_words(const std::string& cause);

 private:
  std::array<int, 2> ends_{};
  std::string tail_;
};

}  // namespace fp4check
