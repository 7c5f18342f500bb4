#include "util/json.hpp"

#include <set>

#include "util/errors.hpp"
#include "util/text.hpp"

namespace fp4check {
namespace {

constexpr int kDeepestNesting = 16;

class LimitWatcher : public Json::json_sax_t {
 public:
  explicit LimitWatcher(std::int64_t most_values) : most_values_(most_values) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(std::int64_t /*value*/) override { return count(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter() && count(); }
  bool start_array(std::size_t /*size*/) override { return count() && enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  // With two members of one name, readers would disagree on which is meant.
  bool key(std::string& name) override {
    if (depth_ == 1 && !keys_.insert(name).second) reject("names '{}' twice", name);
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/, const Json::exception& /*why*/) override {
    reject("is not a JSON object: it goes wrong at byte {}", byte);
  }

 private:
  bool count() {
    if (depth_ == 0) reject("is not a JSON object");
    if (++values_ > most_values_) reject("has more than {} values", most_values_);
    return true;
  }

  bool enter() {
    if (++depth_ > kDeepestNesting) reject("nests more than {} deep", kDeepestNesting);
    return true;
  }

  bool leave() { return depth_-- > 0; }

  std::int64_t most_values_;
  std::int64_t values_ = 0;
  int depth_ = 0;
  std::set<std::string> keys_;
};

}  // namespace

Json parse_json_object(std::string_view text, std::string_view subject, std::int64_t most_values) {
  try {
    LimitWatcher watcher(most_values);
    Json::sax_parse(text, &watcher);
  } catch (const Error& error) {
    reject("{} {}", subject, error.what());
  }
  return Json::parse(text);
}

std::string one_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string json_document(const std::vector<std::pair<std::string, Json>>& members) {
  Strings lines;
  for (const auto& [key, value] : members) {
    const bool is_table = value.is_array() && !value.empty() && value.front().is_structured();
    Strings rows;
    for (std::size_t i = 0; is_table && i < value.size(); ++i) rows.push_back("  " + one_line(value[i]));
    lines.push_back(
        fmt::format(" \"{}\": {}", key, is_table ? "[\n" + join(rows, ",\n") + "\n ]" : one_line(value)));
  }
  return "{\n" + join(lines, ",\n") + "\n}\n";
}

}  // namespace fp4check
