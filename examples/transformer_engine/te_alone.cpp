// Without fp4check: TransformerEngine's fused Hadamard kernel, on zeros, in both orientations. It traps
// unless the library was built with NDEBUG.
#include <cuda_runtime_api.h>
#include <transformer_engine/hadamard_transform.h>

#include <cstdio>
#include <vector>

namespace {

void* zeros() {
  void* memory = nullptr;
  cudaMalloc(&memory, 1 << 16);
  cudaMemset(memory, 0, 1 << 16);
  return memory;
}

}  // namespace

int main() {
  using transformer_engine::DType;
  using transformer_engine::TensorWrapper;
  using Shape = std::vector<size_t>;
  const TensorWrapper x(zeros(), Shape{128, 128}, DType::kBFloat16);
  const TensorWrapper matrix(zeros(), Shape{16, 16}, DType::kBFloat16);
  TensorWrapper output(NVTE_NVFP4_1D_SCALING);
  output.set_columnwise_data(zeros(), DType::kFloat4E2M1, Shape{128, 128});
  output.set_columnwise_scale_inv(zeros(), DType::kFloat8E4M3, Shape{128, 8});
  output.set_columnwise_amax(zeros(), DType::kFloat32, Shape{1});
  for (const char* orientation : {"columnwise", "both"}) {
    nvte_quantize_with_hadamard_transform(x.data(), output.data(), matrix.data(), nullptr, nullptr);
    std::printf("%s: %s\n", orientation, cudaGetErrorString(cudaDeviceSynchronize()));
    output.set_rowwise_data(zeros(), DType::kFloat4E2M1, Shape{128, 128});
    output.set_rowwise_scale_inv(zeros(), DType::kFloat8E4M3, Shape{128, 8});
    output.set_amax(zeros(), DType::kFloat32, Shape{1});
  }
}
