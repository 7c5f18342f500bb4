// CUTLASS's block-scaled NVFP4 GEMM. Built for sm_100a it is two kernels, on one CTA and on a pair; for
// sm_120a, one.
#include <fp4check/plugin.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/util/packed_stride.hpp>
#include <iterator>
// It needs the headers above.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

namespace {

using cute::Int;
using cute::Shape;
using Element = cutlass::nv_float4_t<cutlass::float_e2m1_t>;
using Output = cutlass::bfloat16_t;
using Rows = cutlass::layout::RowMajor;
using Scaled = cutlass::arch::OpClassBlockScaledTensorOp;

constexpr size_t kFactorBytes = 256;  // The start of the workspace holds the epilogue's factor.

__global__ void find_factor(const float* alpha, const float* a_amax, const float* b_amax, float* factor) {
  constexpr float kNeutral = 6 * 448;
  const float scaled = (alpha != nullptr ? *alpha : 1) * (a_amax != nullptr ? *a_amax : kNeutral);
  *factor = scaled * (b_amax != nullptr ? *b_amax : kNeutral) * (1 / (kNeutral * kNeutral));
}

template <class Arch, int kCtas, int kDepth>
struct Product {
  using Tile = Shape<Int<128 * kCtas>, Int<128>, Int<kDepth>>;
  using Cluster = Shape<Int<kCtas>, Int<kCtas>, Int<1>>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Arch, Scaled, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, Rows,
      8, Output, Rows, 8, cutlass::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      Arch, Scaled, Element, Rows, 32, Element, cutlass::layout::ColumnMajor, 32, float, Tile, Cluster,
      cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>,
      cutlass::gemm::collective::KernelScheduleAuto>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

  static typename Gemm::Arguments arguments(const fp4check_call* call) {
    const fp4check_tensor* a = fp4check_find_tensor(call, "a_data");
    const fp4check_tensor* b = fp4check_find_tensor(call, "b_data");
    const int m = static_cast<int>(a->rows);
    const int n = static_cast<int>(b->rows);
    const int k = static_cast<int>(2 * a->cols);
    const auto shape = cute::make_shape(m, n, k, 1);
    const auto scales = [&](const char* name) {
      return static_cast<const Element::ScaleFactorType*>(fp4check_find_data(call, name));
    };
    const auto d_stride = cutlass::make_cute_packed_stride(typename Kernel::StrideD{}, {m, n, 1});
    using Layouts = typename Mainloop::Sm1xxBlkScaledConfig;
    typename Gemm::Arguments all{
        cutlass::gemm::GemmUniversalMode::kGemm,
        shape,
        {static_cast<const Element::DataType*>(a->data),
         cutlass::make_cute_packed_stride(typename Kernel::StrideA{}, {m, k, 1}),
         static_cast<const Element::DataType*>(b->data),
         cutlass::make_cute_packed_stride(typename Kernel::StrideB{}, {n, k, 1}), scales("a_scales"),
         Layouts::tile_atom_to_shape_SFA(shape), scales("b_scales"), Layouts::tile_atom_to_shape_SFB(shape)},
        {{}, nullptr, d_stride, static_cast<Output*>(fp4check_find_data(call, "d")), d_stride}};
    all.epilogue.thread.alpha_ptr = static_cast<const float*>(call->workspace);
    return all;
  }

  static size_t workspace_bytes(const fp4check_call* call) {
    return kFactorBytes + Gemm::get_workspace_size(arguments(call));
  }

  static fp4check_status launch(const fp4check_call* call) {
    auto* stream = static_cast<cudaStream_t>(call->stream);
    const auto floats = [&](const char* name) {
      return static_cast<const float*>(fp4check_find_data(call, name));
    };
    find_factor<<<1, 1, 0, stream>>>(floats("alpha"), floats("a_global"), floats("b_global"),
                                     static_cast<float*>(call->workspace));
    cutlass::Status status = Gemm::can_implement(arguments(call));
    if (status == cutlass::Status::kSuccess)
      status = Gemm().run(arguments(call), static_cast<char*>(call->workspace) + kFactorBytes, stream);
    return status == cutlass::Status::kSuccess
               ? FP4CHECK_OK
               : fp4check_say(call, FP4CHECK_ERROR, cutlassGetStatusString(status));
  }

  static fp4check_kernel entry(const char* name) {
    fp4check_kernel kernel{};
    kernel.size = sizeof kernel;
    kernel.name = name;
    kernel.op = "gemm";
    kernel.claims =
        "dtype=bf16 scale_layout=128x4 global_scope=tensor,none alpha=none,given input_padding=zero "
        "accumulate=blackwell-fp4 m_min=1 n_min=8 k_min=32 n_multiple=8 k_multiple=32";
    kernel.launch = launch;
    kernel.workspace_bytes = workspace_bytes;
    return kernel;
  }
};

}  // namespace

const fp4check_plugin* fp4check_get_plugin() {
#if __CUDA_ARCH_LIST__ >= 1200
  static const fp4check_kernel kernels[] = {Product<cutlass::arch::Sm120, 1, 128>::entry("cutlass_sm120")};
#else
  static const fp4check_kernel kernels[] = {Product<cutlass::arch::Sm100, 1, 256>::entry("cutlass_one_cta"),
                                            Product<cutlass::arch::Sm100, 2, 256>::entry("cutlass_two_ctas")};
#endif
  static const fp4check_plugin plugin{sizeof plugin, FP4CHECK_ABI_VERSION, kernels, std::size(kernels)};
  return &plugin;
}
