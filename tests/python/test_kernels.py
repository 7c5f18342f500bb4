"""The suite on Python callables: in this process, and as plugins of the command."""

import json
import os
import py_compile
import shlex
from pathlib import Path

import numpy as np
import pytest

import fp4check

TIES = {"tier": "smoke", "filter": "quantize.ties.*"}
FEW = ("--filter", "amax.only_nan.*")


def on_host(function, claims="", op="quantize", arrays="numpy", **more):
    return fp4check.kernel(op, claims, backend="host", arrays=arrays, **more)(function)


def quantize(call):
    return fp4check.quantize(call["x"])


def in_place(call):
    for name, values in quantize(call).items():
        call[name][...] = values


def outcomes(report):
    return {
        (check, outcome["status"])
        for outcomes in report.json["outcome_sets"]
        for outcome in outcomes
        for check in outcome["checks"]
        if not outcome.get("excused")
    }


@pytest.fixture(params=["numpy", "torch"])
def arrays(request, shell):
    pytest.importorskip(request.param)
    return request.param


def test_a_callable_writes_the_harnesss_buffers(arrays):
    report = fp4check.run(on_host(in_place, "dtype=bf16,f16,f32 strides=padded", arrays=arrays), **TIES)
    assert report.passed and {("exact", "pass"), ("memory", "pass")} <= outcomes(report)
    with pytest.raises(AssertionError, match="unwritten|never written|not written"):
        fp4check.run(on_host(lambda call: None, arrays=arrays), **TIES)


def test_checks_of_buffers_do_not_apply_to_one_that_allocates(arrays):
    report = fp4check.run(on_host(quantize, allocates=True, arrays=arrays), **TIES)
    assert {("exact", "pass"), ("memory", "not applied")} <= outcomes(report)
    assert "allocates its own outputs" in Path("fp4check-report/report.md").read_text()


def test_rows_in_no_group_are_not_judged_where_it_allocates(shell):
    Path("t.yaml").write_text(
        "- {op: grouped_dequantize, name: t, options: {shape: 40x32, split: spare_rows, groups: 3}}"
    )

    def allocating(call):
        inputs = {name: call[name] for name in ("data", "scales", "global", "offsets")}
        return {"y": fp4check.golden("grouped_dequantize", inputs, dtype="bf16")["y"]}

    def overwriting(call):
        call["y"][...] = allocating(call)["y"]

    fp4check.run(on_host(allocating, op="grouped_dequantize", allocates=True), cases="t.yaml")
    with pytest.raises(AssertionError, match="must not be written"):
        fp4check.run(on_host(overwriting, op="grouped_dequantize"), cases="t.yaml")


@pytest.mark.parametrize(
    ("function", "allocates", "cause"),
    [
        (quantize, False, "pass allocates=True"),
        (lambda call: None, True, "must return a dict of"),
        (lambda call: {"data": quantize(call)["data"]}, True, "must return a dict of"),
        (lambda call: quantize(call) | {"global": np.ones(1)}, True, "'global' as float64"),
        (lambda call: quantize(call) | {"data": quantize(call)["data"].T}, True, "returned 'data' as"),
        (lambda call: call["y"], False, r"but no 'y'.* \(test_kernels.py:\d+\)"),
    ],
)
def test_a_mistake_in_a_callable_is_a_failure_with_its_cause(shell, function, allocates, cause):
    with pytest.raises(AssertionError, match=cause):
        fp4check.run(on_host(function, allocates=allocates), **TIES)


def test_nothing_run_is_no_pass(shell):
    def refuse(call):
        raise fp4check.Unsupported("not here")

    with pytest.raises(AssertionError, match=r"(?s)no kernel supports.*not here"):
        fp4check.run(on_host(in_place, setup=refuse), **TIES)
    with pytest.warns(match="idle ran no case: not here"):
        fp4check.run(on_host(in_place), on_host(in_place, name="idle", setup=refuse), **TIES)
    assert "refuses a case within its claims" in str(fp4check.run(on_host(refuse), **TIES, must_pass=False))
    with pytest.raises(RuntimeError, match="no case matches"):
        fp4check.run(on_host(in_place), filter="quantise.*")
    with pytest.raises(ValueError, match="did you mean 'dtype'"):
        fp4check.run(on_host(in_place, "dtyp=f32"))


def test_prepare_runs_whenever_the_inputs_change(shell):
    fp4check.run(on_host(lambda call: call.state, "prepares=x", allocates=True, prepare=quantize), **TIES)
    stale = on_host(
        lambda call: call.state, allocates=True, prepare=lambda call: call.state or quantize(call)
    )
    with pytest.raises(AssertionError, match="on the second inputs"):
        fp4check.run(stale, **TIES)


def test_padded_linear_scales_are_a_corner_of_whole_tiles(shell):
    def filling(rows):
        def kernel(call):
            scales = call["scales"]
            assert scales.strides[0] == 8
            np.lib.stride_tricks.as_strided(scales, (rows, 8))[:] = 0
            in_place(call)

        return on_host(kernel, "linear_scales=padded")

    Path("t.yaml").write_text("- {op: quantize, name: t, options: {shape: 3x80}}")
    fp4check.run(filling(128), cases="t.yaml", checks=["exact", "memory"])
    with pytest.raises(AssertionError, match="8 bytes past its end"):
        fp4check.run(filling(129), cases="t.yaml")


def test_a_combination_can_be_left_out_of_the_claims(shell):
    Path("t.yaml").write_text(
        "- {op: amax, name: t, axes: {shape: 2x16, dtype: [bf16, f32], strides: [compact, padded]}}"
    )
    claims = "dtype=bf16,f32 strides=compact,padded except="
    assert "3 cases passed" in shell.run(
        shell.plugin(claims=claims + "dtype:f32+strides:padded"), "--cases", "t.yaml"
    )
    assert "feature:value" in shell.run(shell.plugin(claims=claims + "dtype=f32"), status=2)


@pytest.mark.parametrize(
    "options", ["alpha: given", "a_type: bf16", "global_scope: none", "scale_type: ue5m3"]
)
def test_the_gemm_factor_is_the_golden_models(shell, options):
    def gemm(call):
        plain = {name: call[name] for name in call if name.endswith(("_data", "_scales")) or name == "a"}
        sums = fp4check.golden("gemm", plain, accumulate="exact", scale_type=call.options["scale_type"])["d"]
        return {"d": sums * fp4check.gemm_factor(call)}

    Path("t.yaml").write_text(
        f"- {{op: gemm, name: t, input: normal, options: {{shape: 4x8x64, {options}}}}}"
    )
    claims = "accumulate=exact " + options.replace(": ", "=")
    assert fp4check.run(on_host(gemm, claims, "gemm", allocates=True), cases="t.yaml").passed


def test_the_command_survives_a_crash_and_its_again_line_works(shell):
    plugin = shell.plugin('call.options["dtype"] == "f16" and os.kill(os.getpid(), signal.SIGSEGV)')
    output = shell.run(plugin, *FEW, status=1)
    # `isolation` makes a call in another type beside the first case.
    assert "CRASH amax.only_nan.f16.3x32" in output and "2 of 3 cases failed" in output
    again = shlex.split(output.split("again: ")[1].splitlines()[0])
    assert again[0] == "fp4check" and "1 of 1 cases failed" in shell(*again[1:], status=1)


def test_no_kernel_of_a_file_is_dropped(shell):
    loop = """import fp4check
for name in %s:
    made = fp4check.kernel("amax", name=name, backend="host", arrays="numpy")(len)"""
    Path("p.py").write_text(loop % '"ab"')
    shell.run("--plugin", "p.py", *FEW, status=1)
    assert [kernel["name"] for kernel in shell.report()["kernels"]] == ["a", "b"]
    Path("p.py").write_text(loop % '"aa"')
    assert "two amax kernels named 'a'" in shell.run("--plugin", "p.py", status=2)


@pytest.mark.parametrize("edited", ["mine.py", "neighbour.py"])
def test_a_kernel_is_judged_as_its_source_stands(shell, edited):
    plugin = shell.plugin("import neighbour; call['global'][...] += neighbour.ERROR + 0")
    Path("neighbour.py").write_text("ERROR = 0 + 0\n")
    shell.run(plugin, *FEW)
    py_compile.compile(edited, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = os.stat(edited)
    Path(edited).write_text(Path(edited).read_text().replace("+ 0", "+ 1"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    shell.run(plugin, *FEW, status=1)


def test_a_plugin_that_cannot_run_says_why(shell):
    for text, cause in [
        ("import no_such_module", "No module named 'no_such_module' (p.py:1)"),
        ("", "no kernels"),
    ]:
        Path("p.py").write_text(text)
        assert cause in shell.run("--plugin", "p.py", status=2)
    output = shell.run(shell.plugin(claims="dtype=f16"), "--filter", "amax.only_nan.f32.*", status=4)
    assert "dtype=f32 is not claimed" in output and "no kernel supports any" in output


def test_bench_times_the_tactic_that_a_case_names_and_tells_the_worst_of_an_entry(shell):
    Path("t.yaml").write_text(
        "- {op: amax, name: t, axes: {shape: [64x256, 1x16]}, target: 0.5, tactic: fp4check/unaligned}"
    )
    shell("bench", "--backend", "host", "--cases", "t.yaml", "--filter", "gpu/t")
    *rows, worst = json.loads(Path("fp4check-report/bench.json").read_text())["benchmarks"]
    assert [(row["kernel"], row["gpu"]) for row in rows] == [("fp4check/unaligned", "none")] * 2
    assert (worst["name"], worst["ratio"]) == ("gpu/t", min(row["ratio"] for row in rows))


def test_bench_times_only_what_passes_beside_ours(shell):
    Path("t.yaml").write_text("- {op: amax, name: t, options: {shape: 64x256}, target: 0.5}")
    words = ("bench", "--backend", "host", "--cases", "t.yaml")
    shell(*words, shell.plugin("time.sleep(0.01)"))
    rows = {
        row["kernel"]: row for row in json.loads(Path("fp4check-report/bench.json").read_text())["benchmarks"]
    }
    assert rows["mine"]["us"] > 10_000 and rows["mine"]["ratio"] < rows["fp4check/aligned"]["ratio"]
    assert rows["mine"]["target"] == 0.5
    assert "a copy; fitted to its claims: shape=128x256" in shell(
        *words, shell.plugin(claims="rows_multiple=128"), "--kernel=mine"
    )
    assert "not timed; not applied: the exact check failed" in shell(
        *words, shell.plugin('call["global"][0] = 0'), status=1
    )
    assert "none of the plugin's kernels" in shell(*words, shell.plugin(op="quantize"), status=4)
