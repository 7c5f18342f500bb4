// The result may depend neither on what ran before nor on what runs beside it.
#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "cases/sources/drawn.hpp"
#include "checks/changed_inputs.hpp"
#include "checks/trial.hpp"
#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::uint8_t kUnwrittenByte = 0x7B;
// NaN in every type, then large and finite, then zero.
constexpr std::array<std::uint32_t, 3> kGarbage{0xFFFFFFFF, 0x77777777, 0};

// A kernel with buffers, and the inputs that they hold.
struct Loaded {
  Trial trial;
  BufferedKernel kernel;
  Launch launch;

  explicit Loaded(const Trial& own, const Indices& capacities = {})
      : trial(own), kernel(own.backend, own.instance, own.activity, [&](const Slot& slot) {
          const auto place = static_cast<std::size_t>(&slot - own.instance.slots().data());
          return Margins{.capacity = place < capacities.size() ? capacities[place] : 0};
        }) {}

  Loaded& load(InputSet set, std::uint8_t poison = kUnwrittenByte) {
    launch = {set, trial.left_by(poison), trial.inputs(set)};
    kernel.load(launch.inputs, poison);
    return *this;
  }
  Outcome judge() { return trial.judge(launch.read_from(kernel)); }
  Outcome run() {
    kernel.launch();
    return judge();
  }
};

void note_wrong_alone(const Trial& first, const Options& other, const std::string& how) {
  const std::string changes = changes_from(first.instance.options(), other.all());
  if (first.findings.wrong_beside.empty())
    first.findings.wrong_beside = fmt::format("with {}: {}", changes.empty() ? "other inputs" : changes, how);
}

// Another call of the same kernel.
struct Neighbour {
  const Trial& first;
  TimedInstance instance;
  Trial trial;

  Neighbour(const Trial& of, const Options& options, void* stream)
      : first(of),
        instance(make_instance(of.instance.kernel(), options, of.backend, of.activity, stream)),
        trial{of.backend, *instance, of.workload.beside(), of.activity, of.findings} {}
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  ~Neighbour() {
    const Activity::Timed timed(first.activity);
    if (const std::optional<std::string> failure = instance->destroy())
      note_wrong_alone(first, instance->options(), *failure);
  }

  // For a call with the case's own options, whose clean-up is the case's too.
  void destroy() const {
    const Activity::Timed timed(first.activity);
    if (const std::optional<std::string> failure = instance->destroy()) throw KernelFailure(*failure);
  }
};

class Isolation {
 public:
  explicit Isolation(const Trial& trial) : trial_(trial), streams_(trial.backend.streams()) {}

  Outcome run() {
    using Step = Outcome (Isolation::*)();
    for (const Step step : {&Isolation::after_garbage, &Isolation::one_input_at_a_time,
                            &Isolation::other_calls, &Isolation::crowded, &Isolation::at_once}) {
      if (Outcome failure = (this->*step)()) return failure;
      // Ranks wait for each other, so their calls may neither differ in shape nor overlap.
      if (trial_.backend.link != nullptr && step == &Isolation::one_input_at_a_time) break;
    }
    return std::nullopt;
  }

 private:
  void say(const std::string& conditions) const { trial_.activity.set_conditions(conditions); }
  [[nodiscard]] static InputSet set_of(std::size_t round) {
    return round % 2 == 0 ? InputSet::first : InputSet::second;
  }
  Outcome after_garbage() {
    Loaded call(trial_);
    for (std::size_t round = 0; round < kGarbage.size(); ++round) {
      const auto byte = static_cast<std::uint8_t>(kGarbage[round]);
      say(fmt::format("with 0x{:02X} left in {}the workspace", byte,
                      streams_ != nullptr ? "shared memory, freed memory and " : ""));
      call.load(set_of(round), byte);
      if (streams_ != nullptr) streams_->leave_garbage(kGarbage[round]);
      if (Outcome failure = call.run()) return failure;
    }
    return std::nullopt;
  }

  // Each launch changes one more input, so each follows one that differs in only that.
  Outcome one_input_at_a_time() {
    Loaded call(trial_);
    if (Outcome failure = call.load(InputSet::first).run()) return failure;
    for (const auto& [name, inputs, workload] :
         change_one_at_a_time(trial_.workload, trial_.instance.options(), trial_.instance.claims())) {
      say(fmt::format("after a launch on the same buffers, of which only {} has changed", name));
      Launch launch{InputSet::first, trial_.left_by(kUnwrittenByte), inputs};
      call.kernel.load(inputs, kUnwrittenByte);
      call.kernel.launch();
      if (Outcome failure =
              judge_apart({trial_.backend, trial_.instance, *workload, trial_.activity, trial_.findings},
                          launch.read_from(call.kernel)))
        return failure;
    }
    return std::nullopt;
  }

  // The failure says which call it is of. A call without a verdict is none, and nor is one that is just as
  // wrong alone.
  [[nodiscard]] Outcome judge_apart(const Trial& other, const Launch& launch) const try {
    Outcome failure = other.judge(launch);
    if (!failure) return failure;
    if (is_the_same_alone(other, launch)) {
      note_wrong_alone(trial_, other.instance.options(), failure->lines.front());
      return std::nullopt;
    }
    failure->other_call = other.instance.options();
    return failure;
  } catch (const NoVerdict&) {
    return std::nullopt;
  }

  // The first call's buffers are still held, so these lie at other addresses.
  [[nodiscard]] Tensors outputs_alone(const Options& options, const Tensors* inputs = nullptr) const {
    const Neighbour fresh(trial_, options, trial_.backend.stream());
    BufferedKernel kernel = fresh.trial.with_buffers();
    kernel.load(inputs != nullptr ? *inputs : fresh.trial.inputs(InputSet::first), kUnwrittenByte);
    kernel.launch();
    return kernel.outputs().least;
  }

  [[nodiscard]] bool runs_alone(const Options& options) const try {
    static_cast<void>(outputs_alone(options));
    return true;
  } catch (const KernelFailure&) {
    return false;
  } catch (const KernelUnavailable&) {
    return false;
  } catch (const Error&) {
    return false;  // It has no inputs.
  }

  // A call that fails only beside the case is the case's failure.
  void excuse_if_it_fails_alone(const Options& options, const KernelFailure& failure) const {
    if (!runs_alone(options)) return note_wrong_alone(trial_, options, failure.what());
    throw KernelFailure(fmt::format("only beside another call, with {}: {}",
                                    changes_from(trial_.instance.options(), options.all()), failure.what()));
  }

  [[nodiscard]] bool is_the_same_alone(const Trial& other, const Launch& launch) const {
    const Tensors alone = outputs_alone(other.instance.options(), &launch.inputs);
    return std::ranges::all_of(launch.outputs, [&](const auto& output) {
      return std::ranges::equal(output.second.bytes(), alone.at(output.first).bytes());
    });
  }

  Outcome other_calls() {
    std::vector<std::unique_ptr<Neighbour>> others;
    Indices capacities;
    const auto make_room = [&](const Instance& instance) {
      capacities.resize(std::max(capacities.size(), instance.slots().size()));
      for (std::size_t i = 0; i < instance.slots().size(); ++i)
        capacities[i] = std::max(capacities[i], instance.slots()[i].extent());
    };
    make_room(trial_.instance);
    for (const Options& options : neighbours_of(trial_.instance.kernel().claims, trial_.instance.options())) {
      try {
        auto other = std::make_unique<Neighbour>(trial_, options, trial_.backend.stream());
        static_cast<void>(other->trial.expected(InputSet::first));
        make_room(*others.emplace_back(std::move(other))->instance);
      } catch (const KernelUnavailable&) {
        continue;
      } catch (const KernelFailure& refusal) {
        excuse_if_it_fails_alone(options, refusal);
      } catch (const Error&) {
        continue;  // It has no verdict.
      }
    }
    const auto differences = [&](const Neighbour& other) {
      return changes_from(trial_.instance.options(), other.instance->options().all());
    };
    for (auto& other : others) {
      say(fmt::format("in a call with {}, at the addresses that this case has just used",
                      differences(*other)));
      try {
        Loaded call(other->trial, capacities);
        call.load(InputSet::first).kernel.launch();
        if (Outcome failure = judge_apart(other->trial, call.launch.read_from(call.kernel))) return failure;
      } catch (const KernelFailure& refusal) {
        excuse_if_it_fails_alone(other->instance->options(), refusal);
        other.reset();
        continue;
      }
      say(fmt::format("after a call with {} at the same addresses", differences(*other)));
      if (Outcome failure = Loaded(trial_, capacities).load(InputSet::first).run()) return failure;
    }
    std::erase(others, nullptr);
    return streams_ != nullptr ? queued(others) : std::nullopt;
  }

  Outcome queued(const std::vector<std::unique_ptr<Neighbour>>& others) {
    std::vector<std::unique_ptr<Loaded>> calls;
    calls.emplace_back(std::make_unique<Loaded>(trial_))->load(InputSet::first);
    for (const auto& other : others)
      calls.emplace_back(std::make_unique<Loaded>(other->trial))->load(InputSet::first);
    // What `prepare` has left in the kernel's own state belongs to one call.
    const Neighbour twin(trial_, trial_.instance.options(), trial_.backend.stream());
    calls.emplace_back(std::make_unique<Loaded>(with_instance(*twin.instance)))->load(InputSet::second);
    say(fmt::format("in a queue of {} different calls, behind a slow kernel and with no wait between them",
                    calls.size()));
    streams_->hold_both();
    for (const auto& call : calls) call->kernel.launch();
    streams_->release();
    for (const auto& call : calls) {
      if (Outcome failure = judge_apart(call->trial, call->launch.read_from(call->kernel))) return failure;
    }
    twin.destroy();
    return std::nullopt;
  }

  Outcome crowded() {
    if (streams_ == nullptr) return std::nullopt;
    Loaded call(trial_);
    for (std::size_t round = 0; round < 4; ++round) {
      say(round < 2 ? "beside a kernel that holds two thirds of the multiprocessors"
                    : "beside a kernel that shares every multiprocessor, and loads the memory");
      call.load(set_of(round));
      streams_->crowd(round < 2);
      call.kernel.launch();
      {
        const Activity::Timed timed(trial_.activity);
        streams_->wait_for_stream();
      }
      streams_->release();
      if (Outcome failure = call.judge()) return failure;
    }
    return std::nullopt;
  }

  [[nodiscard]] Trial with_instance(Instance& instance) const {
    return {trial_.backend, instance, trial_.workload, trial_.activity, trial_.findings};
  }

  Outcome at_once() {
    if (!trial_.instance.claims().is_reentrant()) return std::nullopt;
    const Neighbour twin(trial_, trial_.instance.options(),
                         streams_ != nullptr ? streams_->other_stream() : nullptr);
    std::array<Loaded, 2> calls{Loaded(trial_), Loaded(with_instance(*twin.instance))};
    // Later launches overlap where the first ones miss each other, but would advance a tensor that is both
    // read and written.
    const int launches =
        std::ranges::count(trial_.instance.problem().tensors(), Direction::in_out, &TensorSpec::direction) > 0
            ? 1
            : 3;
    for (std::size_t round = 0; round < 4; ++round) {
      const bool has_threads = streams_ == nullptr || round >= 2;
      say(fmt::format("with another call, on other data, under way on a second {}",
                      streams_ == nullptr ? "thread"
                      : has_threads       ? "stream and host thread"
                                          : "stream"));
      for (std::size_t i = 0; i < calls.size(); ++i) calls[i].load(set_of(round + i));
      launch_together(calls, round % 2 == 0 ? 1 : launches, has_threads);
      for (Loaded& call : calls) {
        if (Outcome failure = call.judge()) return failure;
      }
    }
    twin.destroy();
    return std::nullopt;
  }

  void launch_together(std::array<Loaded, 2>& calls, int launches, bool has_threads) const {
    const Activity::Timed timed(trial_.activity);
    if (streams_ != nullptr) streams_->hold_both();
    std::atomic<int> ready = 0;
    const auto launch = [&](Loaded& call) {
      // A wait that sleeps would end long after a short call.
      for (++ready; has_threads && ready < 2;) std::this_thread::yield();
      trial_.backend.attach_thread();
      for (int i = 0; i < launches; ++i) call.kernel.launch_untimed();
    };
    std::future<void> second =
        std::async(has_threads ? std::launch::async : std::launch::deferred, launch, std::ref(calls[1]));
    launch(calls[0]);
    second.get();
    if (streams_ != nullptr) streams_->release();
  }

  const Trial& trial_;
  Streams* streams_;
};

}  // namespace

Outcome check_isolation(const Trial& trial) {
  Outcome failure = Isolation(trial).run();
  // What went before or beside says more than the values do.
  if (failure) failure->lines.insert(failure->lines.begin(), "it is wrong " + trial.activity.conditions());
  trial.activity.set_conditions("");
  return failure;
}

}  // namespace fp4check
