#include "checks/guarded_buffer.hpp"

#include <algorithm>

#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kGuardBytes = 8192;  // Twice the largest alignment.

}  // namespace

GuardedBuffer::GuardedBuffer(Backend& backend, const Slot& slot, Margins margins)
    : backend_(&backend), slot_(slot) {
  const auto [wanted, room, capacity] = margins;
  const Placement placement =
      slot.is_sparse || (wanted == Placement::least_aligned && !slot.may_be_misaligned) ? Placement::roomy
                                                                                        : wanted;
  if (slot.is_sparse) {
    Backend::Stretches rows;
    for (std::int64_t row = 0; row < slot.spec.rows; ++row)
      rows.emplace_back(row * slot.row_stride_bytes, slot.row_bytes());
    region_ = backend.map_only(slot.extent(), rows);
    data_ = region_.memory.get();
    return;
  }
  const std::int64_t guard = backend.has_exact_sizes() ? 0 : kGuardBytes;
  const std::int64_t front = placement == Placement::at_the_start
                                 ? 0
                                 : guard + (placement == Placement::least_aligned ? slot.alignment : 0);
  region_ = backend.allocate(front + std::max(slot.extent(), capacity) + guard + 2 * room);
  const bool flush = placement == Placement::at_the_end;
  const std::int64_t offset =
      flush ? (region_.size - room - slot.extent()) / slot.alignment * slot.alignment : front + room;
  data_ = region_.memory.get() + offset;
  window_ = {data_ - front,
             flush ? region_.memory.get() + region_.size - room : data_ + slot.extent() + guard};
}

void GuardedBuffer::add_poison(std::uint8_t value, std::vector<Fill>& fills) const {
  if (!slot_.is_sparse) return fills.push_back({window_.data(), std::ssize(window_), value});
  for (std::int64_t row = 0; row < slot_.spec.rows; ++row)
    fills.push_back({data_ + row * slot_.row_stride_bytes, slot_.row_bytes(), value});
}

RowCopy GuardedBuffer::writing(const Tensor& tensor) const {
  if (std::ssize(tensor.bytes()) != slot_.period.bytes())
    throw std::logic_error(slot_.spec.name + " has the wrong size");
  const std::int64_t row_bytes = slot_.period.cols * size_of(slot_.spec.dtype);
  return {data_, slot_.row_stride_bytes, tensor.bytes().data(), row_bytes, row_bytes, slot_.period.rows};
}

void GuardedBuffer::repeat_first_period() const {
  for (std::int64_t done = period_bytes(); slot_.repeats > 1 && done < slot_.extent(); done *= 2)
    backend_->copy({data_ + done, data_, std::min(done, slot_.extent() - done)});
}

std::pair<Tensor, Tensor> GuardedBuffer::extremes() const {
  const std::int64_t size = size_of(slot_.spec.dtype);
  const std::int64_t period = period_bytes() / size;
  const Extremes found =
      backend_->extremes(data_, size, period, std::min(slot_.extent() / size, period * slot_.repeats));
  const auto without_padding = [&](const std::vector<std::uint32_t>& items) {
    Tensor tensor = slot_.period.tensor();
    std::uint8_t* to = tensor.writable_bytes().data();
    for (std::int64_t row = 0; row < tensor.rows(); ++row) {
      const std::uint32_t* from = &items[row * (slot_.row_stride_bytes / size)];
      const auto narrow = [&](auto* first) { std::copy_n(from, tensor.cols(), first + row * tensor.cols()); };
      size == 1   ? narrow(to)
      : size == 2 ? narrow(reinterpret_cast<std::uint16_t*>(to))
                  : narrow(reinterpret_cast<std::uint32_t*>(to));
    }
    return tensor;
  };
  return {without_padding(found.least), without_padding(found.greatest)};
}

RowCopy GuardedBuffer::reading(Tensor& tensor) const {
  tensor = slot_.spec.tensor();
  return {tensor.writable_bytes().data(), slot_.row_bytes(), data_,
          slot_.row_stride_bytes,         slot_.row_bytes(), slot_.spec.rows};
}

std::vector<GuardedBuffer::Guard> GuardedBuffer::guards() const {
  std::vector<Guard> guards;
  guards.reserve(3);
  if (slot_.is_sparse) return guards;
  const auto add = [&](const char* where, const std::uint8_t* first, std::int64_t width, std::int64_t rows) {
    Guard& guard = guards.emplace_back(Guard{where, Bytes(width * rows)});
    guard.reading = {guard.content.data(), width, first, slot_.row_stride_bytes, width, rows};
  };
  const std::uint8_t* end = data_ + slot_.extent();
  add("before its start", window_.data(), data_ - window_.data(), 1);
  if (slot_.extent() > 0 && slot_.padded_rows == 0) {
    add("between its rows", data_ + slot_.row_bytes(), slot_.row_stride_bytes - slot_.row_bytes(),
        std::min(slot_.spec.rows - 1, slot_.period.rows));
  }
  add("past its end", end, window_.data() + window_.size() - end, 1);
  return guards;
}

std::optional<std::string> GuardedBuffer::damage(const Guard& guard, std::uint8_t poison) const {
  const Bytes& held = guard.content;
  // Equal to itself shifted by one, so all one byte.
  if (held.empty() ||
      (held[0] == poison && std::memcmp(held.data(), held.data() + 1, held.size() - 1) == 0)) {
    return std::nullopt;
  }
  const auto is_changed = [&](std::uint8_t byte) { return byte != poison; };
  const std::int64_t at = std::ranges::find_if(held, is_changed) - held.begin();
  const std::int64_t width = guard.reading.width;
  const std::int64_t start = static_cast<const std::uint8_t*>(guard.reading.from) - data_;
  return fmt::format("{}: {} bytes {} were written; the first is at byte {} of its {}, and holds 0x{:02X}",
                     slot_.spec.name, std::ranges::count_if(held, is_changed), guard.where,
                     start + at / width * slot_.row_stride_bytes + at % width, slot_.extent(), held[at]);
}

}  // namespace fp4check
