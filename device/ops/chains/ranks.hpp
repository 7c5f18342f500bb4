// The ranks of a call: over NCCL on a GPU, and over the harness's own link on the host.
#pragma once

#include "device/plugin/call.hpp"
#include "fp4check/device/parallel.hpp"

namespace fp4check::device {

// A kernel's `create`. The first call on a GPU makes the communicator.
fp4check_status join_ranks(const fp4check_call* raw, void** state);

Ranks ranks_of(const Call& call);

}  // namespace fp4check::device
