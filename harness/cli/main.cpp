#include "cases/sources/case_file.hpp"
#include "cli/program.hpp"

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

int main(int argc, char** argv) { return fp4check::run_program({argv, argv + argc}, {find_own_cases()}); }
