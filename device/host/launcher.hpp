// Runs the bodies of ops/ in plain loops, for the host backend. It emulates no warps and no streams.
#pragma once

#include <vector>

#include "device/ops/gemm/gemm_loops.hpp"
#include "device/steps/primitives.hpp"
#include "fp4check/device/grouped.hpp"

namespace fp4check::device {

struct HostTeam {
  int threads;

  template <class Work>
  FP4CHECK_STEP void each(const Work& work, Wait /*wait*/ = Wait::yes) const {
    for (int thread = 0; thread < threads; ++thread) work(thread);
  }

  template <class Body>
  FP4CHECK_STEP void scan(int count, const Body& body) const {
    using Sums = decltype(body.read(0));
    Sums own[kMostGroups];
    Sums total{};
    for (int i = 0; i < count; ++i) {
      own[i] = body.read(i);
      total = total + own[i];
    }
    Sums before{};
    for (int i = 0; i < count; ++i) {
      body.write(i, before, own[i], total);
      before = before + own[i];
    }
  }
};

struct HostLauncher {
  static constexpr bool kHasCublasLt = false;

  Stream unused_stream;

  static int generation() { return 0; }

  template <class Body>
  Status for_each_thread(std::int64_t tiles, const Body& body) const {
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      for (int thread = 0; thread < kTileThreads; ++thread) body(tile, thread);
    }
    return {};
  }

  template <class Body>
  Status for_each_team(std::int64_t tiles, const Body& body, int threads = Body::kThreads) const {
    typename Body::Shared shared{};
    for (std::uint32_t tile = 0; tile < tiles; ++tile) body(tile, shared, HostTeam{threads});
    return {};
  }

  static bool has_squads() { return true; }

  template <class Body>
  Status for_each_squad(std::int64_t tiles, const Body& body) const {
    std::vector<typename Body::Shared> squad(Body::kTeams);
    const auto bytes_of = [&](unsigned member) { return reinterpret_cast<std::uint8_t*>(&squad[member]); };
    const HostTeam team{Body::kThreads};
    for (std::uint32_t first = 0; first < tiles; first += Body::kTeams) {
      for (unsigned own = 0; own < Body::kTeams; ++own) body(first + own, squad[own], team);
      for (unsigned own = 0; own < Body::kTeams; ++own) {
        const auto send_to = [&](unsigned member, void* at, const Words<16>& words) {
          store<16>(bytes_of(member) + (static_cast<std::uint8_t*>(at) - bytes_of(own)), words);
        };
        team.each([&](int thread) { body.send(first + own, squad[own], thread, send_to); });
      }
      for (unsigned own = 0; own < Body::kTeams; ++own)
        HostTeam{kFinishingThreads}.each([&](int thread) { body.finish(first + own, squad[own], thread); });
    }
    return {};
  }

  static bool reads_in_place(const auto& /*operand*/) { return false; }

  template <class Steps>
  Status multiply(GemmTactic /*tactic*/, const PackedProduct& product,
                  const ConstNvfp4Matrix* /*plain_b*/) const {
    multiply_in_loops<Steps>(product);
    return {};
  }

  static Status dot(const ConstMatrix& /*a*/, const ConstMatrix& /*b*/, const float* /*c*/, float* /*d*/) {
    return {Status::unsupported, "the host has no tensor cores"};
  }
};

}  // namespace fp4check::device
