"""Times other libraries' weight-only NVFP4 GEMMs on the shapes of cases/speed.yaml.

Needs a GPU, and `pip install vllm==0.35.0` for Marlin or `pip install humming-kernels==0.1.21.post1`.
A is BF16, and each library runs with its default settings. The method is that of harness/speed/.
Prints one JSON object for each shape. Humming compiles its kernels on the first run, and keeps them.
"""

import argparse
import importlib.metadata
import itertools
import json
import random
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import torch

DEVICE = torch.device("cuda", 0)
E2M1 = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]
# With it, the block scales of standard normal weights fall in E4M3's top binades.
GLOBAL_SCALE = 2.0**-8
WELL_PAST_THE_CACHE = 400 << 20
FEWEST_TURNS = 9

Run = Callable[[], torch.Tensor]


@dataclass(frozen=True)
class Shape:
    m: int
    n: int
    k: int
    groups: int = 1

    def group_rows(self) -> list[int]:
        """By the rule of `split: uneven`: one row each, and the rest cut at random places."""
        spare = self.m - self.groups
        cuts = sorted(random.Random(0).choices(range(spare + 1), k=self.groups - 1))
        return [1 + end - start for start, end in itertools.pairwise([0, *cuts, spare])]

    def copies(self) -> int:
        """How many sets of operands take turns, so that no launch finds its own in the cache."""
        size = 2 * self.m * (self.k + self.n) + self.groups * self.n * self.k * 9 // 16
        return min(WELL_PAST_THE_CACHE // (size + 1) + 1, 32)


SHAPES = {
    "gemm_1x4096x4096": Shape(1, 4096, 4096),
    "gemm_16x8192x8192": Shape(16, 8192, 8192),
    "gemm_m16_weight_only": Shape(16, 28672, 8192),
    "gemm_64x8192x8192": Shape(64, 8192, 8192),
    "gemm_m128_weight_only": Shape(128, 28672, 8192),
    "gemm_256x8192x8192": Shape(256, 8192, 8192),
    "gemm_512x8192x8192": Shape(512, 8192, 8192),
    "gemm_1024x4096x14336": Shape(1024, 4096, 14336),
    "gemm_2048x4096x4096": Shape(2048, 4096, 4096),
    "gemm_large_weight_only": Shape(8192, 8192, 8192),
    "grouped_gemm_weight_only": Shape(1024, 4096, 7168, groups=64),
}


def quantize(weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Packed codes, and the scales' bytes."""
    blocks = weights.float().unflatten(-1, (-1, 16)) / GLOBAL_SCALE
    scales = (blocks.abs().amax(-1) / E2M1[-1]).to(torch.float8_e4m3fn)
    midpoints = torch.tensor([(low + high) / 2 for low, high in itertools.pairwise(E2M1)], device=DEVICE)
    magnitudes = torch.bucketize(blocks.abs() / scales.float()[..., None], midpoints, out_int32=True)
    codes = (magnitudes.byte() | (blocks < 0).byte() << 3).flatten(-2)
    return codes[:, 0::2] | codes[:, 1::2] << 4, scales.view(torch.uint8)


def decode(data: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    values = GLOBAL_SCALE * torch.tensor(E2M1 + [-value for value in E2M1], device=DEVICE)
    codes = torch.stack([data & 15, data >> 4], dim=-1).flatten(-2)
    return values[codes.int()] * scales.float().repeat_interleave(16, dim=-1)


def marlin(shape: Shape, a: torch.Tensor, data: torch.Tensor, scales: torch.Tensor) -> Run:
    from vllm.model_executor.layers.quantization.utils import marlin_utils, marlin_utils_fp4

    layer = torch.nn.Module()
    layer.output_size_per_partition, layer.input_size_per_partition = shape.n, shape.k
    layer.params_dtype = a.dtype
    layer.weight, layer.weight_scale, layer.weight_global_scale = (
        torch.nn.Parameter(tensor.clone(), requires_grad=False)
        for tensor in (data[0], scales[0], torch.tensor(GLOBAL_SCALE, device=DEVICE))
    )
    marlin_utils_fp4.prepare_fp4_layer_for_marlin(layer)
    # Outside its engine, vLLM would otherwise zero new locks in every call.
    locks = marlin_utils.marlin_make_workspace_new(DEVICE)
    return lambda: marlin_utils_fp4.apply_fp4_marlin_linear(
        a, layer.weight, layer.weight_scale, layer.weight_global_scale, locks, shape.n, shape.k
    )


def humming(shape: Shape, a: torch.Tensor, data: torch.Tensor, scales: torch.Tensor) -> Run:
    from humming.layer import HummingLayer
    from humming.tune import get_heuristics_config

    nvfp4 = {"dtype": "float4e2m1", "group_size": 16, "scale_dtype": "float8e4m3", "scale_2_type": "tensor"}
    with DEVICE:
        layer = HummingLayer(
            shape_n=shape.n,
            shape_k=shape.k,
            weight_config=nvfp4,
            num_experts=shape.groups if shape.groups > 1 else None,
            torch_dtype=a.dtype,
        )
    layer.load_from_tensors(
        {
            "weight": data.view(torch.int32).view_as(layer.weight),
            "weight_scale": scales.view_as(layer.weight_scale),
            "weight_scale_2": torch.full_like(layer.weight_scale_2, GLOBAL_SCALE),
        }
    )
    layer.transform()
    compute = {"gemm_type": "grouped_contiguous" if shape.groups > 1 else "dense"}
    # Humming's own choice for this M. Left to itself, it first compiles its choices for every M.
    tuning = get_heuristics_config(layer.humming_config, shape_m=shape.m, **compute)
    options = {"outputs": a.new_empty(shape.m, shape.n), "compute_config": compute, "tuning_config": tuning}
    if shape.groups > 1:
        options["expert_layout"] = torch.tensor([0, *itertools.accumulate(shape.group_rows())], device=DEVICE)
    return lambda: layer(a, **options)


PEERS = {"marlin": (marlin, "vllm"), "humming": (humming, "humming-kernels")}


def in_bf16(shape: Shape, a: torch.Tensor, weights: torch.Tensor) -> Run:
    d = a.new_empty(shape.m, shape.n)
    products = list(zip(a.split(shape.group_rows()), weights, d.split(shape.group_rows()), strict=True))

    def run() -> torch.Tensor:
        for left, right, out in products:
            torch.mm(left, right.T, out=out)
        return d

    return run


class Graph:
    """Launches each run once. Holds the runs, since they own the memory that it uses."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        self.graph = torch.cuda.CUDAGraph()
        runs[0]()  # Compiling and loading cannot be captured.
        with torch.cuda.graph(self.graph):
            self.results = [run() for run in runs]

    def microseconds(self, replays: int) -> float:
        """The mean time of a replay."""
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self.graph.replay()  # Untimed: it keeps the GPU busy while the others are enqueued.
        start.record()
        for _ in range(replays):
            self.graph.replay()
        stop.record()
        stop.synchronize()
        return 1000 * float(start.elapsed_time(stop)) / replays


def race(peer: Graph, baseline: Graph, seconds: float) -> dict[str, float]:
    """Medians over turns of about 5 ms. The baseline's turns heat the GPU as they do in our benchmarks."""
    replays = int(min(max(5000 / (peer.microseconds(1) + 1), 1), 20))
    turns: list[tuple[float, float]] = []
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(turns) < FEWEST_TURNS:
        turns.append((baseline.microseconds(replays), peer.microseconds(replays)))
    torch_us, us = (statistics.median(times) / len(peer.runs) for times in zip(*turns, strict=True))
    return {"us": round(us, 2), "torch_bf16_us": round(torch_us, 2)}


def measure(peer: str, shape: Shape, seconds: float) -> dict[str, float]:
    # Gaussian values, since the power drawn, and so the clock, depends on the data.
    torch.manual_seed(0)
    a = torch.randn((shape.m, shape.k), dtype=torch.bfloat16, device=DEVICE)
    weights = torch.randn((shape.groups, shape.n, shape.k), dtype=torch.bfloat16, device=DEVICE)
    data, scale_bytes = (torch.stack(parts) for parts in zip(*map(quantize, weights), strict=True))
    scales = scale_bytes.view(torch.float8_e4m3fn)
    prepare, _ = PEERS[peer]
    graph = Graph([prepare(shape, a.clone(), data, scales) for _ in range(shape.copies())])
    baseline = Graph([in_bf16(shape, a.clone(), weights.clone()) for _ in range(shape.copies())])
    figures = race(graph, baseline, seconds)

    parts = enumerate(a.float().split(shape.group_rows()))
    expected = torch.cat([rows @ decode(data[g], scales[g]).T for g, rows in parts])
    error = float(torch.stack([(d - expected).norm() for d in graph.results]).max() / expected.norm())
    if not error < 0.01:
        raise RuntimeError(f"the result is wrong: its relative error is {error:.3g}")
    return figures | {"error": round(error, 5)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SHAPES)}; by default all that the peer has")
    parser.add_argument("--seconds", type=float, default=0.3, help="the least time for each shape")
    args = parser.parse_args()
    offered = [name for name, shape in SHAPES.items() if shape.groups == 1 or args.peer == "humming"]
    if unknown := [name for name in args.names if name not in offered]:
        parser.error(f"{args.peer} has no benchmark {', '.join(unknown)}")
    _, package = PEERS[args.peer]
    about = {
        "version": f"{package} {importlib.metadata.version(package)}",
        "gpu": torch.cuda.get_device_name(),
    }
    status = 0
    for name in args.names or offered:
        shape = SHAPES[name]
        row = {
            "name": f"{args.peer}/{name}",
            "shape": f"{shape.m}x{shape.n}x{shape.k}",
            "groups": shape.groups,
        }
        try:
            print(json.dumps(row | measure(args.peer, shape, args.seconds) | about), flush=True)
        except Exception:
            print(f"{row['name']} failed:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
