// Bugs in the grouped kernels. The first four are those that TransformerEngine's grouped dequantize was
// tested with.
#include "device/mutants/plant.hpp"

namespace fp4check::device::mutants {
namespace {

struct AmaxOfGroupZero : Bf16Steps {
  static FP4CHECK_STEP int amax_index(int /*group*/, bool /*shared*/) { return 0; }
};
const bool amax_of_group_zero = plant<AmaxOfGroupZero, GroupedDequantizeOp>(
    "grouped_dequantize", {"amax-of-group-0", "offsets", "every group reads the amax of group 0"});

struct GroupLookupOffByOne : Bf16Steps {
  static FP4CHECK_STEP int group_of_band(const GroupStart* starts, int count, std::int64_t band) {
    return GroupSteps::group_of_band(starts, count, larger<std::int64_t>(band - 1, 0));
  }
};
const bool group_lookup_off_by_one = plant<GroupLookupOffByOne, GroupedDequantizeOp>(
    "grouped_dequantize",
    {"group-lookup-off-by-one", "offsets", "a group's first rows are looked up in the group before"});

struct DataSizedInBytes : Bf16Steps {
  static FP4CHECK_STEP std::int64_t data_offset(std::int64_t row, std::int64_t row_stride, std::int64_t col) {
    return (row * row_stride + col) >> 1;
  }
};
const bool data_sized_in_bytes = plant<DataSizedInBytes, GroupedDequantizeOp>(
    "grouped_dequantize",
    {"data-sized-in-bytes", "offsets", "a row's length in bytes is taken for its length in elements", "exact",
     "strides=compact"});

struct MissingAmaxIsOne : Bf16Steps {
  static FP4CHECK_STEP float missing_amax(const ScaleFormat& /*format*/) { return 1; }
};
const bool missing_amax_is_one = plant<MissingAmaxIsOne, GroupedDequantizeOp>(
    "grouped_dequantize", {.id = "missing-amax-is-1",
                           .fault_class = "global-scale",
                           .what = "a missing amax is taken as 1, not as 6*448",
                           .only_with = "global_scope=none"});

const bool groups_share_a_global = plant<AmaxOfGroupZero, GroupedQuantizeOp>(
    "grouped_quantize",
    {"groups-share-a-global", "fused-scales", "every group is quantized under the first group's amax"});

struct GroupTilesShareRows : Bf16Steps {
  static FP4CHECK_STEP std::int64_t first_scale_row(ScaleOffsetRule /*rule*/, std::int64_t /*group*/,
                                                    std::int64_t first_row, std::int64_t /*padded_before*/) {
    return round_up(first_row, 128);
  }
};
const bool group_tiles_share_rows = plant<GroupTilesShareRows, GroupedDequantizeOp>(
    "grouped_dequantize",
    {"padding-not-accumulated", "offsets", "a group's tiles start at its own offset, rounded up to 128",
     "exact", "scale_layout=128x4 scale_offsets=packed"});

struct FlashInferRuleOffByOne : Bf16Steps {
  static FP4CHECK_STEP std::int64_t first_scale_row(ScaleOffsetRule rule, std::int64_t group,
                                                    std::int64_t first_row, std::int64_t padded_before) {
    return rule == ScaleOffsetRule::packed ? padded_before : round_up(first_row + 128 * group, 128);
  }
};
const bool flashinfer_rule_off_by_one = plant<FlashInferRuleOffByOne, GroupOffsetsOp>(
    "group_offsets",
    {"flashinfer-rule-off-by-one", "offsets", "FlashInfer's rule leaves 128 rows for each group, not 127"});

struct OffsetsAlways32Bits : Bf16Steps {
  static FP4CHECK_STEP std::int64_t read_index(const void* array, IndexType /*type*/, int index) {
    return GroupSteps::read_index(array, IndexType::i32, index);
  }
};
const bool offsets_always_32_bits = plant<OffsetsAlways32Bits, GroupedAmaxOp>(
    "grouped_amax", {"offsets-always-32-bits", "offsets", "64-bit offsets are read as 32-bit ones"});

struct OffsetInsideARowAccepted : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t offset_faults(int group, std::int64_t start, std::int64_t end,
                                                   std::int64_t limit, std::int64_t /*per_row*/) {
    return GroupSteps::offset_faults(group, start, end, limit, 1);
  }
};
const bool offset_inside_a_row_accepted = plant<OffsetInsideARowAccepted, GroupedDequantizeOp>(
    "grouped_dequantize",
    {"offset-inside-a-row-accepted", "offsets", "an offset off a row boundary is not reported"});

struct NextOffsetPrefetched : Bf16Steps {
  static FP4CHECK_STEP std::int64_t read_index(const void* array, IndexType type, int index) {
    [[maybe_unused]] const std::int32_t next = static_cast<const volatile std::int32_t*>(
        array)[std::int64_t{index + 1} * (type == IndexType::i32 ? 1 : 2)];
    return GroupSteps::read_index(array, type, index);
  }
};
const bool next_offset_prefetched = plant<NextOffsetPrefetched, GroupedDequantizeOp>(
    "grouped_dequantize", {.id = "discarded-over-read",
                           .fault_class = "bounds",
                           .what = "one offset past the last is read, and not used",
                           .check = "memory",
                           .faults = true});

struct EmptyGroupsNotSkipped : Bf16Steps {
  static FP4CHECK_STEP int group_of_band(const GroupStart* starts, int count, std::int64_t band) {
    const int group = GroupSteps::group_of_band(starts, count, band);
    return group > 0 && starts[group - 1].band == band ? group - 1 : group;
  }
};
const bool empty_groups_not_skipped = plant<EmptyGroupsNotSkipped, GroupedQuantizeOp>(
    "grouped_quantize",
    {"empty-group-takes-a-tile", "empty-group", "an empty group is given the first tile of the next"});

struct EmptyGroupIsBad : Bf16Steps {
  static FP4CHECK_STEP std::uint32_t offset_faults(int group, std::int64_t start, std::int64_t end,
                                                   std::int64_t limit, std::int64_t per_row) {
    return GroupSteps::offset_faults(group, start, end, limit, per_row) |
           (end == start ? kStatusDecreasing : 0);
  }
};
const bool empty_group_is_bad = plant<EmptyGroupIsBad, GroupedAmaxOp>(
    "grouped_amax", {"empty-group-is-bad", "empty-group", "equal offsets are reported as decreasing"});

struct EmptyGroupHasScales : Bf16Steps {
  static FP4CHECK_STEP std::int64_t padded_rows(std::int64_t rows, ScaleLayout layout) {
    return GroupSteps::padded_rows(layout == ScaleLayout::linear ? rows : larger<std::int64_t>(rows, 1),
                                   layout);
  }
};
const bool empty_group_has_scales = plant<EmptyGroupHasScales, GroupOffsetsOp>(
    "group_offsets", {"empty-group-has-scales", "empty-group", "an empty group takes a row of scale tiles"});

}  // namespace
}  // namespace fp4check::device::mutants
