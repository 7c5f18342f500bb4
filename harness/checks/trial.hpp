// One kernel on one case: what every check works with.
#pragma once

#include "checks/buffered_kernel.hpp"
#include "checks/workload.hpp"
#include "diagnosis/difference_map.hpp"

namespace fp4check {

// One launch, with what it was given and what it gave.
struct Launch {
  InputSet set = InputSet::first;
  std::optional<std::uint8_t> poison;  // What unwritten bytes hold, if that is known.
  Tensors inputs;
  Tensors outputs;
  Tensors other_outputs;  // Of a call with repeats whose periods differ. They must be right too.

  Launch& read_from(const BufferedKernel& kernel) {
    Outputs read = kernel.outputs();
    outputs = std::move(read.least);
    other_outputs = std::move(read.greatest);
    return *this;
  }
};

struct Failure {
  Strings lines;
  Launch launch;             // Empty unless it got as far as its outputs.
  bool is_mismatch = false;  // The outputs are at fault, and not what lies around them.
  std::function<std::vector<DifferenceMap>()> draw_maps;
  std::string cause;  // The id of one that the check itself shows.
  // Set if the launch was not of the case, but of a call that the check made beside it.
  std::optional<Options> other_call;
};

using Outcome = std::optional<Failure>;

// What a check learns besides its verdict.
struct Findings {
  Observations observations;
  std::map<std::string, double> figures;
  std::string rule;  // How a pass was judged.
  Strings caveats;
  std::string wrong_beside;  // The first other call that was wrong by itself, which is no fault of this case.
  std::optional<Launch> launch;  // To be saved.
};

struct Trial {
  Backend& backend;
  Instance& instance;
  Workload& workload;
  Activity& activity;
  Findings& findings;
  std::filesystem::path sanitizer_log;

  [[nodiscard]] BufferedKernel with_buffers(Placement placement = Placement::roomy) const {
    return {backend, instance, activity, [=](const Slot&) { return Margins{placement}; }};
  }
  [[nodiscard]] const Tensors& inputs(InputSet set) const { return workload.inputs(instance.options(), set); }
  [[nodiscard]] const Expectation& expected(InputSet set) const {
    return workload.expected(instance.options(), set);
  }

  // Null if the kernel writes every byte of its outputs in any case.
  [[nodiscard]] std::optional<std::uint8_t> left_by(std::uint8_t poison) const {
    return instance.claims().allocates() ? std::nullopt : std::optional(poison);
  }

  // Holds the launch to the op's rule.
  [[nodiscard]] Outcome judge(const Launch& launch) const;
  // Holds it to the very bits of an earlier one, or if the kernel claims no determinism, to the op's rule.
  [[nodiscard]] Outcome judge_against(const Launch& earlier, const Launch& launch) const;
};

// The checks. docs/reference/checks.md says what each does and catches.
Outcome check_exact(const Trial& trial);
Outcome check_memory(const Trial& trial);
Outcome check_repeat(const Trial& trial);
Outcome check_graph(const Trial& trial);
Outcome check_isolation(const Trial& trial);
// Under compute-sanitizer, which judges the launch.
Outcome check_sanitized(const Trial& trial);
// For `bench`: a short `repeat`, since work on another stream would not be timed.
Outcome check_stream(const Trial& trial);
// For `bench`. It only measures.
Outcome check_speed(const Trial& trial);
// For `identify`. It only launches the kernel, and keeps the call.
Outcome check_record(const Trial& trial);
// After a crash on a GPU, which does not tell the address. It moves each tensor toward unmapped memory until
// that happens again.
Outcome check_reach(const Trial& trial);

struct Check {
  Outcome (*run)(const Trial&);
  bool needs_streams;
  bool needs_given_outputs;
  Strings needs_passed;  // It proves nothing after one of these has failed.
};

const Check& check_named(const std::string& name);

// The kernel is created and destroyed under the time limit.
using TimedInstance = std::shared_ptr<Instance>;
TimedInstance make_instance(const Kernel& kernel, const Options& options, Backend& backend,
                            Activity& activity, std::optional<void*> stream = {});

}  // namespace fp4check
