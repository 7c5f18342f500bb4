#pragma once

#include "device/cuda/launcher.cuh"
#include "device/steps/production.hpp"

namespace fp4check::device {

template <class Op, class... Arguments>
auto run_shipped(const Arguments&... arguments) {
  return Op::template run<ProductionSteps, CudaLauncher<ProductionSteps>>(arguments...);
}

}  // namespace fp4check::device
