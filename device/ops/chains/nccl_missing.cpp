// Stands in for nccl.cpp in a build without NCCL.
#include "device/ops/chains/nccl.hpp"

namespace fp4check::device {

Status nccl_ranks(ncclComm* /*communicator*/, Ranks* /*ranks*/) {
  return {Status::unsupported, "this build has no NCCL"};
}

Status create_nccl_ranks(int /*rank*/, int /*size*/,
                         const std::function<Status(const void*, void*, std::size_t)>& /*share*/,
                         Ranks* ranks) {
  return nccl_ranks(nullptr, ranks);
}

}  // namespace fp4check::device
