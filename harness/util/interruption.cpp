#include "util/interruption.hpp"

#include <atomic>
#include <chrono>

namespace fp4check {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kSignals{SIGINT, SIGTERM};
constexpr Clock::time_point kNever = Clock::time_point::max();

std::atomic<Clock::time_point> first_signal = kNever;

// One request often comes twice: to the process, and to its group.
void note(int number) {
  if (first_signal.load() == kNever) first_signal = Clock::now();
  if (Clock::now() - first_signal.load() < std::chrono::seconds(1)) return;
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

}  // namespace

InterruptionWatch::InterruptionWatch() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &before_[i]);
}

InterruptionWatch::~InterruptionWatch() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  first_signal = kNever;
}

void stop_if_interrupted() {
  if (first_signal.load() != kNever) throw Interrupted();
}

}  // namespace fp4check
