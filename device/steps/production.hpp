// Every kernel is a template over a struct of small named steps. These are the ones we ship.
#pragma once

#include "device/steps/activations.hpp"
#include "device/steps/gemm.hpp"
#include "device/steps/groups.hpp"
#include "device/steps/parallel.hpp"
#include "device/steps/power_scales.hpp"
#include "device/steps/recipe.hpp"
#include "device/steps/routing.hpp"
#include "device/steps/scaling.hpp"

namespace fp4check::device {

struct ProductionSteps : FormatSteps,
                         ScalingSteps,
                         PowerSteps,
                         RecipeSteps,
                         StochasticSteps,
                         IndexingSteps,
                         GroupSteps,
                         GemmSteps,
                         ParallelSteps,
                         ActivationSteps,
                         NormSteps,
                         CacheSteps,
                         RoutingSteps {
  // Which instantiations to compile; the others report `unsupported`.
  static constexpr bool builds(FloatType /*type*/, bool /*aligned*/) { return true; }
  template <class Format>
  static constexpr bool kBuilds = true;
  // Whether to compile the faster paths that some inputs have beside the general one.
  static constexpr bool kTakesShortcuts = true;

  // Kernels are launched early, and may touch no memory until their predecessor's writes are visible.
  static FP4CHECK_STEP void wait_for_producer() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }
};

}  // namespace fp4check::device
