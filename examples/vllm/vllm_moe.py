"""vLLM's mixture-of-experts layer on CUTLASS's NVFP4 GEMMs."""

import torch
from vllm.model_executor.layers.fused_moe.activation import MoEActivation
from vllm.model_executor.layers.fused_moe.experts.cutlass_moe import run_cutlass_moe_fp4

import fp4check

# It finds an expert's scales as if they had no padding.
LAYER = (
    "dialect=vllm dtype=bf16,f16 scale_layout=128x4 input_padding=zero rounded=up+result outputs=allocated"
    " expert_map=none,given negative_ids=no,yes m_min=1 n_min=64 n_multiple=64 k_min=128 k_multiple=128"
)


def layer(call: fp4check.Call) -> None:
    m, n, k = call.shape
    experts = len(call["w1_global"])
    ids = call["topk_ids"].view(m, -1)

    def operands(gemm: int, rows: int) -> tuple[torch.Tensor, ...]:
        a_global = call[f"a{gemm}_global"]
        return (
            a_global,
            call[f"w{gemm}_data"].view(experts, rows, -1),
            call[f"w{gemm}_scales"].view(torch.float8_e4m3fn).view(experts, rows, -1),
            1 / (a_global * call[f"w{gemm}_global"]),
        )

    x = call["x"].clone()  # It multiplies the tokens by the router's weights in place.
    run_cutlass_moe_fp4(
        call["y"],
        x,
        *operands(1, 2 * n),
        *operands(2, k),
        call["topk_weights"].view(m, -1),
        ids,
        MoEActivation.SILU,
        x.new_empty(ids.numel(), max(2 * n, k)),
        x.new_empty(ids.numel(), n),
        m,
        n,
        k,
        experts,
        x.device,
        call.options["router_weights"] == "input",
        call.get("expert_map"),
    )


fp4check.kernel("moe", LAYER, name="cutlass_moe_fp4")(layer)
fp4check.kernel("moe", f"{LAYER} router_weights=input top_k_max=1", name="cutlass_moe_fp4/weighted_tokens")(
    layer
)
