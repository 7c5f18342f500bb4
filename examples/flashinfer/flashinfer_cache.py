"""FlashInfer's paged NVFP4 KV cache, which runs on any GPU from Ampere on."""

import flashinfer
import torch

import fp4check

CACHE = "dialect=cache_dialect.yaml dtype=bf16,f16 cache_layout=nhd,hnd page_size=1,2,4,8,16,32,64,128,256"


def caches(call: fp4check.Call, part: str, dtype: torch.dtype) -> tuple[torch.Tensor, ...]:
    tokens, heads = int(call.options["page_size"]), call.shape[1]
    page = (tokens, heads) if call.options["cache_layout"] == "nhd" else (heads, tokens)
    return tuple(call[f"{side}_{part}"].view(dtype).unflatten(1, (*page, -1)) for side in "kv")


def append(call: fp4check.Call) -> None:
    flashinfer.page.nvfp4_quantize_append_paged_kv_cache_with_slot_mapping(
        call["k"].view(call.shape),
        call["v"].view(call.shape),
        call["slots"],
        caches(call, "data", torch.uint8),
        caches(call, "scales", torch.float8_e4m3fn),
        call["k_global"],
        call["v_global"],
        call.options["cache_layout"].upper(),
    )


# It is compiled for four sizes of a head, gives NaN the code 0, and traps on a global scale of 0.
for size in (64, 128, 256, 512):
    claims = (
        f"{CACHE} slots_type=i64,i32 inputs=ordinary tokens_min=1 head_size_min={size} head_size_max={size}"
    )
    fp4check.kernel("kv_quantize", claims, name=f"append_paged_kv_cache/{size}")(append)


@fp4check.kernel("kv_dequantize", f"{CACHE} bad_pages=no,yes tokens_min=1")
def nvfp4_kv_dequantize_paged(call: fp4check.Call) -> None:
    lengths = call["lengths"]
    flashinfer.nvfp4_kv_dequantize_paged(
        caches(call, "data", torch.uint8),
        caches(call, "scales", torch.float8_e4m3fn),
        call["block_tables"].view(len(lengths), -1),
        lengths,
        call["k_global"],
        call["v_global"],
        *(call[side].view(len(lengths), -1, *call.shape[1:]) for side in "kv"),
        call.options["cache_layout"].upper(),
    )
