#include "device/ops/chains/ranks.hpp"

#include <algorithm>
#include <vector>

#include "device/ops/chains/nccl.hpp"

namespace fp4check::device {
namespace {

// On the host, the communicator is the call.
Status share(void* communicator, const void* from, void* to, std::size_t bytes_each,
             Stream /*stream*/ = nullptr) {
  const auto* call = static_cast<const fp4check_call*>(communicator);
  return call->share(call, from, to, bytes_each) == FP4CHECK_OK
             ? Status{}
             : Status{Status::cuda_error, "a rank was lost"};
}

// Of each rank's `total` values, joins `count` from `first` on. The order starts at another rank for each
// value, as a ring's does for each chunk.
Status reduce(void* communicator, const float* from, std::size_t total, std::size_t first, std::size_t count,
              Collectives::Reduction reduction, float* to) {
  const std::size_t ranks = static_cast<const fp4check_call*>(communicator)->ranks;
  std::vector<float> all(ranks * total);
  const Status status = share(communicator, from, all.data(), total * sizeof(float));
  for (std::size_t i = 0; i < count && status.ok(); ++i) {
    const auto term = [&](std::size_t turn) { return all[(i + turn) % ranks * total + first + i]; };
    to[i] = term(0);
    for (std::size_t turn = 1; turn < ranks; ++turn)
      to[i] = reduction == Collectives::sum ? to[i] + term(turn) : std::max(to[i], term(turn));
  }
  return status;
}

constexpr Collectives kOnTheHost{
    share,
    [](void* communicator, const float* from, float* to, std::size_t count, Collectives::Reduction reduction,
       Stream /*stream*/) { return reduce(communicator, from, count, 0, count, reduction, to); },
    [](void* communicator, const float* from, float* to, std::size_t count_each, Stream /*stream*/) {
      const auto* call = static_cast<const fp4check_call*>(communicator);
      return reduce(communicator, from, count_each * call->ranks, count_each * call->rank, count_each,
                    Collectives::sum, to);
    }};

bool is_on_a_gpu(const Call& call) { return call.library().backend() == FP4CHECK_CUDA; }

Ranks& over_nccl() {
  static Ranks ranks;
  return ranks;
}

}  // namespace

fp4check_status join_ranks(const fp4check_call* raw, void** /*state*/) {
  const Call call(raw);
  if (raw->ranks == 1 || !is_on_a_gpu(call) || over_nccl().size > 1) return FP4CHECK_OK;
  const auto share_on_the_host = [raw](const void* mine, void* all, std::size_t bytes) {
    return share(const_cast<fp4check_call*>(raw), mine, all, bytes);
  };
  return call.finish(create_nccl_ranks(raw->rank, raw->ranks, share_on_the_host, &over_nccl()));
}

Ranks ranks_of(const Call& call) {
  const fp4check_call& raw = call.raw();
  if (raw.ranks == 1) return {};
  return is_on_a_gpu(call) ? over_nccl()
                           : Ranks{raw.rank, raw.ranks, const_cast<fp4check_call*>(&raw), &kOnTheHost};
}

}  // namespace fp4check::device
