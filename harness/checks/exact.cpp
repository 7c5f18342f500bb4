#include "checks/trial.hpp"

namespace fp4check {
namespace {

// Huge cases are about indexing, which one set of inputs shows.
constexpr std::int64_t kLargestRunTwice = 256 << 20;

}  // namespace

Outcome check_exact(const Trial& trial) {
  BufferedKernel kernel = trial.with_buffers();
  const auto run = [&](InputSet set, std::uint8_t poison) {
    // First, since a kernel may crash on inputs that have no verdict.
    const std::string& rule = trial.expected(set).rule.words;
    kernel.load(trial.inputs(set), poison);
    kernel.launch();
    const Launch launch = Launch{set, trial.left_by(poison), trial.inputs(set)}.read_from(kernel);
    if (set == InputSet::first) {
      trial.findings.rule = rule;
      if (const auto* observable = trial.instance.problem().as<Observable>())
        trial.findings.observations = observable->observe(launch.inputs, launch.outputs);
    }
    return trial.judge(launch);
  };
  // 0x7B is NaN in no type, so an unwritten element cannot pass for an expected NaN.
  if (Outcome failure = run(InputSet::first, 0x7B)) return failure;
  const auto is_huge = [](const Slot& slot) {
    return !slot.is_scratch && slot.spec.bytes() > kLargestRunTwice;
  };
  if (std::ranges::any_of(trial.instance.slots(), is_huge)) return std::nullopt;
  trial.activity.set_conditions("on the second inputs, which replaced the first in the same buffers");
  return run(InputSet::second, 0xFF);
}

Outcome check_record(const Trial& trial) {
  constexpr std::uint8_t kUnwritten = 0x7B;
  BufferedKernel kernel = trial.with_buffers();
  kernel.load(trial.inputs(InputSet::first), kUnwritten);
  kernel.launch();
  trial.findings.launch =
      Launch{InputSet::first, trial.left_by(kUnwritten), trial.inputs(InputSet::first)}.read_from(kernel);
  return std::nullopt;
}

}  // namespace fp4check
