// The tensor-parallel GEMMs through cuBLASMp.
#include "device/ops/chains/cublasmp.hpp"
#include "device/ops/chains/nccl.hpp"
#include "device/ops/chains/stages.hpp"

namespace fp4check::device {
namespace {

void multiply(Stages& call, const ConstNvfp4Matrix& a) {
  CublasMpGemm& gemm = *static_cast<CublasMpGemm*>(call.raw().state);
  Gemm problem =
      call.product(a, call.nvfp4<const std::uint8_t>("b_", call.pointer<const float>("b_global")), "d");
  problem.alpha = call.pointer<const float>("alpha");
  call.stage(Stages::needing(gemm.workspace_bytes()),
             [&](Workspace scratch) { return gemm.multiply(problem, scratch, call.stream()); });
}

// The gathered A is an output, which our all-gather fills. cuBLASMp gathers the parts again for its product.
void run_gathered(Stages& call) {
  const Oriented whole = call.outputs("a", 0, 0);
  const ConstNvfp4Matrix part = call.quantize_part(call.matrix<const void>("x"), {}, whole).rowwise();
  call.stage(Stages::needing(all_gather_workspace_bytes(part.rows, part.cols, call.ranks().size)),
             [&](Workspace scratch) {
               return call.function<AllGatherOp>()(part, whole.out.rowwise.value_or(Nvfp4Matrix{}),
                                                   GatheredAlong::rows, call.ranks(), scratch, call.stream());
             });
  multiply(call, part);
}

void run_reduced(Stages& call) {
  multiply(call, call.nvfp4<const std::uint8_t>("a_", call.pointer<const float>("a_global")));
}

template <CublasMpPattern kPattern>
fp4check_status create(const fp4check_call* raw, void** state) {
  const Call call(raw);
  const auto share = [raw](const void* mine, void* all, std::size_t bytes) {
    return raw->share(raw, mine, all, bytes) == FP4CHECK_OK ? Status{}
                                                            : Status{Status::cuda_error, "a rank was lost"};
  };
  Status status = cublasmp_available(raw->ranks, share);
  if (!status.ok()) return call.finish(status);
  if (const fp4check_status joined = join_ranks(raw, state); joined != FP4CHECK_OK) return joined;
  static Ranks alone;  // join_ranks() makes no communicator for one rank.
  if (raw->ranks == 1 && alone.communicator == nullptr) status = create_nccl_ranks(0, 1, share, &alone);

  const CublasMpShape shape{kPattern, call.dimension(0), call.dimension(1), call.dimension(2),
                            Call::float_type(call.tensor("d").dtype)};
  std::unique_ptr<CublasMpGemm> gemm;
  if (status.ok())
    status = create_cublasmp_gemm(shape, raw->ranks == 1 ? alone : ranks_of(call), call.stream(), gemm);
  *state = gemm.release();
  return call.finish(status);
}

template <CublasMpPattern kPattern>
Adapter adapter_for(const char* op, const char* row_claims) {
  fp4check_kernel entry =
      chained_entry<(kPattern == CublasMpPattern::all_gather ? run_gathered : run_reduced)>(op);
  entry.tactics = "cublasmp";
  entry.create = create<kPattern>;
  entry.destroy = [](void* state) { delete static_cast<CublasMpGemm*>(state); };
  // N and K keep every row aligned to 16 bytes. It may pick another algorithm while a graph is captured.
  return {
      std::string("scale_layout=128x4 alpha=none,given dtype=f32,bf16,f16 accumulate=any deterministic=no "
                  "alignment=256 n_multiple=8 n_min=8 k_multiple=32 k_min=32 ") +
          row_claims,
      entry, FP4CHECK_CUDA};
}

}  // namespace

void add_cublasmp_adapters(std::vector<Adapter>& adapters) {
  // Scales are joined, or sliced, as they lie in memory.
  const char* whole_tiles = "m_multiple=128 m_min=128";
  adapters.push_back(adapter_for<CublasMpPattern::all_gather>("all_gather_gemm", whole_tiles));
  adapters.push_back(adapter_for<CublasMpPattern::reduce_scatter>("gemm_reduce_scatter", whole_tiles));
  adapters.push_back(adapter_for<CublasMpPattern::all_reduce>("gemm_all_reduce", "m_min=1"));
}

}  // namespace fp4check::device
