// What an op says of each of its tensors. Shared code goes by this, and never by a tensor's name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fp4check/reference/layout.hpp"
#include "op/tensor.hpp"

namespace fp4check {

enum class Direction { in, out, in_out };

enum class Form {
  matrix,  // May have a row stride.
  flat,    // One row of bytes: tiles, or several matrices one after another.
  vector,  // A few values. Alignment claims do not apply.
};

enum class Content {
  plain,  // Floating-point values, offsets, a status word.
  elements,
  block_scales,
  global_scales,
};

enum class Presence {
  required,
  optional_in_dumps,  // An input that a dump lacks is zero; an output is not compared.
  only_in_dumps,      // Optional, and never given to a kernel.
};

struct TensorSpec {
  std::string name;
  Direction direction = Direction::in;
  DType dtype = FP4CHECK_F32;
  std::int64_t rows = 1;
  std::int64_t cols = 1;
  Form form = Form::vector;
  Content content = Content::plain;
  Presence presence = Presence::required;
  reference::ScaleLayout layout = reference::ScaleLayout::linear;  // Of block scales.
  bool is_transposed = false;                                      // Its rows are the input's columns.
  // It is large enough for any offsets. A dump may hold more or less, but must hold all that its offsets use.
  bool has_spare_room = false;
  std::string alias;  // Of an input: the name under which a dump that lacks it may hold it.

  [[nodiscard]] bool is_input() const { return direction != Direction::out; }
  [[nodiscard]] bool is_output() const { return direction != Direction::in; }
  [[nodiscard]] bool has_rows() const { return form == Form::matrix; }
  [[nodiscard]] bool is_linear_scales() const { return has_rows() && content == Content::block_scales; }
  [[nodiscard]] std::int64_t bytes() const { return rows * cols * size_of(dtype); }
  [[nodiscard]] Tensor tensor(Bytes bytes = {}) const { return {dtype, rows, cols, std::move(bytes)}; }
};

using TensorSpecs = std::vector<TensorSpec>;

std::int64_t bytes_of(const TensorSpecs& specs);
// Null if there is none.
const TensorSpec* find_tensor(const TensorSpecs& specs, const std::string& name);
const TensorSpec& spec_named(const TensorSpecs& specs, const std::string& name);

}  // namespace fp4check
