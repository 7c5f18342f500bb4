// A small right answer, worked out by hand, that tests save in many forms.
#pragma once

#include "op/tensor.hpp"
#include "safetensors/safetensors.hpp"

namespace fp4check::test {

struct DumpBuilder {
  struct Entry {
    std::string dtype;
    std::vector<std::int64_t> shape;
    Bytes bytes;
  };

  Metadata metadata;
  std::map<std::string, Entry> tensors;

  static DumpBuilder of(const SafetensorsFile& file) {
    DumpBuilder dump{file.metadata()};
    for (const auto& [name, stored] : file.tensors())
      dump.tensors[name] = {stored.dtype, stored.shape, file.read(stored)};
    return dump;
  }

  template <class T>
  void set(const std::string& name, const std::string& dtype, const std::vector<std::int64_t>& shape,
           const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
    tensors[name] = {dtype, shape, Bytes(first, first + values.size() * sizeof(T))};
  }

  void rename(const std::string& from, const std::string& to) {
    tensors[to] = tensors.extract(from).mapped();
  }

  [[nodiscard]] std::vector<TensorToWrite> views() const {
    std::vector<TensorToWrite> list;
    list.reserve(tensors.size());
    for (const auto& [name, entry] : tensors) list.push_back({name, entry.dtype, entry.shape, entry.bytes});
    return list;
  }

  void save(const std::filesystem::path& path) const { write_safetensors(path, metadata, views()); }
};

// An amax of 2688 makes the global scale 1. Row 0 has the scale 448, and row 1 the scale 1.
inline DumpBuilder quantize_dump() {
  DumpBuilder dump{{{"fp4check", "1"}, {"op", "quantize"}}};
  std::vector<float> x(32);
  x[0] = 224;
  x[1] = 2688;
  x[16] = 2.5;
  x[17] = -6;
  dump.set("x", "F32", {2, 16}, x);
  dump.set("data", "U8", {2, 8}, Bytes{0x71, 0, 0, 0, 0, 0, 0, 0, 0xF4, 0, 0, 0, 0, 0, 0, 0});
  dump.set("scales", "U8", {2, 1}, Bytes{0x7E, 0x38});
  dump.set("global", "F32", {1}, std::vector{2688.0F});
  return dump;
}

}  // namespace fp4check::test
