// Runs the bodies of ops/ in plain loops, for the host backend. It emulates no warps and no streams.
#pragma once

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
