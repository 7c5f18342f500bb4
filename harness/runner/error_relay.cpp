#include "runner/error_relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "util/errors.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace fp4check {
namespace {

// How std::terminate starts the line with an exception's message.
constexpr std::string_view kUncaught = "  what():  ";

}  // namespace

ErrorRelay::ErrorRelay() {
  require_system(pipe2(ends_.data(), O_CLOEXEC) == 0, "pipe");
  fcntl(ends_[0], F_SETFL, O_NONBLOCK);
}

ErrorRelay::~ErrorRelay() {
  pass_on();
  for (const int end : ends_) close(end);
}

void ErrorRelay::capture() const { dup2(ends_[1], STDERR_FILENO); }

void ErrorRelay::pass_on() {
  std::array<char, 1 << 16> chunk;  // All that a pipe holds.
  const ssize_t count = read(ends_[0], chunk.data(), chunk.size());
  if (count <= 0) return;
  static_cast<void>(write_all(STDERR_FILENO, std::string(chunk.data(), count)));
  tail_.append(chunk.data(), count);
  if (tail_.size() > chunk.size()) tail_.erase(0, tail_.size() - chunk.size());
}

std::string ErrorRelay::with_last_words(const std::string& cause) {
  pass_on();
  std::string last;
  for (const std::string& line : split(tail_, "\n")) {
    if (line.find("Assertion `") != std::string::npos) last = line;
    if (line.starts_with(kUncaught)) last = "uncaught exception: " + line.substr(kUncaught.size());
  }
  return last.empty() ? cause : cause + ": " + printable(last);
}

}  // namespace fp4check
