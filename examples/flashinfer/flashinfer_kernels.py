"""FlashInfer's NVFP4 quantizers and its CUTLASS GEMM, which it compiles when they are first called.

To run them on Hopper, set FLASHINFER_NVCC to fp4check-nvcc, and FLASHINFER_CUDA_ARCH_LIST to one target.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import fp4check


class PosingProperties:
    """FlashInfer asks PyTorch for the compute capability, which no compiler can stand in the way of."""

    def __init__(self, real: object, target: str) -> None:
        self._real = real
        self.major, self.minor = map(int, target.rstrip("af").split("."))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


if "fp4check-nvcc" in os.environ.get("FLASHINFER_NVCC", ""):
    torch.cuda.init()
    real_properties = torch.cuda.get_device_properties
    torch.cuda.get_device_properties = lambda device=None: PosingProperties(
        real_properties(device), os.environ["FLASHINFER_CUDA_ARCH_LIST"]
    )

import flashinfer  # noqa: E402  It looks at the GPU when it is imported.


@fp4check.kernel(
    "quantize",
    "dialect=flashinfer dtype=bf16,f16 global_source=calibrated scale_layout=128x4,8x4,linear"
    " rows_min=1 cols_min=16 alignment.x=32",
    allocates=True,
)
def fp4_quantize(call: fp4check.Call) -> dict[str, torch.Tensor]:
    layout = call.options["scale_layout"]
    data, scales = flashinfer.fp4_quantize(
        call["x"],
        call["global_in"],
        is_sf_swizzled_layout=layout != "linear",
        is_sf_8x4_layout=layout == "8x4",
    )
    return {"data": data, "scales": scales}


MASKED = (
    "dialect=flashinfer dtype=bf16,f16 global_source=calibrated scale_layout=128x4 masked=yes"
    " padding=unspecified spare_rows=any rows_min=1 cols_min=16 alignment.x=32"
)


def masked(
    quantizer: Callable[..., tuple[torch.Tensor, ...]], call: fp4check.Call
) -> dict[str, torch.Tensor]:
    counts = call["counts"]
    data, scales = quantizer(call["x"].unflatten(0, (len(counts), -1)), counts, call["global_in"])
    # They come as permuted views.
    return {"data": data.permute(2, 0, 1), "scales": scales.permute(5, 2, 4, 0, 1, 3)}


for op, quantizer in (
    ("grouped_quantize", flashinfer.scaled_fp4_grouped_quantize),
    ("grouped_activation_quantize", flashinfer.silu_and_mul_scaled_nvfp4_experts_quantize),
):
    fp4check.kernel(op, MASKED, name=quantizer.__name__, allocates=True)(partial(masked, quantizer))


@fp4check.kernel(
    "gemm",
    "dtype=bf16,f16 scale_layout=128x4 global_scope=tensor,none alpha=none,given input_padding=zero"
    " accumulate=blackwell-fp4 m_min=1 n_min=32 k_min=32 n_multiple=32 k_multiple=32 outputs=allocated",
)
def mm_fp4(call: fp4check.Call) -> None:
    a_scales, b_scales = (
        call[name].view(-1, (call.shape[2] + 63) // 64 * 4) for name in ("a_scales", "b_scales")
    )
    d = call["d"]
    alpha = torch.as_tensor(fp4check.gemm_factor(call), device=d.device).reshape(1)
    flashinfer.mm_fp4(
        call["a_data"], call["b_data"].T, a_scales, b_scales.T, alpha, d.dtype, d, backend="cutlass"
    )
