// Our kernels, as entries of the plugin interface.
#pragma once

#include <vector>

#include "fp4check/plugin.h"

namespace fp4check::device {

class Library;

// One entry for each op and tactic that `library` implements. They refer to it.
std::vector<fp4check_kernel> kernels_over(const Library& library);

// The production kernels, for every backend in this build.
const fp4check_plugin& production_plugin();

}  // namespace fp4check::device
