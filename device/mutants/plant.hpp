// Plants a bug by building one of the production kernels over steps of which one is wrong.
#pragma once

#include <cfloat>

#include "device/host/launcher.hpp"
#include "device/mutants/catalogue.hpp"
#include "device/mutants/sites.hpp"
#include "device/steps/production.hpp"

#ifdef __CUDACC__
#include "device/cuda/launcher.cuh"
#endif

namespace fp4check::device::mutants {

// The production steps, compiled for aligned tensors of one type and one kind of format only.
template <FloatType kType, class Built = ScaleFormat>
struct StepsFor : ProductionSteps {
  using BuiltFormat = Built;
  template <class Format>
  static constexpr bool kBuilds = std::is_same_v<Format, Built>;
  static constexpr bool kTakesShortcuts = false;
  static constexpr FloatType kBuiltType = kType;
  static constexpr bool builds(FloatType type, bool aligned) { return type == kType && aligned; }
  static constexpr bool builds_band_height(int /*height*/) { return false; }
};

using Bf16Steps = StepsFor<FloatType::bf16>;
using F32Steps = StepsFor<FloatType::f32>;

#ifdef __CUDACC__
template <class Steps>
struct LauncherWithoutCublasLt : CudaLauncher<Steps> {
  static constexpr bool kHasCublasLt = false;

  // `automatic` must not choose a kernel that was left out.
  static int generation() { return Steps::builds_band_height(32) ? CudaLauncher<Steps>::generation() : 8; }
};
#endif

// A GEMM writes every float type, and makes an NVFP4 output from FP32.
inline const char* claims_of_build(std::string_view op, FloatType type) {
  if (op == "convert_scales" || op == "group_offsets" || op == "linear") return "";
  if (op.ends_with("gemm")) return type == FloatType::f32 ? "" : "dtype=f32,bf16,f16";
  return type == FloatType::f32 ? "dtype=f32" : type == FloatType::f16 ? "dtype=f16" : "dtype=bf16";
}

template <class Format>
const char* claims_of_format(std::string_view op) {
  if constexpr (Format::kHasGlobalScale) return "";
  if (op.ends_with("gemm")) return " format=mxfp4,mxfp8-e4m3,mxfp8-e5m2";
  return Format::kBits == 4 ? " format=mxfp4 alignment=16 alignment.data=16"
                            : " format=mxfp8-e4m3,mxfp8-e5m2 alignment=16 alignment.data=16";
}

template <class Op, class Steps, class Launcher>
struct Rebuilt {
  template <class Original, class... Arguments>
  auto operator()(Original /*original*/, const Arguments&... arguments) const {
    return Op::template run<Steps, Launcher>(arguments...);
  }
};

template <class Op, class Steps, class Launcher>
void rebuild(Library& library) {
  library.replace<Op, Rebuilt<Op, Steps, Launcher>>();
  if constexpr (requires { typename Op::Plan; }) rebuild<typename Op::Plan, Steps, Launcher>(library);
}

// The bug lies in the function `Op`, and the cases of `op` must catch it.
template <class Steps, class Op>
bool plant(const char* op, const Bug& bug) {
  PlantedBug& planted = add_bug(bug, op);
  if (std::is_same_v<Op, RecipeQuantizeOp> || std::is_same_v<Op, RecipeAmaxOp>) planted.built_for.clear();
  planted.built_for += claims_of_build(op, Steps::kBuiltType);
  planted.built_for += claims_of_format<typename Steps::BuiltFormat>(op);
  rebuild<Op, Steps, HostLauncher>(*planted.host);
#ifdef __CUDACC__
  rebuild<Op, Steps, LauncherWithoutCublasLt<Steps>>(*planted.cuda);
#endif
  return true;
}

// The value cut toward zero to `bits` bits after the leading one.
FP4CHECK_STEP float truncated(float value, int bits) {
  return float_of(bits_of(with_gpu_nan(value)) & ~0U << (23 - bits));
}

template <FloatType kType>
FP4CHECK_STEP float rounded_to(float value) {
  const std::uint32_t pair = narrow_pair<kType>(value, 0);
  return element_of<kType>(&pair, 0);
}

FP4CHECK_STEP std::uint32_t swap_nibbles(std::uint32_t word) {
  return (word & 0x0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F);
}

}  // namespace fp4check::device::mutants
