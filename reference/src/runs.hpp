// A compact matrix is one long row of blocks, which the models cut into runs.
#pragma once

#include <algorithm>
#include <cstdint>

#include "execution.hpp"
#include "fp4check/reference/internal/formula.hpp"

namespace fp4check::reference {

constexpr std::int64_t run_count(std::int64_t elements) {
  return (elements + kRunElements - 1) / kRunElements;
}

// Calls body(first element, element count) for each run.
template <class Body>
void for_each_run(std::int64_t elements, const Body& body) {
  parallel_for(run_count(elements), kRunElements, [&](std::int64_t run) {
    const std::int64_t first = run * kRunElements;
    body(first, std::min(kRunElements, elements - first));
  });
}

}  // namespace fp4check::reference
