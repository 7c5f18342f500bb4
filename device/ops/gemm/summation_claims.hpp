#pragma once

#include "fp4check/device/gemm.hpp"
#include "fp4check/plugin.h"

namespace fp4check::device {

// Claims the order of summation of a GEMM that runs by `plan`.
void state_order(const fp4check_call* raw, const GemmPlan& plan);

}  // namespace fp4check::device
