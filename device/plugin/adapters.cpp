#include "device/plugin/adapters.hpp"

namespace fp4check::device {

std::string any_format() {
  std::string names;
  for (const BlockFormat& format : kBlockFormats)
    names += (names.empty() ? "" : ",") + std::string(format.name);
  return " scale_type=" + names + kAnyLayout;
}

std::string tile_claim(TileShape shape, int elements_per_column) {
  return " tile=" + std::to_string(shape.rows_per_thread * (kTileThreads >> shape.widest_log2)) + "x" +
         std::to_string(elements_per_column << shape.widest_log2);
}

std::size_t grouped_workspace(const fp4check_call* raw) {
  const Call call(raw);
  return grouped_workspace_bytes(call.groups().count, call.dimension(0), call.dimension(1));
}

void add_for_both_alignments(const std::string& claims, const char* aligned, fp4check_kernel entry,
                             std::vector<Adapter>& adapters) {
  entry.tactics = "aligned";
  adapters.push_back({claims + " strides=compact,padded " + aligned, entry});
  entry.tactics = "unaligned";
  adapters.push_back({claims + " strides=compact,padded alignment=1", entry});
}

}  // namespace fp4check::device
