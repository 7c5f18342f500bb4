// Offsets from row counts.
#include "device/plugin/adapters.hpp"

#include "device/ops/groups/group_offsets.hpp"

namespace fp4check::device {
namespace {

Status launch_group_offsets(const Call& call) {
  const Groups groups = call.groups();
  return call.function<GroupOffsetsOp>()(
      {groups.count, call.pointer<const void>("counts"), groups.offsets_type, call.dimension(0),
       call.dimension(1)},
      {call.pointer<void>("offsets"), call.pointer<void>("scale_starts"), groups.offsets_unit,
       call.layout("scale_layout"), groups.scale_offsets, groups.status},
      call.stream());
}

}  // namespace

void add_group_adapters(std::vector<Adapter>& adapters) {
  const std::string offsets =
      "offsets_type=i32,i64 offsets_unit=rows,elements bad_offsets=no,yes groups_max=1024";
  adapters.push_back({offsets + kAnyLayout + kAnyScaleOffsets,
                      {.op = "group_offsets", .launch = adapt<launch_group_offsets>}});
}

}  // namespace fp4check::device
