#include "kernels/instance.hpp"

#include <utility>

#include "op/shared_options.hpp"
#include "op/shares.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kScratchAlignment = 256;

// `place` counts the tensors with rows, from 1, and `turn` only the inputs, or only the other outputs.
Slot slot_for(const TensorSpec& spec, std::int64_t place, std::int64_t turn, const Claims& claims,
              const Options& options) {
  const Placing placing = placing_of(options);
  Slot slot{spec, claims.alignment(spec), spec.cols * size_of(spec.dtype)};
  slot.may_be_misaligned =
      placing.only_misaligned == 0 || (spec.has_rows() && placing.only_misaligned == place);
  if (spec.is_linear_scales() && claims.pads_linear_scales()) {
    slot.row_stride_bytes = (spec.cols + 3) / 4 * 4;
    slot.padded_rows = (spec.rows + 127) / 128 * 128;
  } else if (spec.has_rows() && has_padded_strides(options) &&
             (placing.only_padded == 0 || placing.only_padded == place)) {
    // With fewer rows a stride itself would not fit in 32 bits, and with more too much would be mapped.
    slot.is_sparse = placing.far_rows > 0 && spec.rows > 8 && spec.rows <= 256 && spec.cols > 0;
    const std::int64_t far = slot.is_sparse ? (size_of(spec.dtype) << placing.far_rows) / (spec.rows - 1) : 0;
    // An odd multiple of the alignment, so that no more can be relied on. Two inputs of one
    // width get unequal strides, and an input and an output may get equal ones.
    slot.row_stride_bytes =
        ((std::max(slot.row_bytes(), far) / slot.alignment + 2 * turn) | 1) * slot.alignment;
  }
  return slot;
}

}  // namespace

Instance::Instance(const Kernel& kernel, Options options, void* stream, const Link* link)
    : kernel_(kernel),
      entry_(kernel.entry),
      link_(link),
      claims_(kernel.claims),
      options_(std::move(options)),
      op_name_(kernel.op->name()) {
  follow_claims();
  describe_call(kernel, stream);
  create();
  fp4check_status support = FP4CHECK_OK;
  if (entry_.supports != nullptr) calls_.make("supports", [&] { support = entry_.supports(&call_); });
  if (support != FP4CHECK_OK) {
    throw KernelFailure("it refuses a case within its claims: " + message());
  }
  if (entry_.claims_for != nullptr) {
    message_.fill(0);
    calls_.make("claims_for", [&] { entry_.claims_for(&call_); });
    in_context("kernel '" + kernel.label() + "'", [&] { claims_.add(message_.data()); });
    follow_claims();
  }
  add_scratch("workspace", entry_.workspace_bytes, call_.workspace_bytes);
  add_scratch("prepared", entry_.prepared_bytes, call_.prepared_bytes);
}

void Instance::follow_claims() {
  claims_.set_traits(options_);
  problem_ = kernel_.op->with(options_);
}

void Instance::describe_call(const Kernel& kernel, void* stream) {
  const Options whole = repeated_out(options_);
  const TensorSpecs periods = problem_->tensors();
  std::int64_t place = 0;
  std::int64_t inputs = 0;
  for (const TensorSpec& spec : kernel.op->with(whole)->tensors()) {
    if (spec.presence == Presence::only_in_dumps) continue;
    place += spec.has_rows() ? 1 : 0;
    inputs += spec.has_rows() && spec.is_input() ? 1 : 0;
    const std::int64_t turn = std::max<std::int64_t>(spec.is_input() ? inputs : place - inputs, 1);
    Slot& slot =
        slots_.emplace_back(slot_for(share_of(spec, ranks_of(options_)), place, turn, claims_, options_));
    if (const TensorSpec& period = spec_named(periods, spec.name); period.bytes() != spec.bytes()) {
      slot.repeats = spec.bytes() / period.bytes();
      slot.period = period;
    }
    tensor_names_.push_back(spec.name);
  }
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const TensorSpec& spec = slots_[i].spec;
    tensors_.push_back({sizeof(fp4check_tensor), tensor_names_[i].c_str(), nullptr, spec.dtype, spec.rows,
                        spec.cols, slots_[i].row_stride_bytes / size_of(spec.dtype),
                        spec.has_rows() || spec.rows != 1 ? 2 : 1,
                        !spec.is_output() ? FP4CHECK_IN
                        : spec.is_input() ? FP4CHECK_IN_OUT
                                          : FP4CHECK_OUT});
  }
  for (const fp4check_tensor& tensor : tensors_) tensor_pointers_.push_back(&tensor);
  static const OptionSpecs placing = specs_of(Placing{});
  // How the inputs are made is none of the kernel's business.
  for (const OptionSpec& spec : kernel.op->options()) {
    const bool steers_generators =
        spec.role == OptionSpec::Role::setting && spec.form == OptionSpec::Form::choice && !spec.stored;
    const bool has_a_value = spec.applies_to(format_of(whole)) || spec.by_format.default_under != nullptr;
    if (!steers_generators && has_a_value && find_spec(placing, spec.key) == nullptr)
      shown_options_[spec.key] = whole[spec.key];
  }
  for (const auto& [key, value] : shown_options_) option_table_.push_back({key.c_str(), value.c_str()});
  call_ = {.size = sizeof call_,
           .op = op_name_.c_str(),
           .tactic = kernel.tactic.c_str(),
           .tensors = tensor_pointers_.data(),
           .tensor_count = tensor_pointers_.size(),
           .options = option_table_.data(),
           .option_count = option_table_.size(),
           .stream = stream,
           .context = entry_.context,
           .message = message_.data(),
           .message_capacity = message_.size(),
           .rank = link_ != nullptr ? link_->rank() : 0,
           .ranks = link_ != nullptr ? link_->size() : 1,
           .share = share,
           .harness = this};
  if (call_.ranks != ranks_of(options_)) throw std::logic_error("a case is for another number of ranks");
}

fp4check_status Instance::share(const fp4check_call* call, const void* mine, void* all, std::size_t bytes) {
  Instance& self = *static_cast<Instance*>(call->harness);
  try {
    const std::string own(static_cast<const char*>(mine), bytes);
    const Strings parts =
        self.link_ != nullptr
            ? self.link_->share(fmt::format("the kernel's exchange of {} bytes", bytes), own)
            : Strings{own};
    for (std::size_t rank = 0; rank < parts.size(); ++rank)
      parts[rank].copy(static_cast<char*>(all) + rank * bytes, bytes);
    return FP4CHECK_OK;
  } catch (const std::exception&) {
    self.share_failure_ = std::current_exception();
    return FP4CHECK_ERROR;
  }
}

void Instance::rethrow_from_share() {
  if (share_failure_) std::rethrow_exception(std::exchange(share_failure_, {}));
}

void Instance::create() {
  if (entry_.create == nullptr) return;
  fp4check_status status = FP4CHECK_OK;
  calls_.make("create", [&] { status = entry_.create(&call_, &call_.state); });
  rethrow_from_share();
  if (status == FP4CHECK_UNSUPPORTED) throw KernelUnavailable(message());
  if (status != FP4CHECK_OK) throw KernelFailure("create failed: " + message());
  if (entry_.destroy == nullptr) return;
  state_ = {call_.state, [this](void* state) {
              try {
                calls_.make("destroy", [&] { entry_.destroy(state); });
              } catch (const std::exception& error) {
                destroy_failure_ = error.what();
              }
            }};
}

std::optional<std::string> Instance::destroy() {
  state_.reset();
  return std::exchange(destroy_failure_, {});
}

void Instance::add_scratch(const std::string& name, std::size_t (*size)(const fp4check_call*),
                           std::size_t& bytes) {
  if (size != nullptr) calls_.make((name + "_bytes").c_str(), [&] { bytes = size(&call_); });
  if (bytes >> 48 != 0) throw KernelFailure(fmt::format("it asks for {} bytes as '{}'", bytes, name));
  const auto cols = static_cast<std::int64_t>(bytes);
  slots_.push_back({{name, Direction::out, FP4CHECK_E4M3, 1, cols}, kScratchAlignment, cols, true});
}

void Instance::prepare(std::span<void* const> addresses) { invoke("prepare", entry_.prepare, addresses); }

void Instance::launch(std::span<void* const> addresses) { invoke("launch", entry_.launch, addresses); }

void Instance::invoke(const char* what, fp4check_status (*function)(const fp4check_call*),
                      std::span<void* const> addresses) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) tensors_[i].data = addresses[i];
  call_.workspace = addresses[tensors_.size()];
  call_.prepared = addresses[tensors_.size() + 1];
  message_[0] = 0;
  fp4check_status status = FP4CHECK_OK;
  calls_.make(what, [&] { status = function(&call_); });
  rethrow_from_share();
  if (status == FP4CHECK_UNSUPPORTED)
    throw KernelFailure("it refuses a case within its claims: " + message());
  if (status != FP4CHECK_OK) throw KernelFailure(fmt::format("{} failed: {}", what, message()));
}

std::string Instance::message() {
  message_.back() = 0;
  return message_[0] != 0 ? printable(message_.data()) : "no reason was given";
}

}  // namespace fp4check
