// Data and scale offsets from row counts.
#pragma once

#include "device/ops/groups/group_plan.hpp"

namespace fp4check::device {

template <class Steps>
struct SumCounts {
  GroupCounts counts;
  GroupOffsets out;

  [[nodiscard]] FP4CHECK_STEP GroupSums read(int group) const {
    const std::int64_t count = Steps::read_index(counts.rows_of_group, counts.type, group);
    // Capped just past the matrix, so that no sum overflows.
    const std::int64_t rows = smaller(larger<std::int64_t>(count, 0), counts.rows + 1);
    return {rows, Steps::padded_rows(rows, out.scale_layout), 0, count < 0 ? 1 : 0};
  }

  FP4CHECK_STEP void write(int group, GroupSums before, GroupSums own, const GroupSums& total) const {
    const std::uint32_t faults = (own.bad_groups != 0 ? kStatusDecreasing : 0) |
                                 (before.rows + own.rows > counts.rows ? kStatusOutOfRange : 0);
    if (faults != 0) Steps::report_bad_group(out.status, faults);
    if (total.bad_groups != 0 || total.rows > counts.rows) before = own = {};
    const std::int64_t scale_row =
        Steps::first_scale_row(out.scale_offsets, group, before.rows, before.scale_rows);
    write_entry(group, before.rows, scale_row);
    if (group + 1 == counts.count) write_entry(group + 1, before.rows + own.rows, scale_row + own.scale_rows);
  }

 private:
  FP4CHECK_STEP void write_entry(int index, std::int64_t row, std::int64_t scale_row) const {
    if (out.unit == OffsetsUnit::elements) {
      row *= counts.cols;
      scale_row *= padded_blocks(out.scale_layout, counts.cols / kBlockSize);
    }
    if (counts.type == IndexType::i32) {
      static_cast<std::int32_t*>(out.data)[index] = static_cast<std::int32_t>(row);
      static_cast<std::int32_t*>(out.scales)[index] = static_cast<std::int32_t>(scale_row);
    } else {
      static_cast<std::int64_t*>(out.data)[index] = row;
      static_cast<std::int64_t*>(out.scales)[index] = scale_row;
    }
  }
};

template <class Steps, class Launcher>
Status run_group_offsets(const GroupCounts& counts, const GroupOffsets& out, Stream stream) {
  const Status status = first_error({check_group_count(counts.count), check_shape(counts.rows, counts.cols),
                                     check_rule(out.scale_offsets, out.scale_layout),
                                     require(counts.rows_of_group != nullptr && out.data != nullptr &&
                                                 out.scales != nullptr && out.status != nullptr,
                                             "the counts, an array of offsets or the status word is null")});
  if (!status.ok()) return status;
  const bool in_elements = out.unit == OffsetsUnit::elements;
  const std::int64_t last_scale_row =
      counts.rows + std::int64_t{layout_rows(out.scale_layout)} * counts.count;
  const std::int64_t largest =
      in_elements ? larger(counts.rows * counts.cols,
                           last_scale_row * padded_blocks(out.scale_layout, counts.cols / kBlockSize))
                  : last_scale_row;
  if (counts.type == IndexType::i32 && largest > INT32_MAX) {
    return require(false, "the offsets of this matrix may not fit in 32 bits");
  }
  return run_scan(Launcher{stream}, counts.count, SumCounts<Steps>{counts, out});
}

struct GroupOffsetsOp {
  static constexpr auto kShipped = &group_offsets;

  template <class Steps, class Launcher>
  static Status run(const GroupCounts& counts, const GroupOffsets& offsets, Stream stream) {
    return run_group_offsets<Steps, Launcher>(counts, offsets, stream);
  }
};

}  // namespace fp4check::device
