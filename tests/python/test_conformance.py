"""What a report claims, the must-pass list, and waivers."""

import json
from pathlib import Path

import pytest
from conftest import ROOT

AMAX = ("--filter", "amax.*", "--kernel", "*/aligned")
WRONG_FOR_F16 = 'call["global"][0] += call.options["dtype"] == "f16" and call.shape == (3, 32)'
SMOKE = ("--tier", "smoke", "--filter", "amax.*")


def level(report, op="amax"):
    return next(kernel for kernel in report["kernels"] if kernel["op"] == op)


def states(report):
    return {feature: own["state"] for feature, own in level(report)["features"].items()}


def test_a_host_run_claims_nothing_and_a_gpu_run_claims_what_all_ran(shell):
    assert "scope: a host run" in shell.run(*AMAX)
    assert (shell.report()["verdict"], level(shell.report())["state"]) == ("passed", "passed")
    report = shell.as_if_on_a_gpu()
    assert report["verdict"] == "conforming" and report["summary"].endswith("within their claims, in amax")
    assert report["scope"][0] == "only the cases that match amax.*"
    assert set(states(report).values()) == {"conforms"}
    assert level(report, "quantize")["state"] == "not run"


@pytest.mark.parametrize(
    ("words", "scope"),
    [
        ((*AMAX, "--tier", "smoke"), "only the smoke tier"),
        ((*AMAX, "--check", "exact,memory,repeat"), "only the checks"),
        ((*AMAX, "--seed", "2"), "another seed"),
        ((*AMAX, "--shard", "1/2"), "only the shard 1/2"),
        (("--filter", "amax.[a-n]*", "--filter", "amax.[p-z]*"), "only the cases that match"),
    ],
)
def test_a_partial_run_says_so_and_claims_no_op(shell, words, scope):
    assert f"scope: {scope}" in shell.run(*words)
    report = shell.as_if_on_a_gpu()
    assert report["verdict"] != "conforming" and level(report)["state"] == "passed"


def test_features_stand_apart(shell):
    shell.run(shell.plugin(WRONG_FOR_F16, claims="dtype=bf16,f16"), "--filter", "amax.*", status=1)
    found = states(shell.as_if_on_a_gpu())
    assert [found[f"dtype={dtype}"] for dtype in ("bf16", "f16", "f32")] == ["conforms", "failed", "not run"]


@pytest.mark.parametrize(
    "skipped", [{"status": "unsupported"}, {"status": "not applied"}, {"status": "not run"}]
)
def test_one_skip_within_the_claims_withholds_conformance(shell, skipped):
    shell.run(*AMAX)
    report = shell.as_if_on_a_gpu()
    report["outcome_sets"].append(json.loads(json.dumps(report["outcome_sets"][0])))
    report["outcome_sets"][-1][-1] |= skipped | {"lines": ["for some reason"]}
    report["cases"][0]["outcomes"] = len(report["outcome_sets"]) - 1
    Path("fp4check-report/report.json").write_text(json.dumps(report))
    assert level(shell.as_if_on_a_gpu())["state"] == "passed"


def test_a_case_that_only_has_a_listed_id_does_not_count(shell):
    text = (ROOT / "cases/amax.yaml").read_text()
    Path("same.yaml").write_text(text)
    Path("eased.yaml").write_text(text.replace("name: only_nan", "name: only_nan\n  checks: [exact]"))
    for name, state in [("same.yaml", "conforms"), ("eased.yaml", "passed")]:
        shell.run(*AMAX, "--cases", name)
        assert level(shell.as_if_on_a_gpu())["state"] == state


def test_the_list_shows_dropped_changed_and_drifting_cases(shell):
    Path("own").mkdir()
    cases = "- {op: amax, name: t, input: %s, axes: {shape: [%s]}}"
    Path("own/t.yaml").write_text(cases % ("wide", "1x16, 2x16, 3x16"))
    assert "wrote version 1" in shell("must-pass", "--cases", "own", "--write")
    assert "all 3 cases" in shell("must-pass", "--cases", "own", "--write")
    listed = Path("own/must-pass.yaml").read_text().splitlines()
    listed[-1] = listed[-1][:-8] + "00000000"
    listed[-2] = listed[-2][:-17] + "00000000" + listed[-2][-9:]
    Path("own/must-pass.yaml").write_text("\n".join(listed))
    Path("own/t.yaml").write_text(cases % ("wide", "2x16, 3x16, 4x16"))
    assert shell("must-pass", "--cases", "own", status=1).splitlines()[:4] == [
        "dropped: amax.t.1x16",
        "other inputs: amax.t.2x16",
        "other golden outputs: amax.t.3x16",
        "not listed: amax.t.4x16",
    ]
    Path("own/t.yaml").write_text(cases % ("zeros", "2x16"))
    assert "redefined: amax.t.2x16" in shell("must-pass", "--cases", "own", "--write")
    assert "version: 2" in Path("own/must-pass.yaml").read_text()


def waive(cases, gpu="HOST", kernel="mine"):
    Path("waivers.yaml").write_text(f"- {{kernel: {kernel}, gpu: {gpu}, cases: ['{cases}'], reason: Known.}}")
    return "--waivers=waivers.yaml"


def test_a_waived_case_runs_and_one_that_passes_is_flagged(shell):
    output = shell.run(shell.plugin(WRONG_FOR_F16), "--filter", "amax.*", waive("amax.only_nan.*f16*"))
    assert "1 failed under a waiver" in output
    assert 'WAIVED BUT PASSING: kernel mine passes amax.only_nan.bf16.3x32, waived for "Known."' in output
    assert "WAIVED amax.only_nan.f16.3x32" in Path("fp4check-report/report.md").read_text()
    assert '<skipped message="waived: Known.">' in Path("fp4check-report/junit.xml").read_text()
    report = shell.as_if_on_a_gpu()
    assert (report["verdict"], level(report)["state"]) == ("passed", "waived")


def test_a_waiver_covers_only_what_it_names(shell):
    for other in [("amax.values.*",), ("amax.*", "'*H100*'"), ("amax.*", "host", "other")]:
        shell.run(shell.plugin(WRONG_FOR_F16), *SMOKE, waive(*other), status=1)
    assert "incomplete" in shell.run(shell.plugin("1 / 0"), *SMOKE, waive("*"), status=4)
    Path("waivers.yaml").write_text("- {kernel: mine, gpu: host, cases: '*'}")
    assert "waivers.yaml:1: the waiver has no 'reason'" in shell.run("--waivers", "waivers.yaml", status=2)
