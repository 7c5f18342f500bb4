#include "checks/trial.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

using namespace std::chrono_literals;

constexpr std::uint8_t kPoison = 0x7B;

std::vector<Transfer> transfers(const BufferedKernel& to, const BufferedKernel& from) {
  std::vector<Transfer> all;
  for (std::size_t i = 0; i < from.buffers().size(); ++i) {
    const std::span<std::uint8_t> source = from.buffers()[i].window();
    all.push_back({to.buffers()[i].window().data(), source.data(), std::ssize(source)});
  }
  return all;
}

// Until the producer writes, the buffers hold the second inputs. They are valid, so a kernel that starts
// too soon gives a wrong result and not a crash; and the producer then poisons what it wrote.
Outcome launch_behind_a_producer(const Trial& trial, int launches) {
  Streams& streams = *trial.backend.streams();
  BufferedKernel live = trial.with_buffers();
  const BufferedKernel stale = trial.with_buffers();
  const BufferedKernel produced = trial.with_buffers();
  const BufferedKernel consumed = trial.with_buffers();
  live.load(trial.inputs(InputSet::second), 0xFF);
  streams.copy_late(transfers(stale, live), 0ns);
  live.load(trial.inputs(InputSet::first), kPoison);
  streams.copy_late(transfers(produced, live), 0ns);

  std::optional<Launch> first;
  std::chrono::nanoseconds enqueue_time = 200us;
  for (int round = 1; round <= launches; ++round) {
    trial.activity.set_conditions(
        fmt::format("in launch {} of {}, on a non-blocking stream, after a producer that allows an early "
                    "launch and writes late",
                    round, launches));
    Launch launch{InputSet::first, trial.left_by(kPoison), trial.inputs(InputSet::first)};
    {
      const Activity::Timed timed(trial.activity);
      streams.copy_late(transfers(live, stale), 0ns);
      // The kernel must be enqueued while the producer still waits, however slow its host code is.
      const auto start = Activity::Clock::now();
      streams.copy_late(transfers(live, produced),
                        std::min<std::chrono::nanoseconds>(60us + 2 * enqueue_time, 20ms));
      live.launch();
      streams.cut_delay_short();
      // A launch that waits for the stream would otherwise double the delay each time.
      enqueue_time = round == 1
                         ? Activity::Clock::now() - start
                         : std::min<std::chrono::nanoseconds>(enqueue_time, Activity::Clock::now() - start);
      streams.copy_late(transfers(consumed, live), 0ns);
      launch.read_from(consumed);
    }
    if (Outcome failure = first ? trial.judge_against(*first, launch) : trial.judge(launch)) return failure;
    if (!first) first = std::move(launch);
  }
  return std::nullopt;
}

}  // namespace

Outcome check_repeat(const Trial& trial) { return launch_behind_a_producer(trial, 12); }
Outcome check_stream(const Trial& trial) { return launch_behind_a_producer(trial, 2); }

}  // namespace fp4check
