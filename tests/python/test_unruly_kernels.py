"""No kernel's state reaches another's verdict, and no unfinished run looks like a pass."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import COMMAND, NATIVE, PLUGINS

UNRULY = ("--plugin", PLUGINS / "libunruly_kernels.so")
FEW = ("--filter", "amax.only_nan.*")
WRONG = 'call["global"][0] = 7'
needs_the_plugin = pytest.mark.skipif(not UNRULY[1].exists(), reason="the test plugins are not built")


@needs_the_plugin
@pytest.mark.parametrize("mode", [[], ["--in-process"]])
@pytest.mark.parametrize(
    "callback", ["create", "supports", "claims_for", "workspace_bytes", "prepare", "launch", "destroy"]
)
def test_an_exception_is_the_kernels_failure(shell, callback, mode):
    output = shell.run(*UNRULY, *FEW, "--kernel", callback, "needs_nearest", *mode, status=1)
    assert f"{callback} threw an exception: a check failed <here>" in output
    assert [finding["kernel"] for finding in shell.report()["findings"]] == [callback]


@needs_the_plugin
def test_so_is_whatever_else_is_thrown(shell):
    assert "no std::exception" in shell.run(*UNRULY, *FEW, "--kernel", "throws_a_number", status=1)
    assert "a null pointer" in shell.run(*UNRULY, *FEW, "--kernel", "throws_null", status=1)


@needs_the_plugin
def test_an_exception_in_a_kernels_own_thread_is_a_crash_with_its_message(shell):
    shell.run(*UNRULY, *FEW, "--kernel", "throws_in_a_thread", status=1)
    assert "(Aborted): uncaught exception: a check failed <here>" in str(shell.report()["findings"])


@needs_the_plugin
@pytest.mark.parametrize("mode", [[], ["--in-process"]])
def test_what_a_kernel_leaves_changed_is_put_back_and_named(shell, mode):
    shell.run(*UNRULY, *FEW, "--kernel", "rounds_*", "traps", "moves", "needs_nearest", *mode)
    assert [note.split(",")[0] for note in shell.report()["notes"]] == [
        "the amax kernel rounds_up left the rounding mode changed",
        "the amax kernel traps left the floating-point traps changed",
        "the amax kernel moves left the working folder changed",
        "the amax kernel rounds_vectors_up left the rounding mode changed",
    ]


@needs_the_plugin
@pytest.mark.parametrize("threads", ["1", "2", "8"])
def test_so_is_the_rounding_of_openmps_threads(shell, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert "pool_rounds_up left the rounding mode" in shell.run(*UNRULY, *FEW, "--kernel", "pool_*")


def test_a_python_plugin_that_moves_while_it_is_loaded_does_not_move_the_report(shell):
    plugin = shell.plugin()
    Path("elsewhere").mkdir()
    Path("mine.py").write_text(Path("mine.py").read_text() + '\nos.chdir("elsewhere")\n')
    assert "changed the working folder, which was put back" in shell.run(plugin, *FEW, "--in-process")
    assert shell.report()["verdict"] == "passed"


@needs_the_plugin
@pytest.mark.parametrize("kernel", ["exits", "exits_at_once"])
def test_exit_in_process_is_no_pass(shell, kernel):
    shell.run(*FEW)
    run = subprocess.run(
        [*NATIVE, "run", "--backend=host", *UNRULY, *FEW, "--kernel", kernel, "--in-process"],
        capture_output=True,
        text=True,
    )
    assert (run.returncode, "a kernel called exit()" in run.stderr) == (1, True)
    assert not Path("fp4check-report/report.json").exists()


def test_nor_is_pythons_way_to_exit_at_once(shell):
    assert "a kernel called exit()" in shell.run(shell.plugin("os._exit(0)"), *FEW, "--in-process", status=1)
    script = "import fp4check, mine; fp4check.run(mine.mine, tier='smoke')"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, "a kernel called exit()" in run.stderr) == (1, True)


@needs_the_plugin
def test_a_plugins_destructor_cannot_change_a_failure_to_a_pass(shell, monkeypatch):
    monkeypatch.setenv("EXIT_ON_UNLOADING", "1")
    assert "nonconforming" in shell.run(*UNRULY, *FEW, "--kernel", "launch", "--in-process", status=1)


@needs_the_plugin
def test_an_exception_while_loading_is_the_plugins(shell, monkeypatch):
    monkeypatch.setenv("THROW_ON_LOADING", "1")
    assert "libunruly_kernels.so: loading it threw an exception" in shell.run(*UNRULY, *FEW, status=2)


@needs_the_plugin
def test_an_exception_at_the_end_of_a_call_beside_the_case_is_a_failure(shell):
    assert "destroy threw an exception" in shell.run(*UNRULY, *FEW, "--kernel", "destroy_beside", status=1)


@needs_the_plugin
def test_an_exception_in_a_call_that_cannot_be_made_again_is_not_lost(shell):
    Path("t.yaml").write_text("- {op: amax, name: t, options: {shape: 8x32}}")
    output = shell.run(*UNRULY, "--cases", "t.yaml", "--kernel", "throws_then_declines", status=4)
    assert "create threw an exception" in output


@needs_the_plugin
def test_an_exception_at_the_end_belongs_to_a_check_that_ran(shell):
    output = shell.run(*UNRULY, *FEW, "--kernel", "destroy", "--check", "exact,graph", status=1)
    assert "check exact" in output


def test_identify_says_what_a_kernel_threw(shell):
    plugin = shell.plugin("raise SystemExit(5)", op="quantize", claims="dtype=f32")
    output = shell("identify", "--backend=host", plugin, status=1)
    assert "SystemExit: 5 (mine.py" in output


def test_numpys_error_state_is_put_back(shell):
    shell.run(
        shell.plugin('import numpy as np; assert np.geterr()["under"] != "raise"; np.seterr(under="raise")'),
        *FEW,
    )


@pytest.mark.parametrize("flags", [("--shard", "0/2"), ("--tier", "smok"), ("--no-such-flag",)])
def test_a_run_with_wrong_flags_leaves_no_pass(shell, flags):
    for out in ("out", "out/again", "other"):
        shell.run(*FEW, "--out", out)
    shell.run(*flags, "--out", "out", status=2)
    shell.run("--out", "other", "--out", "twice", status=2)
    assert not list(Path().rglob("*.xml"))
    assert (
        shell.report("out/previous")["verdict"] == shell.report("out/again/previous")["verdict"] == "passed"
    )


@pytest.mark.parametrize("flag", ["--seed", "--filter", "--claim", "--plugin", "--check", "--address"])
@pytest.mark.parametrize("out", [("--out", "out"), ("--out=out",)])
def test_a_flag_without_its_value_does_not_take_the_next_flag(shell, flag, out):
    shell.run(*FEW, "--out", "out")
    assert flag in shell.run(*FEW, flag, *out, status=2)
    assert [file.name for file in Path("out").iterdir()] == ["previous"]


@pytest.mark.parametrize("folder", ["fp4check-report", "fp4check-report/again"])
def test_merge_does_not_replace_the_report_that_it_is_to_read(shell, folder):
    shell.run(shell.plugin(WRONG), *FEW, "--out", folder, status=1)
    shell.run(*FEW, "--out", folder)
    assert "give another --out" in shell("merge", f"{folder}/previous", status=2)
    assert shell.report(f"{folder}/previous")["verdict"] == "nonconforming"


def test_merge_and_mutants_with_wrong_flags_leave_no_pass(shell):
    shell.run(*FEW)
    Path("fp4check-report/mutants.md").write_text("old")
    shell("mutants", "--no-such-flag", status=2)
    shell("merge", status=2)
    assert [file.name for file in Path("fp4check-report").iterdir()] == ["previous"]


def test_explore_sets_its_last_failing_cases_aside(shell):
    Path("fp4check-report").mkdir()
    Path("fp4check-report/explored.yaml").write_text("old")
    shell("explore", "--backend=host", "--seconds=0.01", "--plugin=nothing.so", status=2)
    assert [str(file) for file in Path().rglob("explored.yaml")] == ["fp4check-report/previous/explored.yaml"]


def test_an_unfinished_run_leaves_no_pass_and_loses_no_report(shell):
    shell.run(*FEW)
    passed = shell.report()
    shell.run(
        shell.plugin("os.kill(os.getpid(), signal.SIGKILL)"), *FEW, "--in-process", status=-signal.SIGKILL
    )
    shell.run("--plugin", "nothing.so", *FEW, status=2)
    shell.run(*FEW, limit="-f 1", status=2)
    assert [file.name for file in Path("fp4check-report").iterdir()] == ["previous"]
    assert not list(Path().rglob("*.xml"))
    assert shell.report("fp4check-report/previous") == passed


def test_earlier_dumps_are_set_aside_and_other_files_are_not(shell):
    shell.run(shell.plugin(WRONG), *FEW, status=1)
    failures = Path("fp4check-report/failures")
    dumps = sorted(failures.iterdir())
    (failures / "mine.safetensors").write_text("not a dump of a run")
    shell.run("--replay", dumps[0])
    assert sorted(failures.iterdir()) == [dumps[0], failures / "mine.safetensors"]
    assert sorted(file.name for file in Path("fp4check-report/previous/failures").iterdir()) == [
        dump.name for dump in dumps
    ]


def test_an_unfinished_runs_dumps_do_not_replace_those_of_the_last_report(shell):
    shell.run(shell.plugin(WRONG), *FEW, status=1)
    failures = Path("fp4check-report/failures")
    dumps = {dump.name: dump.read_bytes() for dump in failures.iterdir()}
    shell.run(shell.plugin(WRONG + "7"), *FEW, status=2, limit="-f 3")
    assert {dump.name for dump in failures.iterdir()} == set(dumps)
    shell.run(*FEW)
    kept = Path("fp4check-report/previous/failures")
    assert {dump.name: dump.read_bytes() for dump in kept.iterdir()} == dumps
    assert {dump.name for dump in kept.with_name("unfinished").iterdir()} == set(dumps)


def test_a_pass_is_renamed_where_previous_cannot_be_written(shell):
    shell.run(*FEW)
    passed = Path("fp4check-report/report.json").read_text()
    Path("fp4check-report/previous").touch()
    shell.run("--tier", "smok", status=2)
    assert {file.suffix for file in Path("fp4check-report").iterdir()} == {".old", ""}
    assert Path("fp4check-report/report.json.old").read_text() == passed


def test_a_hang_up_ends_a_run_as_ctrl_c_does(shell):
    plugin = shell.plugin('open("launches", "a").write("."); time.sleep(0.02)')
    terminal, own_side = os.openpty()
    run = subprocess.Popen([*COMMAND, "run", "--backend", "host", plugin], stdout=own_side, stderr=own_side)
    os.close(own_side)
    while run.poll() is None and not (Path("launches").exists() and Path("launches").stat().st_size > 20):
        time.sleep(0.01)
    run.send_signal(signal.SIGSTOP)
    os.close(terminal)
    run.send_signal(signal.SIGHUP)
    run.send_signal(signal.SIGCONT)
    assert run.wait() == 4
    assert "it was interrupted" in shell.report()["summary"]


def test_types_may_be_written_as_libraries_write_them(shell):
    types = ["torch.bfloat16", "fp16", "Float32"]
    Path("t.yaml").write_text(
        json.dumps([{"op": "amax", "name": "t", "options": {"shape": "4x32"}, "axes": {"dtype": types}}])
    )
    shell.run(shell.plugin(claims="dtype=bfloat16,torch.float16,fp32"), "--cases", "t.yaml")
    assert [case["id"] for case in shell.report()["cases"]] == ["amax.t.bf16", "amax.t.f16", "amax.t.f32"]
    assert "unsupported" not in shell.report()["totals"]


def test_a_launch_without_enough_memory_is_no_failure_and_no_pass(shell):
    plugin = shell.plugin('raise RuntimeError("CUDA out of memory. Tried to allocate 16.00 GiB")')
    assert "does not fit in memory" in shell.run(plugin, *FEW, status=4)
    assert "Tried to allocate 16.00 GiB" in str(shell.report()["outcome_sets"])
    assert shell.report()["findings"] == []
