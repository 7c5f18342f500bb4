#include "util/yaml_file.hpp"

#include <yaml-cpp/eventhandler.h>

#include <set>
#include <sstream>

#include "util/files.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kLargestFile = 2 << 20;
constexpr std::size_t kDeepestYaml = 16;
constexpr std::int64_t kMostYamlValues = 200'000;
constexpr std::int64_t kBytesPerValue = 64;

// Counts values as a reader will meet them, so an alias as all that it stands for, and long text as several.
class YamlLimitWatcher : public YAML::EventHandler {
 public:
  // yaml-cpp finds empty documents without end at a stray comma.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == last_document_) throw YAML::ParserException(mark, "unexpected character");
    last_document_ = mark.pos;
  }
  void OnDocumentEnd() override { size_of_.clear(); }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(mark, size_of_[anchor] = 1); }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!size_of_.contains(anchor)) throw YAML::ParserException(mark, "an alias lies inside its own anchor");
    add(mark, size_of_[anchor]);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(mark, size_of_[anchor] = 1 + std::ssize(value) / kBytesPerValue);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.emplace_back(anchor, values_);
    if (open_.size() > kDeepestYaml)
      throw YAML::ParserException(mark, fmt::format("it nests more than {} deep", kDeepestYaml));
    add(mark, 1);
  }
  void OnSequenceEnd() override {
    size_of_[open_.back().first] = values_ - open_.back().second;
    open_.pop_back();
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnMapEnd() override { OnSequenceEnd(); }

 private:
  void add(const YAML::Mark& mark, std::int64_t count) {
    values_ += count;
    if (values_ <= kMostYamlValues) return;
    throw YAML::ParserException(mark,
                                fmt::format("it has more than {} values, aliases included", kMostYamlValues));
  }

  int last_document_ = -1;
  std::int64_t values_ = 0;
  std::map<YAML::anchor_t, std::int64_t> size_of_;
  std::vector<std::pair<YAML::anchor_t, std::int64_t>> open_;  // With the count before each.
};

// To yaml-cpp a lone CR ends no line, and a no-break space is no space. It reads UTF-16 itself.
std::string with_plain_spaces(const std::string& text) {
  if (text.find('\0') != std::string::npos) return text;
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_no_break = text.compare(i, 2, "\xC2\xA0") == 0;
    plain += is_no_break ? ' ' : text[i] == '\r' && text[i + 1] != '\n' ? '\n' : text[i];
    if (is_no_break) ++i;
  }
  return plain;
}

}  // namespace

YamlFile::YamlFile(const std::filesystem::path& path, Author author)
    : YamlFile(path.string(), read_text_file(path, kLargestFile), author) {}

YamlFile::YamlFile(std::string name, const std::string& content, Author author) : name_(std::move(name)) {
  const std::string text = with_plain_spaces(content);
  try {
    if (author == Author::program) {
      documents_ = {YAML::Load(text)};
      return;
    }
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (YamlLimitWatcher watcher; parser.HandleNextDocument(watcher);) {
    }
    documents_ = YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    reject("{}:{}: not valid YAML: {}", name_, error.mark.line + 1, error.msg);
  }
}

std::vector<YAML::Node> YamlFile::entries(const char* form) const {
  std::vector<YAML::Node> all;
  for (const YAML::Node& document : documents_) {
    if (!document.IsSequence() && !document.IsNull())
      fail(document, fmt::format("the file must be a list, with '{}' before each entry", form));
    for (const YAML::Node& entry : document) all.push_back(entry);
  }
  return all;
}

const YAML::Node& YamlFile::root() const {
  if (documents_.size() != 1) reject("{}: it has {} YAML documents, not one", name_, documents_.size());
  return documents_.front();
}

std::vector<std::pair<YAML::Node, YAML::Node>> YamlFile::pairs(
    const YAML::Node& node, const std::string& what, std::string (*spelling)(std::string_view)) const {
  if (!node.IsMap()) fail(node, what + " must be a mapping of keys to values");
  std::vector<std::pair<YAML::Node, YAML::Node>> result;
  std::set<std::string> seen;
  for (const auto& pair : node) {
    const std::string key = parse(pair.first, "a key", spelling);
    if (!seen.insert(key).second) fail(pair.first, "the key '" + key + "' is given twice");
    if (pair.second.IsNull()) fail(pair.first, "the key '" + key + "' has no value");
    result.emplace_back(pair.first, pair.second);
  }
  return result;
}

YamlFile::Fields YamlFile::fields(const YAML::Node& node, const std::string& what, const Strings& required,
                                  const Strings& optional) const {
  Strings known = required;
  known.insert(known.end(), optional.begin(), optional.end());
  Fields found;
  for (const auto& [key, value] : pairs(node, "a " + what)) {
    if (!contains(known, normalized(key.Scalar()))) fail(key, unknown_name("key", key.Scalar(), known));
    found.emplace(normalized(key.Scalar()), value);
  }
  for (const std::string& key : required) {
    if (!found.contains(key)) fail(node, fmt::format("the {} has no '{}'", what, key));
  }
  return found;
}

std::vector<YAML::Node> YamlFile::items(const YAML::Node& node, const std::string& what) const {
  if (node.IsScalar()) return {node};
  if (!node.IsSequence() || node.size() == 0)
    fail(node, "'" + what + "' must be a list of at least one value");
  return {node.begin(), node.end()};
}

std::string YamlFile::where(const YAML::Node& node) const {
  return fmt::format("{}:{}", name_, node.Mark().line + 1);
}

void YamlFile::fail(const YAML::Node& node, const std::string& message) const {
  reject("{}: {}", where(node), message);
}

}  // namespace fp4check
