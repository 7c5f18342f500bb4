// One tensor in a backend's memory, with guard bands around it and between its rows.
#pragma once

#include "backends/backend.hpp"
#include "kernels/instance.hpp"

namespace fp4check {

enum class Placement {
  roomy,          // Aligned to a page.
  least_aligned,  // At the alignment claimed, and no more.
  at_the_end,     // Unmapped memory follows, as closely as the alignment allows.
  at_the_start,   // Unmapped memory precedes.
};

struct Margins {
  Placement placement = Placement::roomy;
  std::int64_t room = 0;      // Further bytes that are mapped on both sides, and not guarded.
  std::int64_t capacity = 0;  // Buffers of one capacity, made in one order, get the same addresses.
};

class GuardedBuffer {
 public:
  GuardedBuffer(Backend& backend, const Slot& slot, Margins margins);

  [[nodiscard]] const Slot& slot() const { return slot_; }
  [[nodiscard]] std::uint8_t* data() const { return data_; }
  // The tensor with its guards.
  [[nodiscard]] std::span<std::uint8_t> window() const { return window_; }

  void add_poison(std::uint8_t value, std::vector<Fill>& fills) const;
  // The copies that move the tensor in and out, for a caller to batch.
  [[nodiscard]] RowCopy writing(const Tensor& tensor) const;
  [[nodiscard]] RowCopy reading(Tensor& tensor) const;
  // For a tensor with repeats: after its first period has been written, and in place of reading it. The
  // second gives each item's least and greatest bits in any period.
  void repeat_first_period() const;
  [[nodiscard]] std::pair<Tensor, Tensor> extremes() const;

  struct Guard {
    const char* where;
    Bytes content;  // Filled by `reading`.
    RowCopy reading;
  };

  [[nodiscard]] std::vector<Guard> guards() const;
  // Where a guard that was read no longer holds `poison`, in words.
  [[nodiscard]] std::optional<std::string> damage(const Guard& guard, std::uint8_t poison) const;

 private:
  [[nodiscard]] std::int64_t period_bytes() const {
    return slot_.spec.has_rows() ? slot_.period.rows * slot_.row_stride_bytes : slot_.period.bytes();
  }

  Backend* backend_;
  Slot slot_;
  Region region_;
  std::uint8_t* data_ = nullptr;
  std::span<std::uint8_t> window_;
};

}  // namespace fp4check
