// This family's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/groups/group_offsets.hpp"

namespace fp4check::device {

Status group_offsets(const GroupCounts& counts, const GroupOffsets& offsets, Stream stream) {
  return run_shipped<GroupOffsetsOp>(counts, offsets, stream);
}

}  // namespace fp4check::device
