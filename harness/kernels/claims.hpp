// What a kernel says that it can do, and how. docs/reference/kernels.md lists the claims.
#pragma once

#include "cases/tile_shape.hpp"
#include "op/op.hpp"

namespace fp4check {

class Claims {
 public:
  explicit Claims(const Op& op) : op_(&op) {}

  // "key=value,value key=value". A later claim replaces an earlier one. Throws if one makes no sense for the
  // op.
  // A dialect's file is looked for in `folder` first.
  void add(const std::string& text, const std::filesystem::path& folder = {});
  // Whether the op has every key in the text, whatever the values.
  [[nodiscard]] bool knows_keys_of(const std::string& text) const;

  [[nodiscard]] const Op& op() const { return *op_; }
  [[nodiscard]] const std::string& text() const { return text_; }

  // Why a case lies outside the claims, if it does.
  [[nodiscard]] std::optional<std::string> exclusion(const Options& options) const;
  // The nearest options within the claims, as far as there are any: features that are not `stated` take a
  // claimed value, and if `resizes`, sizes are rounded. Throws if the result makes no sense for the op.
  [[nodiscard]] Options fitted(Options options, const Strings& stated, bool resizes) const;
  // The values of a feature that the kernel handles in this format.
  [[nodiscard]] Strings values_of(const OptionSpec& spec, const reference::BlockFormat& format) const;
  void set_traits(Options& options) const;

  // In bytes, of a tensor's address and of a padded row stride.
  [[nodiscard]] std::int64_t alignment(const TensorSpec& spec) const;
  [[nodiscard]] std::vector<TileDimension> tile() const;
  [[nodiscard]] bool deterministic() const { return !has("deterministic", "no"); }
  // Two calls may be under way at once.
  [[nodiscard]] bool is_reentrant() const { return !has("reentrant", "no"); }
  [[nodiscard]] bool needs_zero_padding() const { return has("input_padding", "zero"); }
  [[nodiscard]] bool pads_linear_scales() const { return has("linear_scales", "padded"); }
  // It computes into memory of its own, and copies to the outputs.
  [[nodiscard]] bool allocates() const { return has("outputs", "allocated"); }
  [[nodiscard]] bool prepares(const std::string& tensor) const { return has("prepares", tensor); }

 private:
  [[nodiscard]] Strings parse(const std::string& key, const std::string& typed,
                              const std::filesystem::path& folder) const;
  [[nodiscard]] bool has(const std::string& key, const std::string& value) const;
  [[nodiscard]] std::int64_t number(const std::string& key, std::int64_t fallback) const;

  const Op* op_;
  std::string text_;
  std::map<std::string, Strings> values_;
};

}  // namespace fp4check
