#include "kernels/claims.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kDefaultAlignment = 16;
constexpr std::int64_t kLargestAlignment = 4096;
constexpr std::int64_t kLargestTile = 1 << 16;

OptionSpec choice(const std::string& key, Strings values) {
  return {key, OptionSpec::Role::feature, std::move(values)};
}

Strings claim_keys(const Op& op) {
  Strings keys{"alignment", "tile",   "deterministic", "input_padding", "prepares",
               "outputs",   "except", "linear_scales", "reentrant",     "span_max"};
  for (const OptionSpec& spec : op.options()) {
    if (spec.role != OptionSpec::Role::setting) keys.push_back(spec.key);
  }
  for (const std::string& tensor : op.tensor_names()) keys.push_back("alignment." + tensor);
  for (const std::string& measure : op.measure_names()) {
    keys.insert(keys.end(), {measure + "_multiple", measure + "_min", measure + "_max"});
  }
  return keys;
}

Strings parse_each(const OptionSpec& spec, const std::string& text) {
  Strings values = split(text, ",");
  if (values.empty()) reject("it has no value");
  for (std::string& value : values) value = spec.parse(value);
  return values;
}

// Within double quotes, a path may hold spaces.
Strings claims_in(const std::string& text) {
  Strings claims(1);
  bool is_quoted = false;
  for (const char c : trimmed(text)) {
    is_quoted ^= c == '"';
    if (is_quoted || std::isspace(static_cast<unsigned char>(c)) == 0) {
      claims.back() += c;
    } else {
      claims.emplace_back();
    }
  }
  std::erase(claims, "");
  return claims;
}

// "a:x+b:y,c:z" gives "a=x b=y" and "c=z".
Strings parse_combinations(const Op& op, const std::string& text) {
  Strings combinations = split(text, ",");
  if (combinations.empty()) reject("it has no value");
  for (std::string& combination : combinations) {
    Strings features = split(combination, "+");
    for (std::string& feature : features) {
      const Strings halves = split(feature, ":");
      const OptionSpec* spec = halves.size() == 2 ? find_spec(op.options(), halves[0]) : nullptr;
      if (spec == nullptr || spec->role != OptionSpec::Role::feature)
        reject("'{}' is not of the form feature:value", feature);
      feature = spec->key + "=" + spec->parse(halves[1]);
    }
    if (features.size() < 2) reject("'{}' does not join two features with +", combination);
    combination = join(features, " ");
  }
  return combinations;
}

}  // namespace

void Claims::add(const std::string& text, const std::filesystem::path& folder) {
  for (const std::string& claim : claims_in(text)) {
    in_context("the claim '" + claim + "'", [&] {
      const std::size_t equals = claim.find('=');
      if (equals == std::string::npos) reject("it is not of the form key=value");
      const std::string key = normalized(claim.substr(0, equals));
      const Strings known = claim_keys(*op_);
      if (!contains(known, key)) reject("{}", unknown_name("key", key, known));
      values_[key] = parse(key, claim.substr(equals + 1), folder);
      text_ += (text_.empty() ? "" : " ") +
               (key == kDialect.key ? key + "=" + values_[key].front() : normalized(claim));
    });
  }
}

bool Claims::knows_keys_of(const std::string& text) const {
  return std::ranges::all_of(claims_in(text), [&](const std::string& claim) {
    return contains(claim_keys(*op_), normalized(claim.substr(0, claim.find('='))));
  });
}

Strings Claims::parse(const std::string& key, const std::string& typed,
                      const std::filesystem::path& folder) const {
  const std::string text = normalized(typed);
  if (const OptionSpec* spec = find_spec(op_->options(), key)) {
    if (spec->role != OptionSpec::Role::trait) return parse_each(*spec, text);
    const bool is_quoted = typed.size() > 1 && typed.starts_with('"') && typed.ends_with('"');
    return {spec->parse(is_quoted ? typed.substr(1, typed.size() - 2) : typed, folder)};
  }
  if (key == "deterministic" || key == "reentrant") return {choice(key, {"yes", "no"}).parse(text)};
  if (key == "input_padding") return {choice(key, {"any", "zero"}).parse(text)};
  if (key == "outputs") return {choice(key, {"given", "allocated"}).parse(text)};
  if (key == "linear_scales") return {choice(key, {"exact", "padded"}).parse(text)};
  if (key == "except") return parse_combinations(*op_, text);
  if (key == "prepares") return parse_each(choice("tensor", op_->tensor_names()), text);
  const Strings numbers = key == "tile" ? split(shape_spec(op_->options()).parse(text), "x") : Strings{text};
  for (const std::string& digits : numbers) {
    const std::int64_t value = parse_count(digits).value_or(-1);
    if (value < 0) reject("'{}' is not a whole number", digits);
    if ((key == "tile" || key.ends_with("_multiple")) && (value < 1 || value > kLargestTile)) {
      reject("{} is not between 1 and {}", value, kLargestTile);
    }
    if (key.starts_with("alignment") &&
        (!std::has_single_bit(static_cast<std::uint64_t>(value)) || value > kLargestAlignment)) {
      reject("{} is not a power of two up to {}", value, kLargestAlignment);
    }
  }
  return numbers;
}

std::optional<std::string> Claims::exclusion(const Options& options) const {
  const reference::BlockFormat& format = format_of(options);
  for (const OptionSpec& spec : op_->options()) {
    if (spec.role == OptionSpec::Role::feature && !contains(values_of(spec, format), options[spec.key]))
      return fmt::format("{}={} is not claimed", spec.key, options[spec.key]);
  }
  for (const std::string& combination : values_.contains("except") ? values_.at("except") : Strings{}) {
    const auto holds = [&](const std::string& feature) {
      return options.holds(split(feature, "=")[0], split(feature, "=")[1]);
    };
    if (std::ranges::all_of(split(combination, " "), holds)) return combination + " is not claimed";
  }
  const ProblemPointer problem = op_->with(repeated_out(options));
  if (values_.contains("span_max")) {
    const std::int64_t far_rows = placing_of(options).far_rows;
    const auto is_too_long = [&](const TensorSpec& spec) {
      return std::max(spec.rows * spec.cols * elements_per_item(spec.dtype), std::int64_t{2} << far_rows) >
             number("span_max", 0);
    };
    if (std::ranges::any_of(problem->tensors(), is_too_long))
      return fmt::format("outside span_max={}", number("span_max", 0));
  }
  for (const auto& [name, size] : problem->measures()) {
    const auto outside = [&](const std::string& key) {
      return fmt::format("outside {}={}", key, number(key, 0));
    };
    if (size % number(name + "_multiple", 1) != 0) return outside(name + "_multiple");
    if (size < number(name + "_min", 0)) return outside(name + "_min");
    if (size > number(name + "_max", INT64_MAX)) return outside(name + "_max");
  }
  return std::nullopt;
}

Options Claims::fitted(Options options, const Strings& stated, bool resizes) const {
  const auto fit = [&](const OptionSpec& spec) {
    const Strings claimed = values_of(spec, format_of(options));
    const bool is_free = spec.role == OptionSpec::Role::feature && !contains(stated, spec.key);
    if (is_free && (spec.is_of_storage || values_.contains(spec.key)) &&
        !contains(claimed, options[spec.key]))
      options.set(spec.key, claimed.front());
  };
  const reference::BlockFormat& written = format_of(options);
  if (const OptionSpec* spec = find_spec(op_->options(), kFormat.key)) fit(*spec);
  const reference::BlockFormat& format = format_of(options);
  for (const OptionSpec& spec : op_->options()) {
    // Without an option that it sets, a case would only repeat another.
    if (spec.applies_to(written) && !spec.applies_to(format) && !options.holds(spec.key, spec.values.front()))
      spec.require_possible(options[spec.key], format);
  }
  options = under_their_format(options, op_->options());
  for (const OptionSpec& spec : op_->options()) fit(spec);
  const Strings& names = op_->measure_names();
  Indices shape = shape_of(options);
  for (std::size_t i = 0;
       resizes && i < std::min(shape.size(), names.size()) && !names[i].starts_with("group"); ++i) {
    const std::int64_t multiple =
        std::lcm(number(names[i] + "_multiple", 1),
                 dimension_names(op_->options())[i] == "K" &&
                         (find_spec(op_->options(), kScaleType.key) != nullptr || &format != &written)
                     ? format.block_length
                     : 1);
    if (shape[i] > 0)
      shape[i] = (std::max(shape[i], number(names[i] + "_min", 0)) + multiple - 1) / multiple * multiple;
    shape[i] = std::min(shape[i], number(names[i] + "_max", INT64_MAX) / multiple * multiple);
  }
  set_shape(options, shape);
  if (const std::int64_t multiple = number("group_rows_multiple", 1); resizes && multiple > 1)
    op_->align_groups(options, multiple);
  // A size that is an option of its own. The number of groups is the point of a case.
  for (const std::string& name : names) {
    if (!resizes || name.starts_with("group") || find_spec(op_->options(), name) == nullptr) continue;
    const std::int64_t size = std::max<std::int64_t>(std::stoll(options[name]), number(name + "_min", 0));
    options.set(name, std::to_string(std::min(size, number(name + "_max", INT64_MAX))));
  }
  op_->complete(options);
  return options;
}

Strings Claims::values_of(const OptionSpec& spec, const reference::BlockFormat& format) const {
  Strings values = values_.contains(spec.key) && spec.applies_to(format) ? values_.at(spec.key)
                                                                         : Strings{spec.values.front()};
  for (std::string& value : values) value = spec.meaning_of(value, format);
  return values;
}

void Claims::set_traits(Options& options) const {
  const reference::BlockFormat& format = format_of(options);
  for (const OptionSpec& spec : op_->options()) {
    if (spec.role == OptionSpec::Role::trait) options.set(spec.key, values_of(spec, format).front());
  }
}

std::int64_t Claims::alignment(const TensorSpec& spec) const {
  const std::int64_t general = spec.form == Form::vector ? 1 : number("alignment", kDefaultAlignment);
  return std::max(number("alignment." + spec.name, general), size_of(spec.dtype));
}

std::vector<TileDimension> Claims::tile() const {
  // An op's first measures are its shape's dimensions.
  std::vector<TileDimension> tile;
  for (const std::string& measure : op_->measure_names())
    tile.push_back({.multiple = number(measure + "_multiple", 1)});
  if (!values_.contains("tile")) return tile;
  tile.resize(values_.at("tile").size());
  for (std::size_t i = 0; i < tile.size(); ++i) tile[i].size = std::stoll(values_.at("tile")[i]);
  return tile;
}

bool Claims::has(const std::string& key, const std::string& value) const {
  return values_.contains(key) && contains(values_.at(key), value);
}

std::int64_t Claims::number(const std::string& key, std::int64_t fallback) const {
  return values_.contains(key) ? std::stoll(values_.at(key).front()) : fallback;
}

}  // namespace fp4check
