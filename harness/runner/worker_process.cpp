#include "runner/worker_process.hpp"

#include <fcntl.h>
#include <omp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "runner/error_relay.hpp"
#include "runner/result_json.hpp"
#include "util/errors.hpp"
#include "util/files.hpp"
#include "util/interruption.hpp"
#include "util/machine.hpp"

namespace fp4check {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelName, op, label, claims)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, facts, why_not_cuda, kernels)

namespace {

constexpr int kPollMilliseconds = 50;
constexpr int kAnotherRankWasLost = 75;  // The child's exit status.

// The child's side: one JSON object a line.
class Sender : public RunObserver {
 public:
  explicit Sender(int pipe) : pipe_(pipe) {}

  void started(const Setup& setup) override { send({{"setup", setup}}); }
  void record(std::size_t case_index, const Result& result) override {
    send({{"index", case_index}, {"result", packed(result)}});
  }
  void hold(const Result& result) override { send({{"held", packed(result)}}); }
  void begin(const Result& blank) override { send({{"begun", packed(blank)}}); }

  void send(const Json& message) const {
    if (!write_all(pipe_, one_line(message) + "\n")) _exit(1);
  }

 private:
  int pipe_;
};

[[noreturn]] void be_the_child(const RunPlan& plan, const Resumption& resumption, Activity& activity,
                               int pipe, const Link* link) {
  // A kernel that crashes on every case leaves no pile of core files.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  activity.addresses.watch_for_faults();
  Sender sender(pipe);
  Json last{{"done", true}};
  try {
    {
      const std::jthread watch =
          link != nullptr ? link->exit_with_any_rank(kAnotherRankWasLost) : std::jthread();
      run_cases(plan, resumption, activity, sender, link);
    }
    if (link != nullptr) link->meet_at("the end");
  } catch (const RankLost&) {
    _exit(kAnotherRankWasLost);
  } catch (const Interrupted&) {
    last = {{"interrupted", true}};
  } catch (const OutOfStep& disagreement) {
    last = {{"fault", disagreement.what()}};
  } catch (const DeviceFault& fault) {
    last = {{"fault", fault.what()}};
  } catch (const Error& error) {
    last = {{"error", error.what()}, {"exit", error.status()}};
  } catch (const std::exception& error) {
    last = {{"error", error.what()}, {"exit", Exit::internal_error}};
  }
  static_cast<void>(std::fflush(nullptr));
  sender.send(last);
  _exit(0);
}

class Child {
 public:
  Child(const RunPlan& plan, const Resumption& resumption, const Link* link) : has_ranks_(link != nullptr) {
    void* shared = mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require_system(shared != MAP_FAILED, "mmap");
    activity_ = new (shared) Activity;
    std::array<int, 2> ends{};
    require_system(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
    pid_ = fork_dependent();
    close(ends[pid_ == 0 ? 0 : 1]);
    if (pid_ == 0) {
      errors_.capture();
      reuse_freed_memory();
      be_the_child(plan, resumption, *activity_, ends[1], link);
    }
    pipe_ = ends[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    stop();
    close(pipe_);
    munmap(activity_, sizeof(Activity));
  }

  std::optional<Loss> supervise(RunObserver& observer) {
    const bool overdue = !relay_until_silent(observer);
    if (overdue) stop();
    // What it sent before it ended still counts.
    while (relay(observer, 0)) {
    }
    if (last_.contains("done")) return std::nullopt;
    stop_if_interrupted();
    if (last_.contains("interrupted")) throw Interrupted();
    if (last_.contains("error")) throw Error(last_["exit"], last_["error"]);
    stop();
    if (last_.contains("fault"))
      return loss_of(*activity_, Status::crash, errors_.with_last_words(last_["fault"]));
    if (overdue)
      return loss_of(*activity_, Status::timeout,
                     fmt::format("it did not finish within {:.3g} s", activity_->limit().count()));
    if (has_ranks_ && WIFEXITED(wait_status_) && WEXITSTATUS(wait_status_) == kAnotherRankWasLost) {
      Loss loss = loss_of(*activity_, Status::crash, "another rank was lost");
      loss.followed_another = true;
      return loss;
    }
    return loss_of(*activity_, Status::crash,
                   WIFSIGNALED(wait_status_)
                       ? errors_.with_last_words(fmt::format("signal {} ({})", WTERMSIG(wait_status_),
                                                             strsignal(WTERMSIG(wait_status_))))
                       : fmt::format("the process exited with status {}", WEXITSTATUS(wait_status_)));
  }

 private:
  // False if the time limit passed first.
  bool relay_until_silent(RunObserver& observer) {
    while (last_.is_null()) {
      stop_if_interrupted();
      if (relay(observer, kPollMilliseconds)) continue;
      if (waitpid(pid_, &wait_status_, WNOHANG) == pid_) {
        pid_ = 0;
        break;
      }
      if (activity_->is_overdue()) return false;
    }
    return true;
  }

  // False if nothing came.
  bool relay(RunObserver& observer, int milliseconds) {
    errors_.pass_on();
    pollfd readable{pipe_, POLLIN, 0};
    if (poll(&readable, 1, milliseconds) <= 0) return false;
    std::array<char, 1 << 16> chunk;
    const ssize_t count = read(pipe_, chunk.data(), chunk.size());
    if (count <= 0) {
      usleep(1000);  // The pipe closes a moment before the process can be waited for.
      return false;
    }
    pending_.append(chunk.data(), count);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1) {
      const Json message = Json::parse(pending_.substr(start, end - start));
      if (message.contains("setup")) {
        observer.started(message["setup"]);
      } else if (message.contains("result")) {
        observer.record(message["index"], unpacked(message["result"]));
      } else if (message.contains("begun")) {
        observer.begin(unpacked(message["begun"]));
      } else if (message.contains("held")) {
        observer.hold(unpacked(message["held"]));
      } else {
        last_ = message;
      }
    }
    pending_.erase(0, start);
    return true;
  }

  void stop() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, 0), &wait_status_, 0);
  }

  bool has_ranks_;
  ErrorRelay errors_;
  Activity* activity_ = nullptr;
  pid_t pid_ = 0;
  int pipe_ = -1;
  int wait_status_ = 0;
  std::string pending_;
  Json last_;
};

}  // namespace

Loss loss_of(const Activity& activity, Status status, std::string cause) {
  return {status,
          std::move(cause),
          activity.in_a_check,
          activity.position,
          activity.conditions(),
          activity.addresses.fault_in_words()};
}

std::optional<Loss> run_in_child(const RunPlan& plan, const Resumption& resumption, RunObserver& observer,
                                 std::unique_ptr<Link> link) {
  Child child(plan, resumption, link.get());
  // Only the child may hold the link open, so that the other ranks see it go.
  link.reset();
  return child.supervise(observer);
}

int fork_dependent() {
  // The child would inherit buffered output, and OpenMP's record of threads that it does not have.
  static_cast<void>(std::fflush(nullptr));
  omp_pause_resource_all(omp_pause_hard);
  const pid_t parent = getpid();
  const pid_t child = fork();
  require_system(child >= 0, "fork");
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(1);
  return child;
}

}  // namespace fp4check
