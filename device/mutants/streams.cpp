// Bugs in how a launch uses its stream. Only a GPU can show them.
#include "device/mutants/wrap.hpp"

#ifdef FP4CHECK_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

namespace fp4check::device::mutants {
namespace {

#ifdef FP4CHECK_HAVE_CUDA
// A copy that eager launches refresh and a graph's replays do not, like a value that was read on the host.
template <class Value>
const Value* frozen_at_capture(const Value* live, std::size_t bytes, Stream stream) {
  constexpr std::size_t kRoomForAnyOffsets = (kMostGroups + 1) * sizeof(std::int64_t);
  static void* copy = nullptr;
  if (live == nullptr) return nullptr;
  cudaStreamCaptureStatus capture{};
  cudaStreamIsCapturing(stream, &capture);
  if (capture == cudaStreamCaptureStatusNone) {
    if (copy == nullptr) cudaMalloc(&copy, kRoomForAnyOffsets);
    cudaMemcpyAsync(copy, live, bytes, cudaMemcpyDeviceToDevice, stream);
  }
  return static_cast<const Value*>(copy);
}

void wait_for(Stream stream) { cudaStreamSynchronize(stream); }

void allocate_and_free() {
  void* scratch = nullptr;
  if (cudaMalloc(&scratch, 256) == cudaSuccess) cudaFree(scratch);
}
#else
// Without CUDA these bugs are listed, and never launched.
template <class Value>
const Value* frozen_at_capture(const Value* live, std::size_t /*bytes*/, Stream /*stream*/) {
  return live;
}
void wait_for(Stream /*stream*/) {}
void allocate_and_free() {}
#endif

const bool default_stream = wrap<DequantizeOp>(
    "dequantize",
    {"default-stream", "stream", "it is launched on the default stream", "repeat", "", Needs::gpu},
    [](auto dequantize, const ConstNvfp4Matrix& in, const Matrix& y, Stream /*stream*/) {
      return dequantize(in, y, nullptr);
    });

const bool synchronizes = wrap<GroupOffsetsOp>(
    "group_offsets", {"synchronizes", "stream", "the launch waits for its stream", "graph", "", Needs::gpu},
    [](auto group_offsets, const GroupCounts& counts, const GroupOffsets& offsets, Stream stream) {
      wait_for(stream);
      return group_offsets(counts, offsets, stream);
    });

const bool allocates = wrap<GemmOp>(
    "gemm", {"allocates", "stream", "the launch allocates its scratch memory", "graph", "", Needs::gpu},
    [](auto gemm, const Gemm& problem, Workspace workspace, Stream stream) {
      allocate_and_free();
      return gemm(problem, workspace, stream);
    });

const bool amax_frozen =
    wrap<QuantizeOp>("quantize",
                     {"amax-frozen", "stale-state", "a graph keeps the amax of its capture", "graph",
                      "global_source=calibrated", Needs::gpu},
                     [](auto quantize, const ConstMatrix& x, Nvfp4Matrix out, Stream stream) {
                       out.amax = frozen_at_capture(out.amax, sizeof(float), stream);
                       return quantize(x, out, stream);
                     });

const bool offsets_frozen = wrap<GroupedDequantizeOp>(
    "grouped_dequantize",
    {"offsets-frozen", "stale-state", "a graph keeps the offsets of its capture", "graph", "", Needs::gpu},
    [](auto dequantize, const ConstNvfp4Matrix& in, Groups groups, const Matrix& y, Workspace workspace,
       Stream stream) {
      const std::size_t size = groups.offsets_type == IndexType::i32 ? 4 : 8;
      groups.offsets = frozen_at_capture(groups.offsets, (groups.count + 1) * size, stream);
      return dequantize(in, groups, y, workspace, stream);
    });

const bool random_state_frozen = wrap<RecipeQuantizeOp>(
    "quantize",
    {"random-state-frozen", "stale-state", "a graph draws from a copy of the random state of its capture",
     "graph", "orientation=rowwise,both stochastic=te,cvt_rs", Needs::gpu},
    [](auto quantize, const ConstMatrix& x, const Groups* groups, Recipe recipe, const RecipeOutputs& out,
       Workspace workspace, Stream stream) {
      // The first call only advances the caller's state.
      const std::uint64_t* frozen = frozen_at_capture(recipe.random_state, 2 * sizeof(std::uint64_t), stream);
      const Status status = quantize(x, groups, recipe, out, workspace, stream);
      recipe.random_state = const_cast<std::uint64_t*>(frozen);
      return status.ok() ? quantize(x, groups, recipe, out, workspace, stream) : status;
    });

const bool alpha_frozen = wrap<GemmOp>(
    "gemm",
    {"alpha-frozen", "stale-state", "a graph keeps the alpha of its capture", "graph", "", Needs::gpu},
    [](auto gemm, Gemm problem, Workspace workspace, Stream stream) {
      problem.alpha = frozen_at_capture(problem.alpha, sizeof(float), stream);
      return gemm(problem, workspace, stream);
    });

}  // namespace
}  // namespace fp4check::device::mutants
