#include "kernels/exit_guard.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "util/errors.hpp"
#include "util/files.hpp"

namespace fp4check {
namespace {

// A child that is forked is not guarded.
std::atomic<pid_t> guarded_process = 0;
std::atomic<int> held_status = 0;

[[noreturn]] void end_process(int status) {
  syscall(SYS_exit_group, status);
  std::abort();
}

void fail_if_guarded() {
  if (guarded_process != getpid()) return;
  fcloseall();  // As exit() would.
  if (held_status != 0) end_process(held_status);
  write_all(STDERR_FILENO,
            "fp4check: a kernel called exit(), so there is no report; without --in-process, that is a "
            "failure of its case\n");
  end_process(static_cast<int>(Exit::nonconforming));
}

}  // namespace

ExitGuard::ExitGuard() : guarded_before_(guarded_process.exchange(getpid())) {
  [[maybe_unused]] static const bool is_registered =
      std::atexit(fail_if_guarded) == 0 && std::at_quick_exit(fail_if_guarded) == 0;
}

ExitGuard::~ExitGuard() { guarded_process = guarded_before_; }

void hold_exit_status(int status) {
  held_status = status;
  guarded_process = status != 0 ? getpid() : 0;
}

void exit_at_once(int status) {
  fail_if_guarded();
  end_process(status);
}

}  // namespace fp4check
