// Steps that place one rank's part of a gathered matrix.
#pragma once

#include "device/steps/indexing.hpp"

namespace fp4check::device {

struct ParallelSteps {
  // Whether the scales of matrices with this many rows, end to end, are those of all their rows.
  static constexpr bool scales_concatenate(ScaleLayout layout, std::int64_t rows) {
    return rows % layout_rows(layout) == 0;
  }

  // The bytes from one rank's scales to the next one's.
  static FP4CHECK_STEP std::int64_t scales_of_a_rank(ScaleLayout layout, std::int64_t rows,
                                                     std::int64_t blocks) {
    return round_up(rows, layout_rows(layout)) * padded_blocks(layout, blocks);
  }
};

}  // namespace fp4check::device
