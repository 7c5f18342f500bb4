"""The fused ops, masked groups, the paged cache and the MoE layer, on kernels that are not ours."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import serving
from ml_dtypes import bfloat16

import fp4check

ALL_ACTIVATIONS = "activation=silu,gelu,gelu_tanh,relu2 gated=yes,no"
KERNELS = {
    "rmsnorm": ("rmsnorm_quantize", "residual=none,given"),
    "activation": ("activation_quantize", ""),
    "masked": ("grouped_quantize", "masked=yes global_source=calibrated inputs=ordinary"),
    "kv_write": ("kv_quantize", "cache_layout=nhd,hnd page_size=16,4 inputs=ordinary"),
    "kv_read": ("kv_dequantize", "cache_layout=nhd,hnd page_size=16,4 inputs=ordinary"),
    "moe": ("moe", "expert_map=none,given negative_ids=no,yes"),
}


def run(name, claims="", cases="*", **how):
    op, own = KERNELS[name]
    kernel = serving.kernel_of(getattr(serving, name), op, f"{own} {claims}", **how)
    return fp4check.run(kernel, tier="smoke", filter=[f"{op}.{cases}"], checks=["exact"])


def plugin(name, **how):
    Path("mine.py").write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\nimport serving\n"
        f"serving.kernel_of(serving.{name}, *{KERNELS[name]}, **{how})\n"
    )
    return "--plugin=mine.py"


@pytest.mark.parametrize(
    ("name", "claims", "rounded"),
    [
        ("rmsnorm", "", "result"),
        ("rmsnorm", "rounded=residual_late", "residual_late"),
        ("rmsnorm", "rounded=residual+normalized+result", "residual+normalized+result"),
        ("rmsnorm", "rounded=weighted global_scope=row global_source=computed", "weighted"),
        ("activation", ALL_ACTIVATIONS, "result"),
        ("activation", f"{ALL_ACTIVATIONS} rounded=nothing", "nothing"),
        ("activation", "rounded=activation+result", "activation+result"),
        ("masked", "", ""),
        ("kv_write", "", ""),
        ("kv_read", "", ""),
        ("moe", ALL_ACTIVATIONS, "up+activation+result"),
        ("moe", "rounded=nothing", "nothing"),
        ("moe", "router_weights=input", "up"),
        ("moe", "router_weights=activation", "up"),
        ("moe", "a_type=unquantized", "result"),
    ],
)
def test_a_right_kernel_passes(shell, name, claims, rounded):
    assert run(name, claims, rounded=rounded).passed


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *(("rmsnorm", one) for one in ("wrong-eps", "weight-offset", "ignored:residual")),
        *(("activation", one) for one in ("activation:gelu", "gates-swapped")),
        ("masked", "stray-write"),
        *(("kv_write", one) for one in ("cache-layout", "first-group-scale")),
        ("kv_read", "cache-layout"),
        *(("moe", one) for one in ("dropped-expert", "ignored:topk_weights", "first-group-scale")),
        *(("moe", one) for one in ("gates-swapped", "router_weights:input", "applied-twice:topk_weights")),
    ],
)
def test_a_wrong_kernel_gets_its_cause_and_no_other(shell, name, fault):
    with pytest.raises(AssertionError) as failure:
        run(name, fault=fault)
    assert set(re.findall(r"cause: (?!no )([\w:+-]*\w)", str(failure.value))) == {fault}


@pytest.mark.parametrize(("name", "rounded"), [("rmsnorm", "residual+weighted"), ("activation", "nothing")])
def test_identify_finds_what_is_rounded(shell, name, rounded):
    found = shell("identify", plugin(name, rounded=rounded), "--backend", "host", "--json")
    assert json.loads(found)["matches"][0] == {"dialect": "te", "rounded": rounded}


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("rmsnorm", "*.residuals.given.tails.bf16"),
        ("kv_write", "kv_*.values.wide"),
        ("moe", "moe.choices.3.bf16"),
    ],
)
def test_a_failure_is_shrunk_to_a_dump_that_fails_again(shell, name, cases):
    fault = "nibble-order" if name == "rmsnorm" else "first-group-scale"
    assert "shrunk from" in shell.run(
        plugin(name, fault=fault), f"--filter={cases}", "--check=exact", status=1
    )
    dump = next(Path("fp4check-report/failures").glob("*.safetensors"))
    shell("verify", dump, status=1)
    shell.run("--plugin=mine.py", "--replay", dump, status=1)
    shell.run("--replay", dump)


def test_rows_past_a_count_hold_nan(shell):
    spare = []

    def look(call):
        slots = np.split(call["x"].astype(np.float32), len(call["counts"]))
        spare.append(np.concatenate([slot[n:] for slot, n in zip(slots, call["counts"], strict=True)]))
        serving.masked(call)

    fp4check.run(
        serving.kernel_of(look, *KERNELS["masked"]),
        filter=["grouped_quantize.masked.28x96*"],
        checks=["memory"],
    )
    assert any(rows.size > 0 and np.isnan(rows).all() for rows in spare)


def test_a_call_of_only_padding_still_has_the_caches_global_scales(shell):
    seen = []

    def look(call):
        seen.extend([*call["k_global"], *call["v_global"]])
        serving.kv_write(call)

    fp4check.run(serving.kernel_of(look, "kv_quantize", ""), filter=["*.all_padding*"], checks=["exact"])

    assert min(seen) > 0


def test_a_layer_for_one_choice_gets_the_cases_of_the_others(shell):
    run("moe", "top_k_max=1", "routing.*")
    assert shell.report()["totals"]["pass"] == 6


def test_exact_inputs_leave_no_bit_of_the_layer_open(shell):
    calls = []

    def keep(call):
        serving.moe(call)
        calls.append({name: call[name].copy() for name in call})

    fp4check.run(
        serving.kernel_of(keep, *KERNELS["moe"]), filter=["moe.routing.random.none"], checks=["exact"]
    )
    y = calls[0]["y"]
    assert np.count_nonzero(y) > y.size / 2
    for index in np.flatnonzero(y)[::499]:
        wrong = y.copy()
        wrong.view(np.uint16).flat[index] ^= 1
        with pytest.raises(AssertionError, match="1 of"):
            fp4check.assert_matches("moe", calls[0] | {"y": wrong})


@pytest.mark.parametrize("fault", ["activation:silu", "no-padding"])
def test_the_loosest_claims_hide_no_fault_of_the_layer(shell, fault):
    with pytest.raises(AssertionError, match="FAIL moe"):
        run("moe", "activation=gelu global_scales=narrowed", "[cp]*", fault=fault)


def test_a_layer_whose_bound_would_admit_zeros_gets_no_verdict():
    random = np.random.default_rng(0)
    call = {"x": random.normal(size=(1, 4096)).astype(bfloat16), "y": np.zeros((1, 4096), bfloat16)}
    call |= {"topk_ids": np.array([[0]]), "topk_weights": 1.0, "a1_global": 6.0, "a2_global": 12.0}
    for name, shape in (("w1", (1024, 4096)), ("w2", (4096, 512))):
        weights = fp4check.quantize((random.normal(size=shape) / shape[1] ** 0.5).astype(np.float32))
        call |= {f"{name}_{part}": values for part, values in weights.items()}
    with pytest.raises(ValueError, match="a wrong layer could pass"):
        fp4check.assert_matches("moe", call)


def test_a_cache_of_four_dimensions_shows_its_pages():
    keys = np.random.default_rng(0).normal(size=(3, 2, 16)).astype(bfloat16)
    call = {"k": keys, "v": keys, "k_global": 4.0, "v_global": 5.0, "slots": np.array([3, 40, -1])}
    cache = fp4check.golden("kv_quantize", call, shape="3x2x16", page_size=32, cache_layout="hnd")
    call |= {name: values.reshape(len(values), 2, 32, -1) for name, values in cache.items()}
    fp4check.assert_matches("kv_quantize", call, shape="3x2x16")


def test_inputs_of_one_width_get_different_strides(shell):
    strides = []

    def look(call):
        strides.append((call["k"].strides, call["v"].strides))
        serving.kv_write(call)

    claims = "strides=padded inputs=ordinary"
    fp4check.run(serving.kernel_of(look, "kv_quantize", claims), filter=["*.layouts.*"], checks=["exact"])
    assert strides and all(of_keys != of_values for of_keys, of_values in strides)


def test_every_case_of_the_layer_has_a_verdict(shell):
    assert "not applied" not in shell.run("--filter=moe.[!d]*", "--check=exact")


def test_a_dump_with_one_slot_twice_is_refused():
    keys = np.ones((2, 16), bfloat16)
    inputs = {"k": keys, "v": keys, "k_global": 1.0, "v_global": 1.0, "slots": np.array([3, 3])}
    with pytest.raises(ValueError, match="'slots' has 3 twice"):
        fp4check.golden("kv_quantize", inputs, shape="2x1x16")
