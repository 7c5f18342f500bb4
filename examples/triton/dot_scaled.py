"""An MX GEMM around Triton's dot_scaled. Before Blackwell, that decodes its operands to BF16."""

import triton
import triton.language as tl

import fp4check

TILE = 128
TYPES = {"mxfp4": "e2m1", "mxfp8-e4m3": "e4m3", "mxfp8-e5m2": "e5m2", "bf16": "bf16"}


@triton.jit  # type: ignore[untyped-decorator]
def load_tile(
    matrix: tl.tensor,
    rows: tl.tensor,
    count: tl.int64,
    at: tl.int64,
    k: tl.int64,
    tile: tl.constexpr,
    shares: tl.constexpr,
) -> tl.tensor:
    """`tile` elements from `at` on, of a matrix in which `shares` elements share an entry."""
    cols = at // shares + tl.arange(0, tile // shares)[None, :]
    return tl.load(matrix + rows * (k // shares) + cols, (rows < count) & (cols < k // shares), other=0)


@triton.jit(do_not_specialize=["m", "n", "k"])  # type: ignore[untyped-decorator]
def multiply(
    a: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_scales: tl.tensor,
    d: tl.tensor,
    m: tl.int64,
    n: tl.int64,
    k: tl.int64,
    a_type: tl.constexpr,
    b_type: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    tiles_across = tl.cdiv(n, tile)
    rows = tl.program_id(0).to(tl.int64) // tiles_across * tile + tl.arange(0, tile)[:, None]
    cols = tl.program_id(0).to(tl.int64) % tiles_across * tile + tl.arange(0, tile)[:, None]
    sums = tl.zeros((tile, tile), tl.float32)
    for at in range(0, k, tile):
        sums = tl.dot_scaled(
            load_tile(a, rows, m, at, k, tile, 2 if a_type == "e2m1" else 1),
            None if a_type == "bf16" else load_tile(a_scales, rows, m, at, k, tile, 32),
            a_type,
            load_tile(b, cols, n, at, k, tile, 2 if b_type == "e2m1" else 1).T,
            load_tile(b_scales, cols, n, at, k, tile, 32),
            b_type,
            sums,
        )
    tl.store(d + rows * n + cols.T, sums, (rows < m) & (n > cols.T))


@fp4check.kernel(
    "gemm",
    f"format=mxfp4,mxfp8-e4m3,mxfp8-e5m2 a_type={','.join(TYPES)}  inputs=ordinary m_min=1 n_min=1 k_min=32",
)
def dot_scaled(call: fp4check.Call) -> None:
    m, n, k = call.shape
    multiply[(triton.cdiv(m, TILE) * triton.cdiv(n, TILE),)](
        call["a" if "a" in call else "a_data"],
        call.get("a_scales"),
        call["b_data"],
        call["b_scales"],
        call["d"],
        m,
        n,
        k,
        TYPES[call.options["a_type"]],
        TYPES[call.options["format"]],
        TILE,
        num_warps=8,
        num_stages=1,
    )
