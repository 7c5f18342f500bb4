#include "cases/tile_shape.hpp"

#include <numeric>

#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::string_view kTile = "tile";
constexpr std::int64_t kMostTilesOrSteps = 1024;

std::string resolve_dimension(const std::string& text, std::int64_t tile, std::int64_t step) {
  const std::size_t at = text.find(kTile);
  if (at == std::string::npos) return text;
  const std::string rest = text.substr(at + kTile.size());
  const auto tiles = at == 0 ? 1 : parse_count(text.substr(0, at));
  const auto steps = rest.empty() ? 0 : parse_count(rest.substr(1));
  if (!tiles || !steps || std::max(*tiles, *steps) > kMostTilesOrSteps ||
      (!rest.empty() && rest[0] != '+' && rest[0] != '-')) {
    reject("'{}' is not of the form tile, tile-1 or 2tile+1", text);
  }
  const std::int64_t whole = (*tiles * tile + step - 1) / step * step;
  return std::to_string(std::max(whole + (rest.starts_with('-') ? -*steps : *steps) * step, step));
}

}  // namespace

bool is_tile_shape(std::string_view text) { return normalized(text).find(kTile) != std::string::npos; }

std::string resolve_tile_shape(const std::string& text, const Op& op, const Options& options,
                               std::vector<TileDimension> tile) {
  const OptionSpec& spec = shape_spec(op.options());
  const Strings names = dimension_names(op.options());
  Strings dimensions = split(normalized(text), "x");
  if (dimensions.size() != names.size())
    reject("shape '{}' is not of the form {}", text, spec.values.front());
  tile.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::int64_t step =
        std::lcm(tile[i].multiple, names[i] == "K" ? format_of(options).block_length : 1);
    dimensions[i] = resolve_dimension(dimensions[i], tile[i].size, step);
  }
  return spec.parse(join(dimensions, "x"));
}

}  // namespace fp4check
