// It launches no kernel of ours, so it is the same on every backend.
#include "device/ops/chains/all_gather.hpp"

namespace fp4check::device {

Status reduce_amax(float* amax, int count, const Ranks& ranks, Stream stream) {
  const Status status =
      first_error({check(ranks), require(count >= 0 && (amax != nullptr || count == 0), "the amax is null")});
  if (!status.ok() || ranks.size == 1) return status;
  return ranks.collectives->all_reduce(ranks.communicator, amax, amax, count, Collectives::maximum, stream);
}

}  // namespace fp4check::device
