// Keeps a plugin that runs in this process from ending it with the status 0.
#pragma once

#include <sys/types.h>

namespace fp4check {

// While this exists, exit() and quick_exit() end the process as a failure, whatever status they are given.
class ExitGuard {
 public:
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

 private:
  pid_t guarded_before_;
};

// After a guard: unless it is 0, the process ends with this status, whatever a plugin's destructors do.
void hold_exit_status(int status);

// What _exit() does, but under the guard. Only a program can put it in the place of that.
[[noreturn]] void exit_at_once(int status);

}  // namespace fp4check
