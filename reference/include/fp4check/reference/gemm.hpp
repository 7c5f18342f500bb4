// Golden GEMM: D [M,N] = A [M,K] times B [N,K] transposed. See docs/reference/gemm-numerics.md.
// An E4M3 scale's top bit is ignored, a NaN scale gives NaN, and every NaN is 0x7FFFFFFF.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "fp4check/reference/accumulation.hpp"
#include "fp4check/reference/matrix.hpp"

namespace fp4check::reference {

// A FloatMatrix must be BF16: only the weights, B, are quantized.
using GemmLeft = std::variant<Nvfp4Matrix, FloatMatrix>;

struct SumOrder {
  Accumulation model = Accumulation::exact;
  // The type that holds element times scale: bf16, or f16 if both operands have E4M3 scales.
  FloatType decoded = FloatType::bf16;
  // Empty, or a permutation whose length, the period, is a multiple of 16: place i of each period takes
  // its element k_order[i]. K is padded with zeros to whole periods.
  std::vector<std::int32_t> k_order;
  // 0, or the places in each split, a multiple of 16. The model sums each split from +0, and the partial
  // sums are added in FP32, to nearest, in order of K.
  std::int64_t split_length = 0;
};

// The FP32 sums, without the global scales.
std::vector<float> gemm_sums(const GemmLeft& a, const Nvfp4Matrix& b, const SumOrder& order);

enum class EpilogueOrder {
  separate,  // ((factor*sum) + (beta*c)) + bias
  fused,     // fma(factor, sum, beta*c) + bias
};

// An absent term is left out, not added as zero. If beta is 0, C is not read; otherwise it is required.
struct Epilogue {
  float alpha = 1;
  float beta = 0;
  std::optional<FloatMatrix> c;     // [M,N]
  std::optional<FloatMatrix> bias;  // [1,N]
};

// The FP32 values of D, before they are rounded to the output type.
std::vector<float> apply_epilogue(const GemmLeft& a, const Nvfp4Matrix& b, std::span<const float> sums,
                                  const Epilogue& epilogue, EpilogueOrder order);

// The FP32 values that a right kernel may give for one element, whatever its order of operations.
// The ends are inclusive, may be infinite, and put -0 below +0. If they are NaN, then either the result must
// be NaN (`determined`) or an overflow leaves no verdict, and nothing is admitted.
struct Allowed {
  float low = 0;
  float high = 0;
  bool determined = false;  // Only one value is right: low and high have the same bits.

  [[nodiscard]] bool has_verdict() const;
  [[nodiscard]] bool admits(float value) const;
};

// K may be at most 2^22.
std::vector<Allowed> gemm_allowed(const GemmLeft& a, const Nvfp4Matrix& b, const Epilogue& epilogue);

}  // namespace fp4check::reference
