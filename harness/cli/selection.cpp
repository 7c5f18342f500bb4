#include "cli/selection.hpp"

#include <algorithm>

namespace fp4check {
namespace {

std::vector<CaseGroup> groups_of(const CaseSelection& selection) {
  Strings paths = selection.more_cases;
  paths.insert(paths.begin(), selection.cases.empty() ? selection.own_folder : selection.cases);
  std::vector<CaseGroup> groups;
  for (const std::string& path : paths) {
    const std::vector<CaseGroup> more = read_case_files(path);
    if (more.empty()) throw Error(Exit::incomplete, path + ": it has no case");
    groups.insert(groups.end(), more.begin(), more.end());
  }
  return groups;
}

void require_a_match(const std::vector<Case>& cases, Tier tier, const std::string& glob) {
  std::optional<Tier> lowest;
  for (const Case& test : cases) {
    if (matches_any(test.id, {glob})) lowest = std::min(lowest.value_or(test.tier), test.tier);
  }
  if (!lowest)
    throw Error(Exit::incomplete, fmt::format("no case matches '{}'; 'fp4check list' shows the ids", glob));
  if (*lowest <= tier) return;
  throw Error(Exit::incomplete, fmt::format("no case of this tier matches '{}'; add --tier {}", glob,
                                            kTierNames[static_cast<std::size_t>(*lowest)]));
}

}  // namespace

Selected selected_cases(const CaseSelection& selection) {
  const MustPassList must_pass = read_own_must_pass(selection.own_folder / kMustPassFile);
  CaseList list = expand_cases(groups_of(selection), selection.data);
  mark_must_pass(must_pass, list.cases);
  list.cases = for_ranks(std::move(list.cases), selection.ranks);
  Requirements required = requirements_of(must_pass, list.cases);
  const Tier tier = tier_named(selection.tier);
  for (const std::string& glob : selection.filters.empty() ? Strings{"*"} : selection.filters) {
    require_a_match(list.cases, tier, glob);
  }
  list.cases = select_cases(std::move(list.cases), tier, selection.filters);
  const auto reads_it = [](const Case& test) { return static_cast<bool>(test.read_checkpoint); };
  if (!selection.data.empty() && std::ranges::none_of(list.cases, reads_it))
    reject("--data is given, but no selected case takes a checkpoint's tensors");
  return {std::move(list.cases), std::move(list.left_out), std::move(required)};
}

Exit list_command(const CaseSelection& selection) {
  for (const Case& test : selected_cases(selection).cases) fmt::print("{}\n", test.id);
  return Exit::conforming;
}

}  // namespace fp4check
