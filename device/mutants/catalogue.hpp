// The planted bugs, as the harness sees them. docs/guides/planted-bugs.md says how to add one.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "fp4check/plugin.h"

namespace fp4check::device {
class Library;
}

namespace fp4check::device::mutants {

enum class Needs {
  nothing,
  gpu,
  early_launch,  // Programmatic dependent launch, so compute capability 9.0 or higher.
  hopper,        // The tactic of that name, which claims an accumulation model.
  huge_tensor,   // More than 2^32 elements, on a GPU.
};

struct Bug {
  const char* id;
  const char* fault_class;
  const char* what;
  const char* check = "exact";  // The one that must catch it.
  const char* claims = "";      // These replace the clean kernel's.
  Needs needs = Needs::nothing;
  bool faults = false;         // It may be caught by touching unmapped memory.
  const char* only_with = "";  // "key=value": no case without this option may catch it.
  bool unaligned = false;      // It lies in the tactic that takes any alignment.
  int ranks = 1;
};

struct PlantedBug {
  Bug bug;
  std::string op;
  std::string built_for;  // Claims that leave out the types and kernels that do not have the bug.
  std::shared_ptr<Library> host;
  std::shared_ptr<Library> cuda;
};

// Bugs add themselves when the program starts. It is empty in a build without them.
std::deque<PlantedBug>& catalogue();

// A bug of `op` that so far is the production kernel.
PlantedBug& add_bug(const Bug& bug, const char* op);

// The tactic of the production kernel that the bug is planted in.
std::string clean_tactic(const PlantedBug& planted, fp4check_backend backend);

// Every bug as a kernel named by its id, for each backend that can show it.
const fp4check_plugin& mutants_plugin();

}  // namespace fp4check::device::mutants
