#include "diagnosis/shrink.hpp"

#include <bit>

#include "op/slices.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

using Clock = std::chrono::steady_clock;

class Shrinker {
 public:
  Shrinker(const Op& op, Call call, const StillFails& still_fails, std::chrono::seconds time)
      : op_(op), call_(std::move(call)), still_fails_(still_fails), deadline_(Clock::now() + time) {}

  Shrunk run() {
    for (bool progress = true; progress;) {
      progress = false;
      for (const auto& [dimension, count] : parts()) progress |= reduce(dimension);
    }
    return {call_, has_time()};
  }

 private:
  [[nodiscard]] bool has_time() const { return Clock::now() < deadline_; }
  [[nodiscard]] Parts parts() const {
    const auto* shrinkable = problem_->as<Shrinkable>();
    return shrinkable != nullptr ? shrinkable->parts(call_.inputs) : Parts{};
  }
  [[nodiscard]] std::int64_t count(Dimension dimension) const { return parts()[dimension]; }

  // Runs are aligned powers of two, so that what is left keeps its place within a kernel's tiles.
  bool reduce(Dimension dimension) {
    const std::int64_t before = count(dimension);
    for (auto run = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(before))); run > 0;
         run /= 2) {
      for (std::int64_t first = 0; first < count(dimension) && run < count(dimension) && has_time();) {
        Indices kept = indices_up_to(count(dimension));
        kept.erase(kept.begin() + first, kept.begin() + std::min(first + run, std::ssize(kept)));
        if (!adopt_if_failing(dimension, kept)) first += run;
      }
    }
    return count(dimension) < before;
  }

  bool adopt_if_failing(Dimension dimension, const Indices& kept) {
    Call smaller;
    try {
      smaller = problem_->as<Shrinkable>()->keep(call_.inputs, dimension, kept);
    } catch (const Error&) {
      return false;
    }
    std::optional<Tensors> failing = still_fails_(smaller);
    if (!failing) return false;
    call_ = {std::move(smaller.options), std::move(*failing)};
    problem_ = op_.with(call_.options);
    return true;
  }

  const Op& op_;
  Call call_;
  ProblemPointer problem_ = op_.with(call_.options);
  const StillFails& still_fails_;
  Clock::time_point deadline_;
};

}  // namespace

Shrunk shrink(const Op& op, Call call, const StillFails& still_fails, std::chrono::seconds time) {
  return Shrinker(op, std::move(call), still_fails, time).run();
}

}  // namespace fp4check
