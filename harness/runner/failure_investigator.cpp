#include "runner/failure_investigator.hpp"

#include "diagnosis/diagnosis.hpp"
#include "diagnosis/shrink.hpp"
#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

// A kernel that fails every case must not make the run many times longer.
constexpr std::chrono::seconds kTimeForARun{20};
constexpr std::chrono::seconds kTimeToShrink{5};
constexpr int kAlwaysDiagnosed = 3;  // Of each kernel's failures.
constexpr int kMostMaps = 1000;

}  // namespace

void FailureInvestigator::follow_up(const Kernel& kernel, const Trial& trial, const Failure& failure,
                                    Result& result) {
  if (failure.launch.outputs.empty() || plan_.out.empty()) return;
  const Options& options = trial.instance.options();
  if (failure.draw_maps && maps_drawn_++ < kMostMaps) result.maps = failure.draw_maps();
  const bool is_among_the_first = failures_[&kernel]++ < kAlwaysDiagnosed;
  const bool is_too_large = bytes_of(trial.instance.problem().tensors()) > FailureDumps::kLargest;
  if (is_too_large || (diagnosing_ > kTimeForARun && !is_among_the_first)) {
    result.lines.emplace_back(
        is_too_large ? "not diagnosed or shrunk, since it is too large"
                     : "not diagnosed or shrunk, since earlier failures took the time; run it again alone");
    return dumps_.save(*kernel.op, options, failure.launch, result);
  }
  const auto start = Activity::Clock::now();
  if (failure.is_mismatch) {
    const Launch& launch = failure.launch;
    const Expectation expected = trial.expected(launch.set).settled_by(launch.outputs);
    Diagnosis diagnosis =
        diagnose({*kernel.op, options, launch.inputs, expected, launch.outputs}, {.poison = launch.poison});
    result.lines.insert(result.lines.end(), diagnosis.lines.begin(), diagnosis.lines.end());
    result.causes = std::move(diagnosis.causes);
  }
  const auto diagnosed = Activity::Clock::now();
  diagnosing_ += diagnosed - start;
  if (shrinking_ > kTimeForARun) {
    result.lines.emplace_back("not shrunk, since earlier failures took the time; run it again alone");
    return dumps_.save(*kernel.op, options, failure.launch, result);
  }
  shrink_and_save(kernel, trial, failure, result);
  shrinking_ += Activity::Clock::now() - diagnosed;
}

void FailureInvestigator::shrink_and_save(const Kernel& kernel, const Trial& trial, const Failure& failure,
                                          Result& result) {
  const Op& op = *kernel.op;
  const Options& options = trial.instance.options();
  dumps_.save(op, options, failure.launch, result);
  if (result.dump.empty()) return;
  observer_.hold(result);
  Launch smallest = failure.launch;
  const Shrunk shrunk = shrink(
      op, {options, smallest.inputs},
      [&](const Call& call) -> std::optional<Tensors> {
        const Outcome outcome = retry(kernel, trial, result.check, call);
        // A wrong value must stay one, or `verify` would accept the dump.
        if (!outcome || outcome->launch.outputs.empty() || outcome->is_mismatch != failure.is_mismatch)
          return std::nullopt;
        return (smallest = outcome->launch).inputs;
      },
      kTimeToShrink);
  // Claims may depend on the shape.
  const Options claimed = [&] {
    if (shrunk.call.options.all() == options.all()) return options;
    const Activity::Timed timed(trial.activity);
    return Instance(kernel, shrunk.call.options, trial.backend.stream()).options();
  }();
  if (claimed.all() != options.all()) {
    dumps_.save(op, claimed, smallest, result);
    const std::string* groups = text_at(claimed, kGroups);
    result.lines.push_back(fmt::format("shrunk from {} to {}{}{}", shape_text_of(options),
                                       shape_text_of(claimed), groups != nullptr ? ", groups=" + *groups : "",
                                       shrunk.is_minimal ? "" : ", where the time ran out"));
  }
  const Expectation expected = op.with(claimed)->expect(smallest.inputs).settled_by(smallest.outputs);
  if (compare(expected, smallest.outputs, {.poison = smallest.poison}).empty()) {
    result.lines.emplace_back(
        "the dump's outputs are right by themselves; only `run --replay` shows this failure");
  }
}

Outcome FailureInvestigator::retry(const Kernel& kernel, const Trial& original, const std::string& check,
                                   const Call& call) const try {
  if (kernel.claims.exclusion(call.options)) return std::nullopt;
  Case smaller{.id = kernel.op->name() + ".shrunk", .op = kernel.op, .options = call.options};
  smaller.replayed_inputs = call.inputs;
  Workload workload(smaller, plan_.seed, gpu_reciprocals(original.backend));
  const TimedInstance instance = make_instance(kernel, call.options, original.backend, original.activity);
  Findings ignored;
  return check_named(check).run({original.backend, *instance, workload, original.activity, ignored});
} catch (const KernelFailure&) {
  const Activity::Timed timed(original.activity);
  original.backend.synchronize();
  return std::nullopt;
} catch (const KernelUnavailable&) {
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace fp4check
