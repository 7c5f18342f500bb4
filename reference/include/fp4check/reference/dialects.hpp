// Golden models of other libraries' quantizers: rowwise, with E4M3 scales. See docs/reference/dialects.md.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "fp4check/reference/quantize.hpp"

namespace fp4check::reference {

enum class Dialect { te, torchao, modelopt, compressed_tensors, vllm, flashinfer };

// What a dialect stores as its global scale.
enum class GlobalKind {
  amax,
  decode,  // About amax / 2688.
  encode,  // About 2688 / amax.
};

struct DialectFacts {
  Dialect dialect;
  std::string_view name;
  GlobalKind global;
  // Of a serving engine's GPU kernel, which takes its global scale from the caller, divides by
  // rcp.approx, and has no dequantize.
  bool serving;
};

inline constexpr std::array<DialectFacts, 6> kDialects{
    {{Dialect::te, "te", GlobalKind::amax, false},
     {Dialect::torchao, "torchao", GlobalKind::decode, false},
     {Dialect::modelopt, "modelopt", GlobalKind::decode, false},
     {Dialect::compressed_tensors, "compressed-tensors", GlobalKind::encode, false},
     {Dialect::vllm, "vllm", GlobalKind::encode, true},
     {Dialect::flashinfer, "flashinfer", GlobalKind::encode, true}}};

// The global scale of a tensor of `type` with this amax. The serving dialects get TransformerEngine's G.
float global_scale_of(Dialect dialect, float amax, FloatType type);

// All that a serving dialect asks of rcp.approx.ftz.f32 under one global scale G.
struct Reciprocals {
  float of_six = 0;
  float of_global = 0;
  std::array<float, 127> of_scale{};  // Of s * of_global, for each finite scale code.
};

// Replaces each value by its reciprocal.
using Reciprocator = std::function<void(std::span<float>)>;

// Without a `reciprocator`, each is rounded to nearest.
Reciprocals reciprocals_for(float global, const Reciprocator& reciprocator = {});
bool are_within_one_ulp(const Reciprocals& reciprocals, float global);

struct DialectOptions {
  Dialect dialect = Dialect::te;
  ScaleLayout scale_layout = ScaleLayout::linear;
  std::optional<float> global;             // Of the dialect's own kind. Nothing for no global scale.
  std::optional<Reciprocals> reciprocals;  // Nothing for the rounded ones.
};

Quantized quantize_as(const FloatMatrix& x, const DialectOptions& options);

// Of the reciprocals within one ulp, those under which quantize_as() comes nearest to `observed`.
Reciprocals closest_reciprocals(const FloatMatrix& x, DialectOptions options, const Nvfp4Matrix& observed);

// matrix.amax holds the global scale of the dialect's own kind. The serving dialects are refused.
std::vector<std::uint8_t> dequantize_as(Dialect dialect, const Nvfp4Matrix& matrix, FloatType type);

}  // namespace fp4check::reference
