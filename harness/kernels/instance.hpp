// A kernel, set up for one case. Every call into a plugin goes through here.
#pragma once

#include <array>
#include <optional>
#include <stdexcept>

#include "kernels/kernel.hpp"
#include "kernels/plugin_calls.hpp"
#include "ranks/link.hpp"

namespace fp4check {

// The kernel cannot run on this machine.
struct KernelUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A stretch of the backend's memory that the kernel is given: a tensor, or scratch space.
struct Slot {
  TensorSpec spec;
  std::int64_t alignment;
  std::int64_t row_stride_bytes;
  bool is_scratch = false;
  // Set where the tensor is a corner of this many whole rows, whose other bytes may hold and be given
  // anything.
  std::int64_t padded_rows = 0;
  // The tensor is this many copies of one with the spec `period`, which is all that the host holds of it.
  std::int64_t repeats = 1;
  TensorSpec period = spec;
  bool is_sparse = false;  // Its rows lie so far apart that what is between them is not guarded.
  bool may_be_misaligned = true;

  [[nodiscard]] std::int64_t row_bytes() const { return spec.cols * size_of(spec.dtype); }
  // The last row has no padding, so that a read of it can be caught.
  [[nodiscard]] std::int64_t extent() const {
    if (padded_rows > 0) return padded_rows * row_stride_bytes;
    return spec.bytes() == 0 ? 0 : (spec.rows - 1) * row_stride_bytes + row_bytes();
  }
};

class Instance {
 public:
  Instance(const Kernel& kernel, Options options, void* stream, const Link* link = nullptr);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  // The case's, with the traits that the kernel claims for it.
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Claims& claims() const { return claims_; }
  // This rank's share of the tensors, then the workspace, then the prepared data.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] bool has_prepare() const { return entry_.prepare != nullptr; }

  // These take an address for each slot.
  void prepare(std::span<void* const> addresses);
  void launch(std::span<void* const> addresses);
  // Nothing may follow. The destructor does it too, but cannot return what went wrong.
  [[nodiscard]] std::optional<std::string> destroy();
  Strings take_changes() { return calls_.take_changes(); }

 private:
  void follow_claims();
  void describe_call(const Kernel& kernel, void* stream);
  void create();
  void add_scratch(const std::string& name, std::size_t (*size)(const fp4check_call*), std::size_t& bytes);
  void invoke(const char* what, fp4check_status (*function)(const fp4check_call*),
              std::span<void* const> addresses);
  [[nodiscard]] std::string message();
  static fp4check_status share(const fp4check_call* call, const void* mine, void* all, std::size_t bytes);
  void rethrow_from_share();

  const Kernel& kernel_;
  fp4check_kernel entry_;
  const Link* link_;
  std::exception_ptr share_failure_;  // It cannot be thrown through a plugin's C.
  std::optional<std::string> destroy_failure_;
  PluginCalls calls_;
  Claims claims_;
  Options options_;
  ProblemPointer problem_;
  std::string op_name_;
  std::map<std::string, std::string> shown_options_;
  std::vector<Slot> slots_;
  Strings tensor_names_;
  std::vector<fp4check_tensor> tensors_;
  std::vector<const fp4check_tensor*> tensor_pointers_;
  std::vector<fp4check_option> option_table_;
  std::array<char, 8192> message_{};
  fp4check_call call_{};
  std::shared_ptr<void> state_;
};

}  // namespace fp4check
