// Judges a grouped GEMM's offsets on the device, and lists where each group starts.
#pragma once

#include "device/ops/gemm/gemm_tiling.hpp"

namespace fp4check::device {

// Groups along K. In its GroupSums, rows are elements of K, and scale rows are blocks with their padding.
template <class Steps>
struct FindRangesOfK {
  Groups groups;
  std::int64_t k;
  int block;
  std::int64_t padded_block_capacity;
  GroupStart* starts;

  [[nodiscard]] FP4CHECK_STEP GroupSums read(int group) const {
    std::int64_t length = k / groups.count;
    if (groups.offsets != nullptr) {
      const std::int64_t start = Steps::read_index(groups.offsets, groups.offsets_type, group);
      const std::int64_t end = Steps::read_index(groups.offsets, groups.offsets_type, group + 1);
      if (const std::uint32_t faults = Steps::offset_faults(group, start, end, k, block); faults != 0) {
        Steps::report_bad_group(groups.status, faults);
        return {0, 0, 0, 1};
      }
      length = end - start;
    }
    return {length, round_up(length / block, 4), ceil_div(length, kPaddedLength), 0};
  }

  FP4CHECK_STEP void write(int group, const GroupSums& before, const GroupSums& own,
                           const GroupSums& total) const {
    if (total.bad_groups == 0 && own.rows > 0 && before.scale_rows + own.scale_rows > padded_block_capacity) {
      Steps::report_bad_group(groups.status, kStatusScalesTooSmall);
    }
    const bool usable = total.bad_groups == 0 && total.scale_rows <= padded_block_capacity;
    const auto start_after = [&](const GroupSums& sums, std::int64_t length) {
      return usable ? GroupStart{sums.rows, sums.scale_rows, sums.bands, length} : GroupStart{};
    };
    starts[group] = start_after(before, own.rows);
    if (group + 1 == groups.count) starts[group + 1] = start_after(total, 0);
  }
};

inline std::int64_t padded_block_capacity(const ConstNvfp4Matrix& matrix) {
  const bool any_fits = matrix.scales.layout == ScaleLayout::linear || matrix.rows == 0;
  return any_fits ? INT64_MAX
                  : matrix.scales.bytes / round_up(matrix.rows, layout_rows(matrix.scales.layout));
}

template <class Steps, class Launcher>
Status find_ranges_of_k(const GemmProblem& p, GroupStart* starts, const Launcher& launcher) {
  const Groups& groups = p.groups;
  const std::int64_t blocks = p.b_format().blocks(p.k());
  const std::int64_t capacity =
      smaller(padded_block_capacity(*p.quantized_a()), padded_block_capacity(*p.plain_b()));
  const bool equal = groups.offsets == nullptr;
  const Status status = first_error(
      {require(is_compact(*p.quantized_a()) && is_compact(*p.plain_b()),
               "groups along K are compact, so a row stride must be that of a whole row"),
       require(groups.offsets_unit == OffsetsUnit::rows && groups.scale_offsets == ScaleOffsetRule::packed,
               "groups along K take offsets in rows, which index K, and packed scales"),
       require(groups.counts == nullptr, "groups along K take no counts"),
       check(GroupedShape{groups, 0, p.k(), ScaleLayout::linear, INT64_MAX}),
       require(!equal || blocks % groups.count == 0,
               "without offsets, K must be whole blocks for each group"),
       require(!equal || groups.count * round_up(blocks / groups.count, 4) <= capacity,
               "the buffer of tiled scales is too small for its groups' padding")});
  if (!status.ok()) return status;
  return run_scan(launcher, groups.count,
                  FindRangesOfK<Steps>{groups, p.k(), 1 << p.b_format().block_shift, capacity, starts});
}

template <class Steps, class Launcher>
Status find_ranges_of_m(const GemmProblem& p, int band_height, GroupStart* starts, const Launcher& launcher) {
  const ConstNvfp4Matrix a = p.quantized_a() != nullptr ? *p.quantized_a() : ConstNvfp4Matrix{};
  GroupedShape shape{p.groups, p.m(), p.k(), a.scales.layout, scale_row_capacity(a), band_height, false};
  if (p.quantized_a() == nullptr)
    shape.groups.scale_offsets = ScaleOffsetRule::packed;  // No scales to place.
  if (const Status status = check(shape); !status.ok()) return status;
  return run_scan(launcher, p.groups.count, FindGroupStarts<Steps>{shape, starts});
}

}  // namespace fp4check::device
