#include "checks/buffered_kernel.hpp"

#include "op/shared_options.hpp"
#include "op/shares.hpp"
#include "util/errors.hpp"

namespace fp4check {

BufferedKernel::BufferedKernel(Backend& backend, Instance& instance, Activity& activity,
                               const std::function<Margins(const Slot&)>& margins_of)
    : backend_(backend), instance_(instance), activity_(activity) {
  for (const Slot& slot : instance.slots()) {
    addresses_.push_back(buffers_.emplace_back(backend, slot, margins_of(slot)).data());
  }
}

// Inputs have their own, or a copy from an input's guards to an output's would leave no trace.
std::uint8_t BufferedKernel::poison_of(const GuardedBuffer& buffer) const {
  return buffer.slot().spec.is_output() ? poison_ : poison_ ^ 0x80;
}

void BufferedKernel::load(const Tensors& inputs, std::optional<std::uint8_t> poison) {
  const Activity::Timed timed(activity_);
  backend_.attach_thread();
  poison_ = poison.value_or(0);
  note_buffers();
  std::vector<RowCopy> copies;
  std::vector<Fill> fills;
  for (const GuardedBuffer& buffer : buffers_) {
    const TensorSpec& spec = buffer.slot().spec;
    if (poison || spec.is_input()) buffer.add_poison(poison_of(buffer), fills);
    if (!spec.is_input()) continue;
    const Tensor& whole = inputs.at(spec.name);
    held_[spec.name] = backend_.link != nullptr ? share_of(whole, spec, backend_.link->rank()) : whole;
    copies.push_back(buffer.writing(held_[spec.name]));
  }
  backend_.fill(fills);
  backend_.write(copies);
  for (const GuardedBuffer& buffer : buffers_) {
    if (buffer.slot().spec.is_input()) buffer.repeat_first_period();
  }
  if (placing_of(instance_.options()).repeats > 1) backend_.synchronize();
  if (instance_.has_prepare()) prepare();
}

// Afterwards the launch must do without the inputs that were repacked, and without what the workspace held.
void BufferedKernel::prepare() {
  instance_.prepare(addresses_);
  backend_.attach_thread();
  backend_.synchronize();
  damage_by_prepare_ = own_damage();
  std::vector<Fill> fills;
  for (const GuardedBuffer& buffer : buffers_) {
    const TensorSpec& spec = buffer.slot().spec;
    const bool repacked = spec.is_input() && instance_.claims().prepares(spec.name);
    if (repacked)
      held_[spec.name] = buffer.slot().period.tensor(Bytes(buffer.slot().period.bytes(), poison_of(buffer)));
    if (repacked || (spec.direction == Direction::out && &buffer != &buffers_.back()))
      buffer.add_poison(poison_of(buffer), fills);
  }
  backend_.fill(fills);
  backend_.synchronize();
}

void BufferedKernel::note_buffers() const {
  activity_.addresses.clear();
  for (const GuardedBuffer& buffer : buffers_)
    activity_.addresses.add(buffer.slot().spec.name, buffer.data(), buffer.slot().extent(),
                            buffer.slot().spec.has_rows() ? buffer.slot().row_stride_bytes : 0);
}

void BufferedKernel::launch() {
  const Activity::Timed timed(activity_);
  note_buffers();
  instance_.launch(addresses_);
  backend_.attach_thread();
}

void BufferedKernel::launch_untimed() { instance_.launch(addresses_); }

Outputs BufferedKernel::outputs() const {
  const Activity::Timed timed(activity_);
  backend_.synchronize();
  Outputs outputs = read([](const Slot& slot) { return slot.spec.is_output() && !slot.is_scratch; });
  for (const Slot& slot : instance_.slots()) {
    if (backend_.link == nullptr || !outputs.least.contains(slot.spec.name)) continue;
    Tensor& tensor = outputs.least[slot.spec.name];
    const std::string all = join(
        backend_.link->share("reading outputs", std::string(tensor.bytes().begin(), tensor.bytes().end())),
        "");
    tensor = stack_of(slot.spec, backend_.link->size()).tensor({all.begin(), all.end()});
  }
  return outputs;
}

Outputs BufferedKernel::read(bool (*wanted)(const Slot&)) const {
  Outputs tensors;
  std::vector<RowCopy> copies;
  for (const GuardedBuffer& buffer : buffers_) {
    const std::string& name = buffer.slot().spec.name;
    if (!wanted(buffer.slot())) continue;
    if (buffer.slot().repeats == 1) {
      copies.push_back(buffer.reading(tensors.least[name]));
      continue;
    }
    const auto [least, greatest] = buffer.extremes();
    tensors.least[name] = least;
    if (!std::ranges::equal(least.bytes(), greatest.bytes())) tensors.greatest[name] = greatest;
  }
  backend_.read(copies);
  if (!tensors.greatest.empty()) tensors.greatest.insert(tensors.least.begin(), tensors.least.end());
  return tensors;
}

Strings BufferedKernel::changed_inputs() const {
  Strings changes;
  const Outputs inputs = read([](const Slot& slot) { return !slot.spec.is_output(); });
  for (const auto& [name, least] : inputs.least) {
    const Tensor& now = inputs.greatest.empty() || !std::ranges::equal(least.bytes(), held_.at(name).bytes())
                            ? least
                            : inputs.greatest.at(name);
    const auto before = held_.at(name).bytes();
    if (before.empty() || std::memcmp(before.data(), now.bytes().data(), before.size()) == 0) continue;
    const std::int64_t at =
        (std::ranges::mismatch(before, now.bytes()).in1 - before.begin()) / size_of(now.dtype());
    changes.push_back(fmt::format("{}: this input was changed, first at row {}, column {}", name,
                                  at / now.cols(), at % now.cols()));
  }
  return changes;
}

Strings BufferedKernel::damage() const {
  if (backend_.link == nullptr) return own_damage();
  const Strings of_rank = backend_.link->share("reading guards", join(own_damage(), "\n"));
  Strings all;
  for (std::size_t rank = 0; rank < of_rank.size(); ++rank) {
    for (const std::string& line : split(of_rank[rank], "\n"))
      all.push_back(fmt::format("rank {}: {}", rank, line));
  }
  return all;
}

Strings BufferedKernel::own_damage() const {
  if (!damage_by_prepare_.empty()) return damage_by_prepare_;
  std::vector<std::vector<GuardedBuffer::Guard>> guards;
  guards.reserve(buffers_.size());
  std::vector<RowCopy> copies;
  for (const GuardedBuffer& buffer : buffers_) {
    for (const GuardedBuffer::Guard& guard : guards.emplace_back(buffer.guards()))
      copies.push_back(guard.reading);
  }
  backend_.read(copies);
  Strings damage = changed_inputs();
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    for (const GuardedBuffer::Guard& guard : guards[i]) {
      if (auto line = buffers_[i].damage(guard, poison_of(buffers_[i]))) damage.push_back(std::move(*line));
    }
  }
  return damage;
}

}  // namespace fp4check
