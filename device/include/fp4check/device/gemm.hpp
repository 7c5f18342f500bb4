// D [M,N] = factor * A [M,K] * B [N,K] transposed + beta * C + bias. See docs/reference/gemm-kernels.md.
// The same arguments give the same bits. An E4M3 scale's top bit is ignored, and a NaN scale gives NaN.
#pragma once

#include <variant>

#include "fp4check/device/grouped.hpp"

struct cublasLtContext;

namespace fp4check::device {

using CublasLt = cublasLtContext*;  // cublasLtHandle_t

enum class GemmTactic {
  automatic,
  hopper,         // wgmma, on weights decoded in registers. Compute capability 9.0.
  portable,       // The same through mma.sync, on any GPU.
  cublaslt_bf16,  // Decodes both operands to BF16 in the workspace.
  cublaslt_fp4,   // Compute capability 10.0 or higher; NVFP4 A and E4M3 scales.
};

// What pack_weights() made of a matrix. The format may change from one release to the next.
struct PackedWeights {
  const void* data = nullptr;
  std::int64_t rows = 0;  // These four are as they were at packing.
  std::int64_t cols = 0;
  int groups = 1;
  ScaleType scale_type = ScaleType::e4m3;
  const float* amax = nullptr;
  bool amax_per_row = false;
  float scale_max = 0;
};

// With an amax for each row of A or of B, the sums pass through the workspace before they are scaled.
struct Gemm {
  std::variant<ConstNvfp4Matrix, ConstMatrix> a;  // A ConstMatrix must be BF16.
  std::variant<ConstNvfp4Matrix, PackedWeights> b;
  std::variant<Matrix, Nvfp4Matrix> d;  // NVFP4: quantize() of D's FP32 values.
  const float* alpha = nullptr;         // Null for 1.
  const float* beta = nullptr;          // Null for no C. If it holds 0, C is not read.
  ConstMatrix c;                        // May be D itself.
  ConstMatrix bias;                     // [1,N], or null data for none.
  GemmTactic tactic = GemmTactic::automatic;
  CublasLt cublaslt = nullptr;  // The cuBLASLt tactics need a handle, since making one allocates.
};

// How a call would run on the current device. It depends on no tensor's address.
struct GemmPlan {
  Status status;
  GemmTactic tactic = GemmTactic::automatic;  // The one chosen.
  std::size_t workspace_bytes = 0;
  std::int64_t split_length = 0;  // `hopper` and `portable`: the length of K's splits, or 0 for none.
};

GemmPlan plan_gemm(const Gemm& problem);
Status gemm(const Gemm& problem, Workspace workspace, Stream stream);

// Each group has its own alpha and amaxes. There is no C, and D is not NVFP4.
enum class GroupedAlong {
  m,  // Offsets split A's and D's rows. B is [G*N,K] in G equal groups, and the bias [G,N].
      // A shared amax is A's only.
  k,  // Offsets split K at multiples of 16. A and B each hold their groups' compact matrices, one after
      // another. D is [G*M,N], and +0 for an empty group.
};

GemmPlan plan_grouped_gemm(const Gemm& problem, const Groups& groups, GroupedAlong along);
Status grouped_gemm(const Gemm& problem, const Groups& groups, GroupedAlong along, Workspace workspace,
                    Stream stream);

// Repacks B for `hopper` and `portable`, which otherwise do so in every call. `groups` is 1, or the number
// of groups along M. `packed` is aligned to 256 bytes.
std::size_t packed_weights_bytes(std::int64_t rows, std::int64_t cols, int groups);
Status pack_weights(const ConstNvfp4Matrix& b, int groups, Workspace packed, Stream stream);

// d[i] = c[i] + the dot product of row i of `a` and of `b`, by one mma.sync for each 16 columns, in order.
// Both are BF16 or both FP16, with a multiple of 8 columns. It shows how this GPU's tensor cores add.
Status dot(const ConstMatrix& a, const ConstMatrix& b, const float* c, float* d, Stream stream);

}  // namespace fp4check::device
