"""`isolation`, `explore` and the floor on coverage, with kernels on the host."""

import json
from pathlib import Path

import pytest

ONE = ("--cases", "t.yaml")
SPOIL = 'call["global"][0] = 7'


@pytest.fixture(autouse=True)
def one_case(shell):
    Path("t.yaml").write_text("- {op: amax, name: t, options: {shape: 8x32}}")


def failed_checks(shell):
    return {
        check
        for outcomes in shell.report()["outcome_sets"]
        for one in outcomes
        if one["status"] == "fail"
        for check in one["checks"]
    }


def test_a_plan_that_is_cached_by_address_fails_isolation_alone(shell):
    cached = 'mine.function.__dict__.setdefault(str(call["x"].ctypes.data), call["x"].shape)'
    shell.run(
        shell.plugin(f'if {cached} != call["x"].shape: {SPOIL}'), *ONE, "--check", "exact,isolation", status=1
    )
    assert failed_checks(shell) == {"isolation"}


def test_shared_scratch_fails_unless_the_kernel_claims_so(shell):
    fault = 'os.kept = call["global"][0]; time.sleep(0.02); call["global"][0] = os.kept'
    assert "on a second thread" in shell.run(shell.plugin(fault), *ONE, status=1)
    assert "claims not to be re-entrant" in shell.run(shell.plugin(fault, claims="reentrant=no"), *ONE)


def test_a_call_that_is_wrong_by_itself_is_blamed_on_no_other_case(shell):
    plugin = shell.plugin(f'if call["x"].shape != (8, 32): {SPOIL}')
    assert "is wrong in a call like amax.t, but with shape=" in shell.run(plugin, *ONE, status=4)
    assert failed_checks(shell) == set()
    assert "note: the amax kernel mine is wrong" in shell.run(plugin, *ONE, "--filter", "amax.t")


@pytest.mark.parametrize("glob", ["*", "amax.*", "am*"])
@pytest.mark.parametrize("fault", [SPOIL, "raise RuntimeError"])
def test_a_filter_that_takes_the_whole_op_excuses_no_wrong_call(shell, glob, fault):
    plugin = shell.plugin(f'if call["x"].shape != (8, 32): {fault}')
    assert "is wrong in a call like amax.t" in shell.run(plugin, *ONE, "--filter", glob, status=4)


def test_an_exception_that_comes_only_after_another_call_fails_isolation(shell):
    changed = 'os.__dict__.setdefault("shape", call["x"].shape) != call["x"].shape'
    fault = f'if {changed}: del os.shape; raise RuntimeError("the plan is stale")'
    output = shell.run(shell.plugin(fault), *ONE, "--filter", "amax.t", status=1)
    assert "only beside another call, with shape=" in output and "the plan is stale" in output
    assert failed_checks(shell) == {"isolation"}


def test_explore_finds_a_shape_that_no_case_has_and_its_file_replays_it(shell):
    plugin = shell.plugin(
        f'if call["x"].shape[0] % 4 == 3 and call["x"].shape[1] > 64: {SPOIL}',
        claims="rows_max=300 cols_max=512",
    )
    report = shell("explore", plugin, "--backend", "host", "--seconds", 4, "--check", "exact", status=1)
    assert "shrunk from" in report
    Path("found.yaml").write_text(Path("fp4check-report/explored.yaml").read_text())
    failed = shell.report()["totals"]["fail"]
    shell.run(plugin, "--cases", "found.yaml", "--check", "exact", status=1)
    assert shell.report()["totals"] == {"fail": failed}


def test_explore_passes_our_own_kernels(shell):
    output = shell("explore", "--backend", "host", "--seconds", 2, "--filter", "quantize.*", "--json")
    assert json.loads(output[output.index('{\n "fp4check_report"') :])["verdict"] == "passed"


def test_too_few_cases_are_no_pass(shell):
    cases = [{"op": "quantize", "name": "t", "options": {"shape": "8x32"}}]
    shapes = [f"{16 * rows}x32" for rows in range(1, 25)]
    cases += [{"op": "quantize", "name": "u", "options": {"block": "16x16"}, "axes": {"shape": shapes}}]
    Path("t.yaml").write_text(json.dumps(cases))
    output = shell.run(shell.plugin(op="quantize"), *ONE, status=4)
    assert "too few cases: the quantize kernel mine ran 1 of the 25" in output
