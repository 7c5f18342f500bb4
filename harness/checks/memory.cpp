#include "checks/trial.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

struct Arrangement {
  Placement placement;
  std::uint8_t poison;
  const char* words;
};

// Every FP4 byte is legal, so one poison proves nothing. 0xFF and 0x7F are the scales' NaNs.
// Guard bands come first: they can say where a stray write went, and a fault cannot.
constexpr std::array kArrangements{
    Arrangement{Placement::roomy, 0x00, "between guard bands"},
    Arrangement{Placement::least_aligned, 0xFF, "at the least alignment claimed"},
    Arrangement{Placement::at_the_end, 0x7F,
                "ending at unmapped memory, so that an access past its end faults"},
    Arrangement{Placement::at_the_start, 0xA5,
                "starting at unmapped memory, so that an access before it faults"}};

Tensors with_poisoned_padding(const Trial& trial, const RolesByTensor& roles, std::uint8_t poison) {
  Tensors inputs = trial.inputs(InputSet::first);
  const bool spare_padding = trial.instance.claims().needs_zero_padding();
  for (const auto& [name, of_tensor] : roles) {
    if (of_tensor.empty()) continue;
    Tensor& tensor = inputs[name] = inputs.at(name).clone();
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (of_tensor[i] == Role::untouched || (of_tensor[i] == Role::unspecified && !spare_padding)) {
        tensor.set_bits(i, poison * 0x0101010101010101ULL);
      }
    }
  }
  return inputs;
}

}  // namespace

Outcome check_memory(const Trial& trial) {
  const auto roles = trial.instance.problem().input_roles(trial.inputs(InputSet::first));
  std::optional<Launch> first;
  for (const auto& [placement, poison, words] : kArrangements) {
    trial.activity.set_conditions(fmt::format(
        "with outputs, workspace and padding filled with 0x{:02X}, and each buffer {}", poison, words));
    Launch launch{InputSet::first, poison, with_poisoned_padding(trial, roles, poison)};
    BufferedKernel kernel = trial.with_buffers(placement);
    kernel.load(launch.inputs, poison);
    kernel.launch();
    launch.outputs = kernel.outputs();
    if (Strings damage = kernel.damage(); !damage.empty()) return Failure{std::move(damage), launch};
    if (Outcome failure = trial.judge_against(first ? *first : launch, launch)) return failure;
    if (!first) first = std::move(launch);
  }
  return std::nullopt;
}

}  // namespace fp4check
