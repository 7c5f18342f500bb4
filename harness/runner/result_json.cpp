#include "runner/result_json.hpp"

#include "util/errors.hpp"

namespace fp4check {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrongElement, place, context, expected, got)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DifferenceMap, tensor, rows, cols, cell_rows, cell_cols, cells, block_cols,
                                   tile_rows, tile_cols, group_starts, samples)

namespace {

template <class AnyResult, class Visit>
void for_each_optional_member(AnyResult& result, const Visit& visit) {
  visit("lines", result.lines);
  visit("dump", result.dump);
  visit("again", result.again);
  visit("causes", result.causes);
  visit("observations", result.observations);
  visit("refusal", result.is_refusal);
  visit("excused", result.is_excused);
  visit("fitted", result.fitted);
  visit("waiver", result.waiver);
  visit("maps", result.maps);
  visit("figures", result.figures);
}

bool is_empty(bool flag) { return !flag; }
bool is_empty(const auto& container) { return container.empty(); }

}  // namespace

Json outcome_of(const Result& result) {
  Json outcome{{"kernel", result.kernel}, {"status", name_of(result.status)}};
  for_each_optional_member(result, [&](const char* key, const auto& member) {
    if (!is_empty(member)) outcome[key] = member;
  });
  return outcome;
}

Result result_from(const Json& outcome, std::string test, std::string check) {
  const std::string status = outcome.at("status");
  const auto named = std::ranges::find(kStatusNames, status);
  if (named == kStatusNames.end()) reject("{}", unknown_name("status", status, kStatusNames));
  Result result{std::move(test), outcome.at("kernel"), std::move(check),
                static_cast<Status>(named - kStatusNames.begin())};
  for_each_optional_member(result, [&](const char* key, auto& member) {
    if (outcome.contains(key)) outcome.at(key).get_to(member);
  });
  return result;
}

}  // namespace fp4check
