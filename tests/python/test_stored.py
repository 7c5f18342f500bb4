"""What users stored with a release must open whole. The files in tests/stored/ never change."""

import json
from pathlib import Path

import pytest
from conftest import ROOT, SCHEMA
from exports import Export, model, save
from safetensors.numpy import load_file

import fp4check

STORED = ROOT / "tests/stored"
FIRST = STORED / "0.1.0"
SECOND = STORED / "0.2.0"


@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.glob("reports/**/report.json"), *STORED.glob("*/report.json")]),
    ids=lambda path: str(path.parent.relative_to(ROOT)),
)
def test_reports_follow_the_schema_and_open_whole(shell, path):
    stored = json.loads(path.read_text())
    SCHEMA.validate(stored)
    shell("merge", path.parent, status=int(stored["verdict"] == "nonconforming"))
    merged = shell.report()
    # Later versions add members.
    assert {key: merged[key] for key in stored} == stored


@pytest.mark.parametrize(
    ("op", "mismatches", "compared"), [("gemm", 32, ["d"]), ("quantize", 1, ["data", "global", "scales"])]
)
def test_dumps_keep_their_verdicts(shell, op, mismatches, compared):
    verdict = json.loads(shell("verify", "--json", FIRST / f"{op}.safetensors", status=1))
    assert (verdict["mismatches"], verdict["compared"], verdict["ignored"]) == (mismatches, compared, [])


@pytest.mark.parametrize(
    ("name", "compared"),
    [
        ("activation", ["data", "scales"]),
        ("kv-cache", ["k_data", "k_scales", "v_data", "v_scales"]),
        ("mx-gemm", ["d"]),
        ("mxfp4", ["data", "scales"]),
        ("own-dialect", ["data", "global", "scales"]),
        ("rmsnorm", ["data", "residual", "scales"]),
    ],
)
def test_dumps_of_later_ops_and_formats_still_pass(shell, name, compared):
    verdict = json.loads(shell("verify", "--json", SECOND / f"{name}.safetensors"))
    assert (verdict["status"], verdict["compared"], verdict["ignored"]) == ("pass", compared, [])


def test_a_dialect_file_keeps_its_meaning():
    fp4check.assert_matches(
        "quantize", load_file(SECOND / "own-dialect.safetensors"), dialect=str(SECOND / "dialect.yaml")
    )


def test_a_waiver_of_a_cause_applies(shell):
    swapping = shell.plugin(
        'call["data"][...] = call["data"] << 4 | call["data"] >> 4', op="quantize", claims="dtype=bf16"
    )
    Path("cases.yaml").write_text("- {op: quantize, name: t, axes: {shape: [8x64]}}")
    words = (swapping, "--cases", "cases.yaml", "--check", "exact")
    assert "nibble-order" in shell.run(*words, status=1)
    assert "checks: 1 waived" in shell.run(*words, "--waivers", SECOND / "waivers.yaml", status=4)


def test_an_audit_keeps_its_members(shell):
    original = model(layers=1, experts=1)
    export = Export("modelopt", original)
    del export["model.layers.0.self_attn.q_proj", "input_scale"]
    words = (export.save(), "--against", save(original, "original"), "--json")
    today = json.loads(shell("checkpoint", *words, status=1))
    stored = json.loads((SECOND / "checkpoint.json").read_text())
    assert today.keys() >= stored.keys()
    assert (today["fp4check_checkpoint"], today["verdict"]) == (
        stored["fp4check_checkpoint"],
        stored["verdict"],
    )
    for kind, fixed in {
        "findings": ("id", "layer", "severity"),
        "layers": ("name", "shape", "verdict"),
    }.items():
        for now, then in zip(today[kind], stored[kind], strict=True):
            assert now.keys() >= then.keys()
            assert [now[key] for key in fixed] == [then[key] for key in fixed]


def test_cases_keep_their_ids_and_waivers_apply(shell):
    printed = shell.run("--cases", FIRST / "cases.yaml", "--waivers", FIRST / "waivers.yaml")
    assert "WAIVED BUT PASSING: kernel fp4check/aligned passes quantize.stored.2x16," in printed
    assert [case["id"] for case in shell.report()["cases"]] == [
        f"quantize.stored.{shape}{added}"
        for shape in ("2x16", "3xtile+1")
        for added in ("", ".scale_type=ue5m3")
    ]


def digests_in(folder):
    return dict(
        line.strip().split(": ") for line in (folder / "must-pass.yaml").open() if line.startswith("  ")
    )


def test_the_second_list_holds_whole():
    released = digests_in(SECOND)
    assert len(released) > 6000 and released.items() <= digests_in(ROOT / "cases").items()


def test_cases_keep_their_inputs_and_golden_outputs():
    """The test `must_pass` holds the code to today's list, and this holds that list to the released one."""
    released, today = digests_in(FIRST), digests_in(ROOT / "cases")
    assert len(released) > 3600
    assert {case: today[case].split()[:2] for case in released} == {
        case: digests.split()[:2] for case, digests in released.items()
    }
    corrected = (ROOT / "tests/stored/corrected-cases.txt").read_text().splitlines()
    assert [case for case in released if today[case] != released[case]] == [
        case for case in corrected if case[0] != "#"
    ]
