#include "runner/supervisor.hpp"

#include <utility>

#include "kernels/exit_guard.hpp"
#include "runner/rank_team.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr int kMostLossesInARow = 10;

// Each probe costs a new process.
constexpr int kMostProbes = 3;

class Silence : public RunObserver {
 public:
  void started(const Setup& /*setup*/) override {}
  void record(std::size_t /*case_index*/, const Result& /*result*/) override {}
};

class Supervisor : public RunObserver {
 public:
  Supervisor(const RunPlan& plan, RunObserver& observer, RankTeam* team = nullptr)
      : plan_(plan), observer_(observer), team_(team) {}

  void run() {
    while (const std::optional<Loss> loss = team_ != nullptr   ? team_->run_workers(resumption_, *this)
                                            : plan_.in_process ? run_here()
                                                               : run_in_child(plan_, resumption_, *this)) {
      if (!loss->in_a_check) {
        throw Error(setup_.kernels.empty() ? Exit::incomplete : Exit::internal_error,
                    fmt::format("the worker was lost {}: {}",
                                setup_.kernels.empty() ? "while it opened the backend and loaded the kernels"
                                                       : "between kernels",
                                loss->cause));
      }
      report(*loss);
      resumption_.from = {loss->position.test, loss->position.kernel + 1};
      if (loss->is_final) return give_up_on_the_rest("a rank is gone for good");
      if (plan_.in_process)
        return give_up_on_the_rest("a kernel ruined the GPU's context, and --in-process cannot open another");
      count_loss(loss->position);
    }
  }

  void started(const Setup& setup) override {
    if (setup_.kernels.empty() || setup.facts.contains("fidelity")) observer_.started(setup_ = setup);
  }

  void record(std::size_t case_index, const Result& result) override {
    const bool ran = result.status == Status::pass || result.status == Status::fail;
    if (ran) last_survived_[{plan_.cases[case_index].op->name(), result.kernel}] = case_index;
    held_.reset();
    observer_.record(case_index, result);
  }

  void hold(const Result& result) override { held_ = result; }
  void begin(const Result& blank) override { blank_ = blank; }

 private:
  std::optional<Loss> run_here() {
    const ExitGuard guard;
    Activity activity;
    try {
      run_cases(plan_, resumption_, activity, *this);
    } catch (const DeviceFault& fault) {
      return loss_of(activity, Status::crash, fault.what());
    }
    return std::nullopt;
  }

  void add(const Position& at, Status status, Strings lines) {
    const Case& test = plan_.cases[at.test];
    observer_.record(at.test, {test.id, setup_.kernels[at.kernel].label, checks_of(plan_, test)[at.check],
                               status, std::move(lines)});
  }

  void skip_from(Position at, Status status, const std::string& reason) {
    for (; at.check < checks_of(plan_, plan_.cases[at.test]).size(); ++at.check) add(at, status, {reason});
  }

  void report(const Loss& loss) {
    const Position& at = loss.position;
    if (std::optional<Result> held = std::exchange(held_, {})) {
      held->lines.push_back("not shrunk, since the kernel was lost on a smaller input: " + loss.cause);
      observer_.record(at.test, *held);
    } else {
      Result lost = blank_;
      lost.check = checks_of(plan_, plan_.cases[at.test])[at.check];
      lost.status = loss.status;
      const std::string access =
          loss.access.empty() && loss.status == Status::crash ? probe(at) : loss.access;
      if (!access.empty()) lost.causes = {"out-of-bounds"};
      lost.lines.insert(lost.lines.begin(), {loss.cause, access, loss.conditions});
      std::erase(lost.lines, "");
      observer_.record(at.test, lost);
    }
    skip_from({at.test, at.kernel, at.check + 1}, Status::not_applied, "an earlier check crashed or hung");
  }

  // Which tensor a kernel on a GPU overran, and how far. Empty if that is not found.
  [[nodiscard]] std::string probe(const Position& at) {
    const bool can_probe =
        plan_.investigates && setup_.facts.contains("gpu") && team_ == nullptr && !plan_.in_process;
    if (!can_probe || streaks_[at.kernel].in_all >= kMostProbes) return "";
    RunPlan alone = plan_;
    alone.cases = {plan_.cases[at.test]};
    alone.kernel_globs = {setup_.kernels[at.kernel].label};
    alone.only_step = "reach";
    Silence silence;
    const std::optional<Loss> loss = run_in_child(alone, {}, silence);
    return loss && loss->status == Status::crash && loss->conditions.find(": an access ") != std::string::npos
               ? loss->conditions
               : "";
  }

  // Each loss costs a new process, and a hang the whole time limit.
  void count_loss(const Position& at) {
    const KernelName& kernel = setup_.kernels[at.kernel];
    Streak& streak = streaks_[at.kernel];
    const auto survived = last_survived_.find({kernel.op, kernel.label});
    if (survived != last_survived_.end() && survived->second > streak.last_case) streak.length = 0;
    streak = {streak.length + 1, at.test, streak.in_all + 1};
    if (streak.length < kMostLossesInARow && streak.in_all < plan_.most_losses) return;
    resumption_.abandoned_kernels[at.kernel] =
        fmt::format("the kernel crashed or hung on {}", streak.length == kMostLossesInARow
                                                            ? fmt::format("{} cases in a row", streak.length)
                                                            : fmt::format("{} cases", streak.in_all));
  }

  void give_up_on_the_rest(const std::string& reason) {
    for (Position at = resumption_.from; at.test < plan_.cases.size(); ++at.test, at.kernel = 0) {
      for (; at.kernel < setup_.kernels.size(); ++at.kernel) {
        if (setup_.kernels[at.kernel].op != plan_.cases[at.test].op->name()) continue;
        skip_from(at, Status::not_run, reason);
      }
    }
  }

  struct Streak {
    int length = 0;
    std::size_t last_case = 0;
    int in_all = 0;
  };

  const RunPlan& plan_;
  RunObserver& observer_;
  RankTeam* team_;
  Setup setup_;
  Resumption resumption_;
  std::optional<Result> held_;
  Result blank_;
  std::map<std::size_t, Streak> streaks_;
  std::map<std::pair<std::string, std::string>, std::size_t> last_survived_;
};

}  // namespace

void run_plan(const RunPlan& plan, RunObserver& observer) {
  if (plan.ranks.size == 1) return Supervisor(plan, observer).run();
  RankTeam team(plan, [](RankTeam& own) {
    Silence silence;
    Supervisor(own.plan(), silence, &own).run();
  });
  Supervisor(team.plan(), observer, &team).run();
}

}  // namespace fp4check
