"""Shows, without fp4check, that vLLM's quantizer for experts mixes up blocks in a few rows of 2880."""

import os

import torch

if library := os.environ.get("VLLM_LIBRARY"):
    torch.ops.load_library(library)
else:
    __import__("vllm._custom_ops")

for rows, cols in ((1, 2048), (1, 2880), (32, 2880), (64, 2880)):
    # Blocks of 6 and of 3 take turns, so the scales are 1 and 0.5, and every element has the code 7.
    x = torch.tensor([6.0, 3.0], device="cuda").repeat_interleave(16).repeat(rows, cols // 32).bfloat16()
    data = torch.empty(rows, cols // 2, dtype=torch.uint8, device="cuda")
    scales = torch.empty(128, cols // 64, dtype=torch.int32, device="cuda")
    offsets = torch.tensor([[0, rows], [0, 128]], dtype=torch.int32, device="cuda")
    torch.ops._C.scaled_fp4_experts_quant(data, scales, x, torch.ones(1, device="cuda"), *offsets)
    print(f"{rows}x{cols}: {int((data != 0x77).sum())} of {data.numel()} bytes are wrong")
