#include "runner/worker.hpp"

#include <set>
#include <utility>

#include "checks/trial.hpp"
#include "kernels/emulation.hpp"
#include "op/shared_options.hpp"
#include "ranks/placement.hpp"
#include "runner/failure_investigator.hpp"
#include "runner/fitting.hpp"
#include "runner/prefetch.hpp"
#include "util/errors.hpp"
#include "util/interruption.hpp"
#include "util/machine.hpp"

namespace fp4check {
namespace {

// The time limit grows with the case, by its own length for each of these.
constexpr double kBytesPerTimeLimit = 256 << 20;

std::vector<Kernel> choose_kernels(const RunPlan& plan, fp4check_backend backend) {
  std::vector<Kernel> kernels = plan.load_kernels();
  std::erase_if(kernels, [&](const Kernel& kernel) { return kernel.entry.backend != backend; });
  if (kernels.empty()) {
    throw Error(Exit::incomplete,
                fmt::format("no kernel is for the {} backend; see --backend, and a kernel's own `backend`",
                            backend == FP4CHECK_HOST ? "host" : "cuda"));
  }
  const auto is_named = [](const Kernel& kernel, const Strings& globs) {
    return matches_any(kernel.name, globs) || matches_any(kernel.label(), globs);
  };
  for (const std::string& glob : plan.kernel_globs) {
    if (std::ranges::any_of(kernels, [&](const Kernel& kernel) { return is_named(kernel, {glob}); }))
      continue;
    std::set<std::string> labels;
    for (const Kernel& kernel : kernels) labels.insert(kernel.label());
    reject("{}", unknown_name("kernel", glob, {labels.begin(), labels.end()}));
  }
  std::erase_if(kernels, [&](const Kernel& kernel) { return !is_named(kernel, plan.kernel_globs); });
  for (const std::string& claims : plan.claims) in_context("--claim", [&] { add_claims(claims, kernels); });
  return kernels;
}

class Worker {
 public:
  Worker(const RunPlan& plan, Activity& activity, RunObserver& observer, const Link* link)
      : plan_(plan), activity_(activity), observer_(observer), investigator_(plan, observer) {
    // Starting CUDA or loading a plugin can be slow, and can hang.
    activity_.set_limit(std::chrono::duration<double>(std::max(plan.timeout_seconds, 120.0)));
    const Activity::Timed timed(activity_);
    ChosenBackend chosen =
        open_backend(plan.backend, plan.device, plan.ranks.starts_the_others() ? plan.ranks.rank : 0);
    backend_ = std::move(chosen.backend);
    backend_->link = link;
    setup_ = {backend_->facts(), chosen.why_not_cuda};
    if (link != nullptr) setup_.facts["ranks"] = settle_ranks(*link, *backend_);
    kernels_ = choose_kernels(plan, backend_->kind());
    for (const Kernel& kernel : kernels_)
      setup_.kernels.push_back({kernel.op->name(), kernel.label(), kernel.claims.text()});
    observer_.started(setup_);
    notice_emulation();
    if (link != nullptr) link->meet_at(fmt::format("the start, with {} kernels", kernels_.size()));
  }

  void run(const Resumption& resumption) {
    Prefetcher prefetcher(plan_, kernels_, *backend_);
    Position& at = activity_.position = resumption.from;
    for (; at.test < plan_.cases.size() && Activity::Clock::now() < plan_.deadline;
         ++at.test, at.kernel = 0) {
      const std::unique_ptr<Workload> workload = prefetcher.take(at.test);
      checks_ = checks_of(plan_, test());
      for (; at.kernel < kernels_.size() && !checks_.empty(); ++at.kernel) {
        if (kernel().op != test().op || (failures_[at.kernel] >= plan_.most_failures) ||
            (plan_.most_failures < INT_MAX && resumption.abandoned_kernels.contains(at.kernel)))
          continue;
        at.check = 0;
        fitting_ = fit(plan_, test(), kernel(), backend_->multiprocessors());
        if (fitting_.exclusion) {
          excuse_the_rest(Status::unsupported, *fitting_.exclusion);
        } else if (resumption.abandoned_kernels.contains(at.kernel)) {
          skip_the_rest(Status::not_run, resumption.abandoned_kernels.at(at.kernel));
        } else {
          run_kernel(fitting_.options, *workload);
        }
      }
    }
  }

 private:
  [[nodiscard]] const Case& test() const { return plan_.cases[activity_.position.test]; }
  [[nodiscard]] const Kernel& kernel() const { return kernels_[activity_.position.kernel]; }
  [[nodiscard]] Result result(Status status, Strings lines) const {
    if (!fitting_.changes.empty() && status != Status::unsupported) {
      // Passes leave out how, so that the report can still count them together.
      lines.push_back(is_failure(status) || plan_.measures_speed
                          ? (test().draw ? "drawn with: " : "fitted to its claims: ") + fitting_.changes
                          : "the case was fitted to the kernel's claims");
    }
    if (is_failure(status) && placing_of(fitting_.options).repeats > 1)
      lines.push_back(fmt::format("the kernel was given {}, in copies of the rows above",
                                  shape_text_of(repeated_out(fitting_.options))));
    Traits options = fitting_.options.all();
    std::erase_if(options, [&](const auto& option) {
      return find_spec(test().op->options(), option.first)->values.front() == option.second ||
             status == Status::unsupported;
    });
    return {.test = test().id,
            .kernel = kernel().label(),
            .check = checks_[activity_.position.check],
            .status = status,
            .lines = std::move(lines),
            .fitted = fitting_.changed_features,
            .bytes =
                is_failure(status) ? bytes_of(test().op->with(repeated_out(fitting_.options))->tensors()) : 0,
            .options = {options}};
  }

  // A library may compile and load its kernels as late as their first launch.
  void notice_emulation() {
    const Strings targets = emulated_targets();
    if (targets.empty()) return;
    if (plan_.measures_speed)
      reject("code that fp4check-nvcc built {} is loaded, and the speed of an emulation says nothing",
             targets.back() == kProvokedRaces ? "to provoke races" : "for " + targets.back());
    if (!setup_.facts.contains("gpu")) return;
    const std::string words = emulation_in_words(targets, setup_.facts.at("gpu"));
    if (std::exchange(setup_.facts["fidelity"], words) != words) observer_.started(setup_);
  }

  [[nodiscard]] Result refusal(const KernelFailure& failure) const {
    Result refused = result(Status::fail, {failure.what()});
    refused.is_refusal = true;
    return refused;
  }

  void finish_check(const Result& result) {
    // The signal may have reached a compiler that the kernel started, and so made it fail.
    stop_if_interrupted();
    notice_emulation();
    failures_[activity_.position.kernel] += is_failure(result.status) ? 1 : 0;
    // No rank records a result that another contradicts, or goes on before it is recorded.
    const Link* link = backend_->link;
    if (link != nullptr)
      link->meet_at(name_of(result.status) + (result.is_refusal ? ": " + result.lines.front() : ""));
    observer_.record(activity_.position.test, result);
    if (link != nullptr) link->meet_at("the end of a check");
    finished_ = activity_.position.check + 1 == checks_.size();
    if (!finished_) ++activity_.position.check;
  }

  void skip_the_rest(Status status, const std::string& reason) {
    do {
      finish_check(result(status, {reason}));
    } while (!finished_);
  }

  void excuse_the_rest(Status status, const std::string& reason) {
    do {
      Result excused = result(status, {reason});
      excused.is_excused = true;
      finish_check(excused);
    } while (!finished_);
  }

  void run_kernel(const Options& options, Workload& workload) {
    const std::int64_t bytes = bytes_of(test().op->with(options)->tensors());
    if (const auto shortage = memory_shortage(bytes)) return skip_the_rest(Status::not_run, *shortage);
    activity_.set_limit(std::chrono::duration<double>(
        plan_.timeout_seconds * std::max(1.0, static_cast<double>(bytes) / kBytesPerTimeLimit)));
    observer_.begin(result(Status::crash, {}));
    activity_.addresses.clear();
    activity_.set_conditions("while it was set up for the case");
    activity_.in_a_check = true;
    // A rank that is lost with its supervisor cannot say where it was, so the others must be there too.
    if (backend_->link != nullptr) backend_->link->meet_at("the start of a kernel");
    finished_ = false;
    try {
      const TimedInstance instance = make_instance(kernel(), options, *backend_, activity_);
      Findings findings;
      run_checks({*backend_, *instance, workload, activity_, findings, plan_.sanitizer_log});
    } catch (const KernelUnavailable& unavailable) {
      skip_the_rest(Status::unsupported, unavailable.what());
    } catch (const NoVerdict& open) {
      excuse_the_rest(Status::not_applied, open.what());
    } catch (const KernelFailure& failure) {
      if (lacks_memory(failure)) {
        skip_for_lack_of_memory(fmt::format(", by the kernel's word: {}", failure.what()));
      } else {
        finish_check(refusal(failure));
        if (!finished_) skip_the_rest(Status::not_applied, "the kernel could not be set up");
      }
    } catch (const std::bad_alloc&) {
      skip_for_lack_of_memory("");
    } catch (const DeviceFault&) {
      notice_emulation();
      throw;
    }
    activity_.in_a_check = false;
    backend_->attach_thread();
    if (backend_->kind() == FP4CHECK_HOST) restore_float_environment_of_threads();
  }

  // CUDA's words, which PyTorch keeps. That the GPU is too small says nothing of the kernel's results.
  static bool lacks_memory(const KernelFailure& failure) {
    return std::string_view(failure.what()).find("out of memory") != std::string_view::npos;
  }

  void skip_for_lack_of_memory(const std::string& evidence) {
    // A drawn size is meant to suit the machine.
    if (test().draw) excuse_the_rest(Status::not_applied, "the drawn case does not fit in memory" + evidence);
    if (!finished_) skip_the_rest(Status::not_run, "the case does not fit in memory" + evidence);
  }

  // Inputs, golden outputs and observed outputs are each held more than once.
  [[nodiscard]] std::optional<std::string> memory_shortage(std::int64_t bytes) const {
    constexpr std::int64_t kAlwaysFits = 16 << 20;
    const std::int64_t needed =
        bytes * ((checks_ == Strings{"exact"} ? 2 : 5) + (backend_->kind() == FP4CHECK_HOST ? 1 : 0));
    if (bytes < kAlwaysFits || needed < available_memory()) return std::nullopt;
    return fmt::format("the case needs about {} MiB of the host's memory, which is more than is free",
                       needed >> 20);
  }

  [[nodiscard]] std::optional<std::string> why_not_applied(const Check& check, const Strings& failed) const {
    if (check.needs_streams && backend_->streams() == nullptr)
      return "the host backend has no streams or graphs";
    if (check.needs_given_outputs && kernel().claims.allocates())
      return "the kernel allocates its own outputs";
    for (const std::string& earlier : check.needs_passed) {
      if (contains(failed, earlier)) return "the " + earlier + " check failed";
    }
    return std::nullopt;
  }

  void run_checks(const Trial& trial) {
    Strings failed;
    const auto check_for = [&](const std::string& name) -> const Check& {
      return check_named(plan_.sanitizer_log.empty() ? name : "sanitized");
    };
    const auto applies = [&](const std::string& name) { return !why_not_applied(check_for(name), failed); };
    bool is_destroyed = false;
    while (!finished_) {
      const std::string& name = checks_[activity_.position.check];
      const Check& check = check_for(name);
      const std::optional<std::string> reason = why_not_applied(check, failed);
      trial.findings = {};
      Result outcome = reason ? result(Status::not_applied, {*reason}) : run_check(check, trial);
      outcome.observations = trial.findings.observations;
      outcome.figures = trial.findings.figures;
      if (outcome.status == Status::fail) failed.push_back(name);
      const auto later = std::span(checks_).subspan(activity_.position.check + 1);
      if (!is_destroyed && std::ranges::none_of(later, applies)) {
        destroy(trial.instance, outcome);
        is_destroyed = true;
      }
      outcome.left_changed = trial.instance.take_changes();
      finish_check(outcome);
    }
  }

  // A failure in the kernel's clean-up belongs to the last check that is applied.
  void destroy(Instance& instance, Result& last) {
    activity_.set_conditions("while it was destroyed");
    const Activity::Timed timed(activity_);
    const std::optional<std::string> failure = instance.destroy();
    if (failure && last.status != Status::fail) {
      last = refusal(KernelFailure(*failure));
    } else if (failure) {
      last.lines.push_back(*failure);
      last.causes.clear();  // A waiver of the cause must not cover this too.
    }
    backend_->settle();
  }

  Result run_check(const Check& check, const Trial& trial) {
    activity_.set_conditions("");
    Outcome failure;
    try {
      failure = check.run(trial);
    } catch (const KernelFailure& error) {
      const Activity::Timed timed(activity_);
      backend_->settle();
      if (lacks_memory(error)) throw;
      return refusal(error);
    }
    if (!failure) {
      Result passed = result(Status::pass, split(trial.findings.rule, "\n"));
      passed.caveats = trial.findings.caveats;
      passed.wrong_beside = trial.findings.wrong_beside;
      if (trial.findings.launch)
        FailureDumps(plan_).save(*kernel().op, trial.instance.options(), *trial.findings.launch, passed);
      return passed;
    }
    Result failed = result(Status::fail, failure->lines);
    if (!activity_.conditions().empty()) failed.lines.push_back(activity_.conditions());
    if (!failure->cause.empty()) failed.causes = {failure->cause};
    investigator_.follow_up(kernel(), trial, *failure, failed);
    return failed;
  }

  const RunPlan& plan_;
  Activity& activity_;
  RunObserver& observer_;
  FailureInvestigator investigator_;
  std::unique_ptr<Backend> backend_;
  Setup setup_;
  std::vector<Kernel> kernels_;
  Strings checks_;
  Fitting fitting_;
  std::map<std::size_t, int> failures_;  // Of each kernel.
  bool finished_ = false;
};

}  // namespace

void run_cases(const RunPlan& plan, const Resumption& resumption, Activity& activity, RunObserver& observer,
               const Link* link) {
  Worker(plan, activity, observer, link).run(resumption);
}

}  // namespace fp4check
