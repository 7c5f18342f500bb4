"""vLLM's NVFP4 quantizers, with and without SiLU, and its CUTLASS GEMMs, through its registered operators.

VLLM_LIBRARY may name a library with those operators, which is then loaded in place of the installed package.
"""

import importlib
import os
from functools import partial

import torch

import fp4check

if library := os.environ.get("VLLM_LIBRARY"):
    torch.ops.load_library(library)
else:
    importlib.import_module("vllm._custom_ops")
ops = torch.ops._C

# Its kernels load 256 bits at a time.
QUANTIZER = "dialect=vllm dtype=bf16,f16 global_source=calibrated rows_min=1 cols_min=16 alignment.x=32"
PRODUCT = (
    "dtype=bf16,f16 scale_layout=128x4 global_scope=tensor,none alpha=none,given input_padding=zero"
    " accumulate=blackwell-fp4 absent_c=zero m_min=1 n_min=32 k_min=32 n_multiple=32 k_multiple=32"
)


def padded_blocks(cols: int) -> int:
    return (cols + 63) // 64 * 4


def scale_starts(offsets: torch.Tensor) -> torch.Tensor:
    """The row at which each expert's tiled scales start."""
    padded = (offsets.diff() + 127) // 128 * 128
    return torch.nn.functional.pad(padded.cumsum(0), (1, 0)).int()


def scales_of(call: fp4check.Call, name: str, *leading: int) -> torch.Tensor:
    scales: torch.Tensor = call[name].view(torch.float8_e4m3fn)
    return scales.view(*leading, -1, padded_blocks(call.shape[2]))


def factors(call: fp4check.Call, count: int) -> torch.Tensor:
    return torch.as_tensor(fp4check.gemm_factor(call), device=call["d"].device).expand(count).contiguous()


@fp4check.kernel("quantize", f"{QUANTIZER} scale_layout=128x4,linear")
def scaled_fp4_quant(call: fp4check.Call) -> None:
    is_tiled = call.options["scale_layout"] == "128x4"
    ops.scaled_fp4_quant.out(
        call["x"], call["global_in"], is_tiled, output=call["data"], output_scale=call["scales"]
    )


@fp4check.kernel("activation_quantize", f"{QUANTIZER} scale_layout=128x4")
def silu_and_mul_nvfp4_quant(call: fp4check.Call) -> None:
    ops.silu_and_mul_nvfp4_quant(call["data"], call["scales"], call["x"], call["global_in"])


def experts_quant(name: str, call: fp4check.Call) -> None:
    scales = call["scales"].view(torch.int32).view(-1, padded_blocks(call.shape[1]) // 4)
    offsets = call["offsets"]
    getattr(ops, name)(call["data"], scales, call["x"], call["global_in"], offsets, scale_starts(offsets))


for op, name in (
    ("grouped_quantize", "scaled_fp4_experts_quant"),
    ("grouped_activation_quantize", "silu_and_mul_scaled_fp4_experts_quant"),
):
    claims = f"{QUANTIZER} scale_layout=128x4 padding=unspecified outputs=allocated"
    fp4check.kernel(op, claims, name=name)(partial(experts_quant, name))


@fp4check.kernel("gemm", f"{PRODUCT} outputs=allocated")
def cutlass_scaled_fp4_mm(call: fp4check.Call) -> None:
    scales = scales_of(call, "a_scales"), scales_of(call, "b_scales")
    ops.cutlass_scaled_fp4_mm(call["d"], call["a_data"], call["b_data"], *scales, factors(call, 1))


# It finds an expert's scales as if they had no padding, and its pointers by one CTA with a thread for each.
@fp4check.kernel(
    "grouped_gemm",
    PRODUCT.replace(
        "n_multiple=32 k_multiple=32", "n_multiple=128 k_multiple=64 groups_max=1024 outputs=allocated"
    ),
)
def cutlass_fp4_group_mm(call: fp4check.Call) -> None:
    _, n, k = call.shape
    offsets = call["offsets"]
    experts = len(offsets) - 1
    rows = offsets.diff()
    sizes = torch.stack([rows, torch.full_like(rows, n), torch.full_like(rows, k)], dim=1)
    ops.cutlass_fp4_group_mm(
        call["d"],
        call["a_data"],
        call["b_data"].view(experts, n, k // 2),
        scales_of(call, "a_scales"),
        scales_of(call, "b_scales", experts),
        factors(call, experts),
        sizes,
        offsets[:-1],
        scale_starts(offsets)[:-1],
    )
