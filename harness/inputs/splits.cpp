#include "inputs/splits.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fp4check {
namespace {

using Counts = std::vector<std::int64_t>;

bool is_meant_empty(Split split, std::int64_t group, std::int64_t groups) {
  if (split == Split::empty_first) return group == 0;
  if (split == Split::empty_last) return group == groups - 1;
  if (split == Split::empty_adjacent) return group == groups / 2 || group == groups / 2 - 1;
  if (split == Split::empty_around) return group != groups / 2;
  if (split == Split::aligned_with_empty) return group % 3 == 1;
  return split == Split::all_empty;
}

// Deals `units` out unevenly. Each open group gets one first, while they last.
Counts deal(std::int64_t units, const std::vector<bool>& open, Random& random) {
  Counts counts(open.size());
  std::vector<std::size_t> takers;
  for (std::size_t group = 0; group < open.size(); ++group) {
    if (open[group]) takers.push_back(group);
  }
  if (takers.empty()) return counts;
  const std::int64_t floor = units >= std::ssize(takers) ? 1 : 0;
  const std::int64_t spare = units - floor * std::ssize(takers);
  Counts cuts{0, spare};
  for (std::size_t i = 1; i < takers.size(); ++i) cuts.push_back(random.between(0, spare));
  std::ranges::sort(cuts);
  for (std::size_t i = 0; i < takers.size(); ++i) counts[takers[i]] = floor + cuts[i + 1] - cuts[i];
  return counts;
}

// Groups start level, and each of a pair takes up to all of the other's share.
Counts trade_in_pairs(std::int64_t units, std::int64_t groups, Random& random) {
  const std::int64_t share = units / groups;
  Counts counts(groups, share);
  for (std::int64_t group = 0; group < groups; ++group) {
    if (group < units % groups) ++counts[group];
    if (group % 2 == 0) continue;
    const std::int64_t taken = random.between(-share, share);
    counts[group - 1] -= taken;
    counts[group] += taken;
  }
  return counts;
}

Counts make_counts(const SplitRequest& request, const InputSource& source) {
  const Split split = request.split;
  if (split == Split::equal || (split == Split::even && !source.second)) {
    Counts equal(request.groups, request.rows / request.groups);
    return equal;
  }
  Random random = source.random.fork("split");
  std::vector<bool> open(request.groups);
  for (std::int64_t g = 0; g < request.groups; ++g) open[g] = !is_meant_empty(split, g, request.groups);
  if (source.second) {
    // One full group becomes empty, and the empty ones fill.
    const auto full = std::find(open.begin(), open.end(), true) - open.begin();
    open.assign(request.groups, true);
    if (full < request.groups && request.groups > 1) open[full] = false;
  }
  const std::int64_t multiple = group_rows_multiple(request);
  std::int64_t units = request.rows / multiple;
  if (source.second || split == Split::spare_rows || split == Split::aligned_with_empty) {
    units -= std::min(units, random.between(1, std::max<std::int64_t>(units / 3, 1)));
  }
  Counts counts = split == Split::moderate && !source.second ? trade_in_pairs(units, request.groups, random)
                                                             : deal(units, open, random);
  for (std::int64_t& count : counts) count *= multiple;
  return counts;
}

void spoil(const SplitRequest& request, Counts& offsets, Random random) {
  const std::int64_t end = request.rows * request.per_row;
  const std::int64_t inner = (request.groups + 1) / 2;
  if (request.split == Split::decreasing) {
    offsets[inner - 1] = end;
    offsets[inner] = 0;
  }
  if (request.split == Split::past_the_end) offsets.back() = end + request.per_row;
  if (request.split == Split::negative) offsets[inner] = -request.per_row;
  if (request.split == Split::late_start) offsets.front() = request.per_row;
  if (request.split == Split::inside_a_row) offsets[inner] += offsets[inner] == end ? -8 : 8;
  if (request.split == Split::wild) {
    const std::int64_t top = request.dtype == FP4CHECK_I32 ? INT32_MAX : INT64_MAX;
    for (std::int64_t& offset : offsets) offset = random.one_in(2) ? top - random.between(0, 9) : -top - 1;
  }
}

}  // namespace

std::int64_t group_rows_multiple(const SplitRequest& request) {
  if (request.split == Split::equal) return request.rows / request.groups;
  const bool is_aligned = request.split == Split::aligned || request.split == Split::aligned_with_empty;
  return std::lcm(is_aligned ? kAlignedSplitRows : 1, request.row_multiple);
}

Indices make_offsets(const SplitRequest& request, const InputSource& source) {
  const Counts counts = make_counts(request, source);
  Counts offsets{0};
  for (const std::int64_t count : counts) offsets.push_back(offsets.back() + count * request.per_row);
  if (!source.second) spoil(request, offsets, source.random.fork("spoil"));
  return offsets;
}

Indices make_masks(const SplitRequest& request, const InputSource& source) {
  const std::int64_t slot = request.rows / request.groups;
  if (request.split == Split::equal || (request.split == Split::even && !source.second))
    return Counts(request.groups, slot);
  const std::int64_t multiple = group_rows_multiple(request);
  const std::int64_t most = slot / multiple;
  Random random = source.random.fork("split");
  Counts counts;
  bool is_first_open = true;
  for (std::int64_t g = 0; g < request.groups; ++g) {
    const bool is_open = !is_meant_empty(request.split, g, request.groups);
    std::int64_t units = is_open || source.second ? random.between(std::min<std::int64_t>(most, 1), most) : 0;
    // One group is full, and then empty.
    if (is_open && request.groups > 1 && std::exchange(is_first_open, false))
      units = source.second ? 0 : most;
    counts.push_back(units * multiple);
  }
  if (is_bad(request.split) && !source.second)
    counts.back() = request.split == Split::negative ? -1
                    : request.split == Split::wild   ? INT32_MAX
                                                     : slot + 1;
  return counts;
}

}  // namespace fp4check
