"""diff, shards, interrupted runs, full disks, and text from users."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import COMMAND
from playwright.sync_api import expect

FEW = ("--filter", "amax.only_nan.*")
FILES = ["junit.xml", "report.html", "report.json", "report.md"]


def wrong_for(dtype):
    return f'call["global"][0] += call.options["dtype"] == "{dtype}"'


def results_of(report):
    """Without what failures share, which a shard draws from its own cases."""
    sets = [[outcome | {"summary": []} for outcome in outcomes] for outcomes in report["outcome_sets"]]
    return {case["id"]: sets[case["outcomes"]] for case in report["cases"]}


def open_first_failure(page):
    """Its details are drawn a moment after the click."""
    page.click("#failures summary")
    page.wait_for_function("() => document.querySelector('#failures details').children.length > 1")


def test_diff_tells_regressions_fixes_and_lost_coverage(shell):
    shell.run(shell.plugin(wrong_for("f16")), *FEW, "--out", "old", status=1)
    shell.run(shell.plugin(wrong_for("bf16"), claims="dtype=bf16,f16"), *FEW, "--out", "new", status=1)
    output = shell("diff", "old", "new/report.json", status=1)
    for section in [
        "REGRESSIONS (1):\n  amax.only_nan.bf16.3x32  kernel mine  check exact: pass -> fail",
        "fixes (1):\n  amax.only_nan.f16.3x32  kernel mine  check exact: fail -> pass",
        "  amax.only_nan.f32.3x32  kernel mine  check exact, memory: pass -> unsupported",
    ]:
        assert section in output
    assert "0 regressions, 0 fixes, 0 losses of coverage; 1 checks still fail" in shell("diff", "old", "old")


def test_a_failure_that_no_longer_runs_is_no_fix_and_a_new_one_is_a_regression(shell):
    shell.run(shell.plugin(wrong_for("f16")), *FEW, "--out", "all", status=1)
    shell.run("--plugin", "mine.py", "--filter", "amax.only_nan.f32.*", "--out", "part")
    output = shell("diff", "all", "part")
    assert "fail -> absent" in output and "0 fixes" in output
    assert "absent -> fail" in shell("diff", "part", "all", status=1)


def test_narrowed_claims_show_and_fail_a_strict_diff(shell, open_page):
    shell.run(shell.plugin(), *FEW, "--out", "old")
    shell.run(shell.plugin(claims="dtype=f32"), *FEW, "--out", "new")
    assert "strides=compact,padded -> dtype=f32" in shell("diff", "old", "new")
    shell("diff", "--strict", "old", "new", status=1)
    shell("diff", "--strict", "new", "old")
    assert "| amax | mine | 2 | dtype=f32 |" in Path("new/report.md").read_text()
    page = open_page(Path("new/report.html"))
    page.click("#matrix summary")
    expect(page.locator("#matrix")).to_contain_text("claims: dtype=f32")


def test_shards_merge_into_the_whole_run(shell):
    words = (shell.plugin(wrong_for("f16")), *FEW)
    shell.run(*words, "--out", "whole", status=1)
    for number, status in [(1, 0), (2, 1), (3, 0), (4, 4)]:
        shell.run(*words, "--shard", f"{number}/4", "--out", number, status=status)
    assert "shards are missing (2,4/4)" in shell("merge", 1, 3, "--out", "half", status=4)
    shell("merge", 4, "half", 2, status=1)
    merged, whole = shell.report(), shell.report("whole")
    assert str(results_of(merged)).replace("--out 2/", "--out whole/") == str(results_of(whole))
    assert all(merged[key] == whole[key] for key in ("summary", "scope", "kernels", "cases_selected"))
    shell("verify", *Path("fp4check-report/failures").iterdir(), status=1)


def test_only_different_shards_of_one_run_merge(shell):
    shell.run(*FEW, "--shard", "1/2", "--out", "a")
    assert "given twice" in shell("merge", "a", "a", status=2)
    for more, cause in [
        (("--seed", 2), "seed"),
        (("--check", "exact"), "check"),
        (("--kernel", "*/aligned"), "kernel"),
    ]:
        shell.run(*FEW, *more, "--shard", "2/2", "--out", "b")
        assert f"not shards of one run: {cause}" in shell("merge", "a", "b", status=2)
    for shard in ("0/2", "3/2", "1", ""):
        assert "with I from 1 to N" in shell.run("--shard", shard, status=2)
    assert not Path("fp4check-report").exists()


def test_a_broken_report_is_refused_with_the_cause(shell):
    shell.run(*FEW)
    good = shell.report()
    for text, cause in [
        (json.dumps(good)[:-40], "goes wrong at byte"),
        ("{}", "not a report"),
        (json.dumps(good | {"fp4check_report": 2}), "format 2"),
        (json.dumps(good | {"outcome_sets": []}), "schema"),
        (json.dumps(good | {"cases": good["cases"] * 2}), "twice"),
    ]:
        Path("bad.json").write_text(text)
        output = shell("diff", "fp4check-report", "bad.json", status=2)
        assert "bad.json" in output and cause in output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupted_run_leaves_an_honest_report(shell, number, send):
    plugin = shell.plugin('if call.options["dtype"] == "f32": open("there", "w"); time.sleep(20)')
    words = [*COMMAND, "run", "--backend", "host", plugin, *FEW]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as process:
        while not Path("there").exists():
            assert process.poll() is None
            time.sleep(0.02)
        send(process.pid, number)
        assert process.wait(10) == 4
    report = shell.report()
    assert report["verdict"] == "incomplete" and "interrupted" in report["summary"]
    assert (len(report["cases"]), report["cases_selected"]) == (2, 3) and "crash" not in report["totals"]
    assert ElementTree.parse("fp4check-report/junit.xml").find(".//error") is not None


def test_an_interrupted_bench_prints_what_it_has_timed(shell):
    Path("t.yaml").write_text("- {op: amax, name: t, axes: {dtype: [bf16, f32]}, options: {shape: 8x64}}")
    plugin = shell.plugin('if call.options["dtype"] == "f32": open("there", "w"); time.sleep(20)')
    words = [*COMMAND, "bench", "--backend", "host", "--cases", "t.yaml", "--kernel", "mine", plugin]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        while not Path("there").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=10)
    assert process.returncode == 4 and "gpu/t.bf16" in output and "gpu/t.f32" not in output
    assert not Path("fp4check-report/bench.json").exists()


def test_unfinished_mutants_do_not_leave_the_last_verdict_in_place(shell):
    shell("mutants", "--backend", "host", "--filter", "amax-reads-one-row-too-many")
    before = Path("fp4check-report/mutants.md").read_text()
    with subprocess.Popen([*COMMAND, "mutants", "--backend", "host"]) as process:
        while Path("fp4check-report/mutants.md").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not Path("fp4check-report/mutants.json").exists()
    assert Path("fp4check-report/previous/mutants.md").read_text() == before


def test_a_full_disk_leaves_the_previous_report(shell):
    shell.run(*FEW)
    before = {name: Path("fp4check-report", name).read_bytes() for name in FILES}
    # Room for every file but the largest.
    limit = f"-f {len(before['report.html']) // 1024 - 1}"
    assert "report.html: cannot write" in shell.run(*FEW, "--seed", 2, limit=limit, status=2)
    assert [path.name for path in Path("fp4check-report").iterdir()] == ["previous"]
    kept = Path("fp4check-report/previous").iterdir()
    assert {path.name.removesuffix(".old"): path.read_bytes() for path in kept} == before


HOSTILE = "</script><img src=x onerror=alert(1)>|*[a](b)]]>&\x1b[31m\u202e/*STYLE*/é"


def test_text_from_users_stays_text(shell, open_page):
    plugin = shell.plugin(f"raise ValueError({HOSTILE!r})", name=HOSTILE)
    terminal = shell.run(plugin, *FEW, "--kernel", "*", "--kernel", HOSTILE[:5] + "*", status=1)
    files = [Path("fp4check-report", name).read_text() for name in ("report.md", "junit.xml")]
    assert not any(control in text for control in "\x1b\u202e" for text in [terminal, *files])
    shown = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\xe2\\x80\\xae")
    assert ElementTree.fromstring(files[1]).find(".//testcase").get("classname") == shown
    prose = [line for line in files[0].splitlines() if not line.startswith("    ")]
    assert not any("<img" in line.replace("\\<", "") or "[a]" in line for line in prose)
    page = open_page(Path("fp4check-report/report.html"))
    open_first_failure(page)
    assert shown in page.inner_text("#failures") and page.locator("img").count() == 0


def test_the_page_shows_a_failure_with_its_map_and_what_else_was_measured(shell, open_page):
    Path("t.yaml").write_text("- {op: quantize, name: t, options: {shape: 200x64}}")
    plugin = shell.plugin('d = call["data"][130:, 8:16]; d[:] = d << 4 | d >> 4', op="quantize", claims="")
    shell.run(plugin, "--cases", "t.yaml", status=1)
    (drawn,) = results_of(shell.report())["quantize.t"][0]["maps"]
    assert (drawn["cell_rows"], drawn["cell_cols"], drawn["block_cols"]) == (4, 1, 16)
    wrong = {(r, c) for r, row in enumerate(drawn["cells"]) for c, digit in enumerate(row) if digit != "0"}
    assert ({r for r, _ in wrong}, {c for _, c in wrong}) == (set(range(32, 50)), set(range(16, 32)))
    shell("mutants", "--backend", "host", "--filter", "amax-reads-one-row-too-many")
    shell("bench", "--backend", "host", "--cases", "t.yaml", "--kernel", "*/aligned")
    page = open_page(Path("fp4check-report/report.html"))
    open_first_failure(page)
    assert "row 130, col" in page.inner_text("#failures") and "--filter quantize.t" in page.inner_text(
        "#failures"
    )
    page.click("#mutants summary")
    page.wait_for_selector("#mutants table")
    assert "amax-reads-one-row-too-many" in page.text_content("#mutants")
    assert "gpu/t" in page.text_content("#speed")
