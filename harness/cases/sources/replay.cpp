#include "cases/sources/replay.hpp"

#include "dumps/dump.hpp"

namespace fp4check {

Case replayed_case(const std::filesystem::path& dump) {
  Dump call = read_dump_inputs(dump);
  const std::string id = call.op->name() + ".replay";
  return {.id = id,
          .group = id,
          .op = call.op,
          .options = call.options,
          .replayed_inputs = std::move(call.inputs)};
}

}  // namespace fp4check
