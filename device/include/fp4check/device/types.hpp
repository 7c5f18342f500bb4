// The arguments of the production kernels. Every pointer is to device memory.
//
// Each function enqueues its work on the given stream and returns. None allocates, synchronizes or reads
// device memory on the host, so all can be captured in a CUDA graph.
#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace fp4check::device {

using Stream = CUstream_st*;  // cudaStream_t

struct [[nodiscard]] Status {
  enum Code { success, invalid_argument, unsupported, cuda_error };

  Code code = success;
  const char* message = "";  // A static string that names the cause.

  [[nodiscard]] bool ok() const { return code == success; }
};

enum class FloatType { bf16, f16, f32 };
enum class ScaleType { e4m3, ue5m3 };
enum class ScaleLayout { linear, tiled_128x4, tiled_8x4 };
// The MX formats have blocks of 32, E8M0 scales and no global scale. docs/reference/mx.md says which
// functions take them.
enum class Format { nvfp4, mxfp4, mxfp8_e4m3, mxfp8_e5m2 };
enum class ScaleRule { floor, rceil, ceil, even };

// Row-major. Any element alignment works; rows aligned to 16 bytes are faster.
template <class Void>
struct BasicMatrix {
  Void* data = nullptr;
  FloatType type = FloatType::bf16;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;  // In elements.
};
using Matrix = BasicMatrix<void>;
using ConstMatrix = BasicMatrix<const void>;

template <class Byte>
struct BasicScales {
  Byte* data = nullptr;
  ScaleLayout layout = ScaleLayout::linear;
  std::int64_t row_stride = 0;  // Linear layout only.
  std::int64_t bytes = 0;       // Tiled layouts only: the size of the buffer.
};
using Scales = BasicScales<std::uint8_t>;
using ConstScales = BasicScales<const std::uint8_t>;

// Any alignment works; data rows aligned to 8 bytes are faster.
template <class Byte>
struct BasicNvfp4Matrix {
  Byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;        // In elements: whole blocks.
  std::int64_t row_stride = 0;  // In bytes.
  BasicScales<Byte> scales;
  ScaleType scale_type = ScaleType::e4m3;
  const float* amax = nullptr;    // The global scale: only read, and not negative. Null for none.
  bool amax_per_row = false;      // `amax` holds one value for each row. quantize() takes none such.
  float scale_max = 0;            // M, where it is lowered below the scale type's largest value.
  Format format = Format::nvfp4;  // The others leave the four fields above as they are.
  ScaleRule scale_rule = ScaleRule::floor;  // Of an MX output.
};
using Nvfp4Matrix = BasicNvfp4Matrix<std::uint8_t>;
using ConstNvfp4Matrix = BasicNvfp4Matrix<const std::uint8_t>;

// Scratch memory for one call, aligned to 256 bytes. Its content does not matter.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

}  // namespace fp4check::device
