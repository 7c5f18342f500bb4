// Where an output is wrong, small enough for a report.
#pragma once

#include "op/compare.hpp"

namespace fp4check {

// reports/report.schema.json describes the members.
struct DifferenceMap {
  std::string tensor;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t cell_rows = 1;
  std::int64_t cell_cols = 1;
  Strings cells;
  std::int64_t block_cols = 0;
  std::int64_t tile_rows = 0;
  std::int64_t tile_cols = 0;
  Indices group_starts;
  std::vector<WrongElement> samples;
};

// One for each output with a wrong element. `tile` is the kernel's, in the dimensions of the op's shape.
std::vector<DifferenceMap> difference_maps(const Evidence& evidence, const CompareRule& rule,
                                           const Indices& tile);

}  // namespace fp4check
