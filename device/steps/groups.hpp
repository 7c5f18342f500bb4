// Steps that read and judge group offsets, and find a band's group.
#pragma once

#include "device/steps/indexing.hpp"
#include "fp4check/device/grouped.hpp"

namespace fp4check::device {

// Where a group starts. One more record follows the last group.
struct GroupStart {
  std::int64_t row;
  std::int64_t scale_row;
  std::int64_t band;
  std::int64_t rows;              // Its own. A masked group ends before the next one starts.
  std::int64_t columnwise_block;  // The blocks of the earlier groups' columns, with their padding.
};

// A GPU divides slowly, and the divisors of a scan are mostly 1.
FP4CHECK_STEP std::int64_t quotient(std::int64_t value, std::int64_t divisor) {
  return divisor > 1 ? value / divisor : value;
}

struct GroupSteps {
  static FP4CHECK_STEP std::int64_t read_index(const void* array, IndexType type, int index) {
    return type == IndexType::i32 ? static_cast<const std::int32_t*>(array)[index]
                                  : static_cast<const std::int64_t*>(array)[index];
  }

  // The status bits of a group from `start` to `end`, in a matrix that ends at `limit`.
  static FP4CHECK_STEP std::uint32_t offset_faults(int group, std::int64_t start, std::int64_t end,
                                                   std::int64_t limit, std::int64_t per_row) {
    const bool outside = smaller(start, end) < 0 || larger(start, end) > limit || (group == 0 && start != 0);
    return (end < start ? kStatusDecreasing : 0) | (outside ? kStatusOutOfRange : 0) |
           (per_row > 1 && (start % per_row != 0 || end % per_row != 0) ? kStatusInsideARow : 0);
  }

  // Of a masked group, whose count is within its `slot`.
  static FP4CHECK_STEP std::int64_t masked_rows(std::int64_t count, std::int64_t /*slot*/) { return count; }

  static FP4CHECK_STEP void report_bad_group(std::uint32_t* status, std::uint32_t faults) {
    atomic_or_and_add(status, faults, kStatusBadGroup);
  }

  static FP4CHECK_STEP std::int64_t padded_rows(std::int64_t rows, ScaleLayout layout) {
    return round_up(rows, layout_rows(layout));
  }

  static FP4CHECK_STEP std::int64_t first_scale_row(ScaleOffsetRule rule, std::int64_t group,
                                                    std::int64_t first_row, std::int64_t padded_rows_before) {
    return rule == ScaleOffsetRule::packed ? padded_rows_before : round_up(first_row + 127 * group, 128);
  }

  // In bytes. Each group's columnwise output is a matrix of its own, of `cols` rows before their padding.
  static FP4CHECK_STEP std::int64_t columnwise_data_start(const GroupStart& start, std::int64_t cols) {
    return start.row * cols >> 1;
  }

  static FP4CHECK_STEP std::int64_t columnwise_scale_start(const GroupStart& start,
                                                           std::int64_t padded_cols) {
    return start.columnwise_block * padded_cols;
  }

  // The last group that starts at or before `band`, which skips empty groups.
  static FP4CHECK_STEP int group_of_band(const GroupStart* starts, int count, std::int64_t band) {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (starts[middle].band <= band ? low : high) = middle;
    }
    return low;
  }

  static FP4CHECK_STEP int amax_index(int group, bool shared) { return shared ? 0 : group; }
};

}  // namespace fp4check::device
