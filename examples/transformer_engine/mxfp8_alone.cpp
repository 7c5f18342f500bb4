// Shows, without fp4check, that TransformerEngine's MXFP8 quantizer drops the sign of -0 if K is a multiple
// of 128, and that it cannot launch on more than 65535 tiles of rows.
#include <cuda_runtime_api.h>
#include <transformer_engine/cast.h>

#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

namespace {

using transformer_engine::DType;
using Shape = std::vector<size_t>;

void quantize_negative_zeros(size_t rows, size_t cols) {
  const Shape of_scales{(rows + 127) / 128 * 128, (cols + 127) / 128 * 4};
  const std::vector<std::uint16_t> zeros(rows * cols, 0x8000);
  void* buffers[3] = {};
  for (void*& buffer : buffers) cudaMalloc(&buffer, 2 * rows * cols + of_scales[0] * of_scales[1]);
  cudaMemcpy(buffers[0], zeros.data(), 2 * zeros.size(), cudaMemcpyDefault);
  const transformer_engine::TensorWrapper x(buffers[0], Shape{rows, cols}, DType::kBFloat16);
  transformer_engine::TensorWrapper out(NVTE_MXFP8_1D_SCALING);
  out.set_rowwise_data(buffers[1], DType::kFloat8E4M3, Shape{rows, cols});
  out.set_rowwise_scale_inv(buffers[2], DType::kFloat8E8M0, of_scales);
  try {
    nvte_quantize(x.data(), out.data(), nullptr);
    std::uint8_t first = 0;
    cudaMemcpy(&first, buffers[1], 1, cudaMemcpyDefault);
    std::printf("%zux%zu: -0 gives 0x%02X\n", rows, cols, first);
  } catch (const std::exception& error) {
    std::printf("%zux%zu: %s\n", rows, cols, error.what());
  }
  for (void* buffer : buffers) cudaFree(buffer);
}

}  // namespace

int main() {
  quantize_negative_zeros(1, 96);
  quantize_negative_zeros(1, 128);
  quantize_negative_zeros(size_t{65535} * 64, 32);
  quantize_negative_zeros(size_t{65536} * 64, 32);
}
