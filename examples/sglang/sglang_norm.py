"""SGLang's RMSNorm fused with NVFP4 quantize, which it compiles for each length of a row.

To run it on Hopper, set CUDA_HOME to a folder whose bin/nvcc is a link to fp4check-nvcc.
"""

import torch
from sglang.kernels.arch import current_arch
from sglang.kernels.ops.layernorm.muse_spark_rmsnorm_nvfp4_quant import fused_norm_fp4_quant_static

import fp4check

# It compiles for the GPU that it believes it has.
if not current_arch().is_sm_at_least(10):
    current_arch().major, current_arch().minor = 10, 0


@fp4check.kernel(
    "rmsnorm_quantize",
    "dialect=norm_dialect.yaml dtype=bf16 cols_min=512 cols_multiple=512",
    allocates=True,
)
def norm_fp4_quant_static(call: fp4check.Call) -> dict[str, torch.Tensor]:
    data, scales = fused_norm_fp4_quant_static(
        call["x"], call["weight"].view(-1), float(call.options["eps"]), call["global_in"]
    )
    return {"data": data, "scales": scales}
