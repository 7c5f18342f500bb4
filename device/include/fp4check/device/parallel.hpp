// Tensor-parallel GEMMs. See docs/reference/parallel.md. Every rank makes the same calls, with the same
// shapes.
#pragma once

#include "fp4check/device/gemm.hpp"

struct ncclComm;

namespace fp4check::device {

// How ranks exchange device memory, on a stream. `from` may be `to` in all_reduce.
struct Collectives {
  enum Reduction { sum, maximum };

  Status (*all_gather)(void* communicator, const void* from, void* to, std::size_t bytes_each, Stream stream);
  Status (*all_reduce)(void* communicator, const float* from, float* to, std::size_t count,
                       Reduction reduction, Stream stream);
  Status (*reduce_scatter)(void* communicator, const float* from, float* to, std::size_t count_each,
                           Stream stream);
};

// The default is one rank, which needs no collectives.
struct Ranks {
  int rank = 0;
  int size = 1;
  void* communicator = nullptr;
  const Collectives* collectives = nullptr;
};

// The ranks of an ncclComm_t. It is `unsupported` in a build, or on a machine, without NCCL.
Status nccl_ranks(ncclComm* communicator, Ranks* ranks);

// Replaces each amax by the largest of all ranks. An operand that will be gathered is quantized under that.
Status reduce_amax(float* amax, int count, const Ranks& ranks, Stream stream);

enum class GatheredAlong {
  rows,  // Rowwise data: [m,K] on each rank becomes [size*m,K].
  cols,  // Columnwise data: [K,m] becomes [K,size*m].
};

// Moves packed FP4 and scales, and re-tiles the scales where they do not join. Both matrices are compact,
// have the same scale type and layout, and have no amax for each row.
std::size_t all_gather_workspace_bytes(std::int64_t rows, std::int64_t cols, int ranks);  // Of `local`.
Status all_gather(const ConstNvfp4Matrix& local, const Nvfp4Matrix& whole, GatheredAlong along,
                  const Ranks& ranks, Workspace workspace, Stream stream);

// problem.a is this rank's rows of an NVFP4 A, under the reduced amax. They are gathered into `whole`, and D
// has the rows of all ranks.
GemmPlan plan_all_gather_gemm(const Gemm& problem, const Ranks& ranks);
Status all_gather_gemm(const Gemm& problem, const Nvfp4Matrix& whole, const Ranks& ranks, Workspace workspace,
                       Stream stream);

// Each rank has its own part of K, with its own amaxes and alpha. These are applied first, and the FP32
// products are then added. There is no C and no bias, and D is not NVFP4.
enum class Reduced {
  scattered,  // Reduce-scatter: D is this rank's share of the rows, [M/size,N].
  whole,      // All-reduce: D is [M,N].
};

GemmPlan plan_reduced_gemm(const Gemm& problem, Reduced result, const Ranks& ranks);
Status reduced_gemm(const Gemm& problem, Reduced result, const Ranks& ranks, Workspace workspace,
                    Stream stream);

}  // namespace fp4check::device
