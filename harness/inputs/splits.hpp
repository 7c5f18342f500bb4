// Generators of group boundaries, good and bad.
#pragma once

#include "op/input_source.hpp"
#include "op/option_binder.hpp"

namespace fp4check {

enum class Split {
  uneven,
  equal,  // The call has no offsets.
  even,
  moderate,
  aligned,
  aligned_with_empty,
  empty_first,
  empty_last,
  empty_adjacent,
  empty_around,
  all_empty,
  spare_rows,
  // The offsets are bad from here on.
  decreasing,
  past_the_end,
  negative,
  late_start,
  inside_a_row,
  wild,
};

inline constexpr Choice<Split> kSplits[] = {{"uneven", Split::uneven},
                                            {"equal", Split::equal},
                                            {"even", Split::even},
                                            {"moderate", Split::moderate},
                                            {"aligned", Split::aligned},
                                            {"aligned_with_empty", Split::aligned_with_empty},
                                            {"empty_first", Split::empty_first},
                                            {"empty_last", Split::empty_last},
                                            {"empty_adjacent", Split::empty_adjacent},
                                            {"empty_around", Split::empty_around},
                                            {"all_empty", Split::all_empty},
                                            {"spare_rows", Split::spare_rows},
                                            {"decreasing", Split::decreasing},
                                            {"past_the_end", Split::past_the_end},
                                            {"negative", Split::negative},
                                            {"late_start", Split::late_start},
                                            {"inside_a_row", Split::inside_a_row},
                                            {"wild", Split::wild}};

inline constexpr std::int64_t kAlignedSplitRows = 128;

constexpr bool is_bad(Split split) { return split >= Split::decreasing; }
// Whether all groups start out alike.
constexpr bool is_level(Split split) { return split == Split::equal || split == Split::even; }

struct SplitRequest {
  Split split;
  std::int64_t groups;
  std::int64_t rows;
  std::int64_t per_row = 1;  // Offsets count this many units for each row.
  DType dtype = FP4CHECK_I32;
  std::int64_t row_multiple = 1;
};

// Every group's size is a multiple of this, in both sets of inputs.
std::int64_t group_rows_multiple(const SplitRequest& request);

// groups + 1 offsets. Those of the second inputs are always good, and where the shape allows it they
// differ from the first in which groups are empty.
Indices make_offsets(const SplitRequest& request, const InputSource& source);

// How many rows of its equal slot each group uses. The same holds of the second inputs.
Indices make_masks(const SplitRequest& request, const InputSource& source);

}  // namespace fp4check
