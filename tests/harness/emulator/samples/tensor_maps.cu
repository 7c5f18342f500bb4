// A copy through a map of 4-bit elements, by both CTAs of a pair, which signals the even one's barrier.
#include <cudaTypedefs.h>

#include "sample.cuh"

__global__ void __cluster_dims__(2) copy_boxes(const __grid_constant__ CUtensorMap map, unsigned char* out) {
  __shared__ alignas(128) unsigned char box[4 * 32];
  __shared__ u64 barrier;
  start_barrier(&barrier);
  cluster_barrier();
  if (blockIdx.x == 0) expect_bytes(&barrier, 2 * sizeof box);
  u32 even_barrier = 0;
  asm("mapa.shared::cluster.u32 %0, %1, 0;" : "=r"(even_barrier) : "r"(shared_address(&barrier)));
  asm volatile(
      "cp.async.bulk.tensor.2d.cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
      "{%2, 1}], [%3];" ::"r"(shared_address(box)),
      "l"(&map), "r"(64 + 64 * blockIdx.x), "r"(even_barrier)
      : "memory");
  if (blockIdx.x == 0) wait_on(&barrier, 0);
  cluster_barrier();
  for (u32 i = 0; i < sizeof box; ++i) out[blockIdx.x * sizeof box + i] = box[i];
}

void right() {
  auto* matrix = zeros<unsigned char>(1024);
  for (u32 i = 0; i < 1024; ++i) matrix[i] = scrambled(i);
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  const cuuint64_t sizes[] = {256, 8};
  const cuuint64_t stride = 128;
  const cuuint32_t box[] = {64, 4};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  expect(reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
             &map, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, 2, matrix, sizes, &stride, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS,
         "the map");
  auto* out = zeros<unsigned char>(256);
  copy_boxes<<<2, 1>>>(map, out);
  finish_kernels();
  for (u32 i = 0; i < 256; ++i)
    expect(out[i] == matrix[(1 + i / 32 % 4) * 128 + 32 + i / 128 * 32 + i % 32], "a byte", i);
}

void capability() {
  cudaDeviceProp properties{};
  int major = 0;
  cudaGetDeviceProperties(&properties, 0);
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  expect(properties.major == 10 && major == 10, "the capability");
}

int main(int count, char** words) {
  return run_sample(count, words, {{"right", right}, {"capability", capability}});
}
