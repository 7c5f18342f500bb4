// A kernel that is nothing but one team's scan, of up to kMostGroups items.
#pragma once

#include "device/steps/primitives.hpp"
#include "fp4check/device/grouped.hpp"

namespace fp4check::device {

template <class Body>
struct Scan {
  static constexpr int kThreads = kMostGroups;
  static constexpr int kTilesPerMultiprocessor = 1;
  struct Shared {};

  int count;
  Body body;

  template <class Team>
  FP4CHECK_STEP void operator()(std::uint32_t /*tile*/, Shared& /*shared*/, const Team& team) const {
    team.scan(count, body);
  }
};

inline int threads_to_scan(int count) { return static_cast<int>(round_up(count, 32)); }

template <class Launcher, class Body>
Status run_scan(const Launcher& launcher, int count, const Body& body) {
  return launcher.for_each_team(1, Scan<Body>{count, body}, threads_to_scan(count));
}

}  // namespace fp4check::device
