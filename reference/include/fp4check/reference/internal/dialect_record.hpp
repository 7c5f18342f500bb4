// A dialect is one record: a library's formulas, as docs/reference/dialects.md prints them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fp4check/reference/dialects.hpp"
#include "fp4check/reference/internal/formula.hpp"

namespace fp4check::reference {

struct DialectRecord {
  std::string name;
  GlobalKind global_kind;  // The stored global scale is called A, D or G, in that enum's order.
  Definitions where;
  std::string global;      // From the tensor's amax A.
  std::string scale;       // From the block's amax b. It is then rounded to the scale type.
  std::string element;     // From x, b and the decoded scale s. It is then rounded to the element type.
  std::string dequantize;  // From the decoded element q, and s. Empty if the library has none.

  bool caller_gives_global = false;
  // The amax b skips NaN, but is NaN if every element that has a bit here is. The first element has bit 0.
  std::uint32_t nan_amax_places = 0;
  bool has_recipe = false;  // UE5M3 scales, scale_max, an amax for each row, and the training recipe.
  // How far the formulas are known to be the library's.
  bool covers_non_finite_input = false;
  std::optional<float> least_global;  // If set, they cover only finite global scales from this one up.
  bool only_read = false;             // They were never run against the library.
};

// A record with its formulas parsed. Throws std::invalid_argument if one cannot be.
struct DialectModel : DialectRecord {
  explicit DialectModel(const DialectRecord& record);

  [[nodiscard]] bool uses_reciprocals() const;

  Formula global_formula;
  Formula scale_formula;
  Formula element_formula;
  std::optional<Formula> dequantize_formula;
};

// The first is the default.
const std::vector<DialectModel>& built_in_dialects();
const DialectModel& model_of(Dialect dialect);

}  // namespace fp4check::reference
