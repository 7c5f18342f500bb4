// YAML as people type it, within limits, with errors that name the file and the line.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "util/errors.hpp"
#include "util/text.hpp"

namespace fp4check {

class YamlFile {
 public:
  using Fields = std::map<std::string, YAML::Node>;

  // Holding a file to the limits takes a second pass. What the program wrote, one document, is spared that.
  enum class Author { user, program };

  explicit YamlFile(const std::filesystem::path& path, Author author = Author::user);
  // Of text that is in no file.
  YamlFile(std::string name, const std::string& content, Author author = Author::user);

  // The entries of a file that is a list. `form` tells how one starts, such as "- op:".
  [[nodiscard]] std::vector<YAML::Node> entries(const char* form) const;

  // Of a file that has one document.
  [[nodiscard]] const YAML::Node& root() const;

  // In order. Throws if a key comes twice, which yaml-cpp would allow. Keys are compared as `spelling` gives
  // them.
  [[nodiscard]] std::vector<std::pair<YAML::Node, YAML::Node>> pairs(
      const YAML::Node& node, const std::string& what,
      std::string (*spelling)(std::string_view) = normalized) const;
  // Throws if a key is unknown or missing.
  [[nodiscard]] Fields fields(const YAML::Node& node, const std::string& what, const Strings& required,
                              const Strings& optional = {}) const;
  // A single value counts as a list of one.
  [[nodiscard]] std::vector<YAML::Node> items(const YAML::Node& node, const std::string& what) const;

  template <class Parser>
  auto parse(const YAML::Node& node, const std::string& what, const Parser& parser) const {
    if (!node.IsScalar()) fail(node, what + " must be a single value");
    return in_context(where(node), [&] { return parser(node.Scalar()); });
  }

  // "file:line"
  [[nodiscard]] std::string where(const YAML::Node& node) const;
  [[noreturn]] void fail(const YAML::Node& node, const std::string& message) const;

 private:
  std::string name_;
  std::vector<YAML::Node> documents_;
};

}  // namespace fp4check
