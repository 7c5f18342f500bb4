#include <unistd.h>

#include <cstdlib>

#include "cases/sources/case_file.hpp"
#include "cli/program.hpp"
#include "kernels/exit_guard.hpp"

namespace {

// As installed; else by the link in the build folder, or in the checkout that was copied with it.
std::filesystem::path find_own_cases() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  std::filesystem::path installed = own.parent_path() / "share/fp4check/cases";
  for (const std::filesystem::path& folder : {installed, own / "cases", own.parent_path() / "cases"}) {
    if (std::filesystem::exists(folder / fp4check::kMustPassFile, ignored)) return folder;
  }
  return installed;
}

}  // namespace

// These two run no handlers, so a plugin gets ours in place of the C library's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" void _exit(int status) { fp4check::exit_at_once(status); }
extern "C" void _Exit(int status) noexcept { fp4check::exit_at_once(status); }
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) { return fp4check::run_program({argv, argv + argc}, {find_own_cases()}); }
