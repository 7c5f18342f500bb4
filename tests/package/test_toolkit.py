"""Which toolkit and GPU a configuration finds. The fake programs only print a version."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def configure(tmp_path):
    def run(*flags, toolkits, gpu, named=False):
        folders = []
        for name, answer in [
            ("nvidia-smi", gpu),
            *(("nvcc", f"tools, release {v}, V{v}.1") for v in toolkits),
        ]:
            folders.append(tmp_path / f"{name}-{abs(hash(answer))}")
            folders[-1].mkdir(exist_ok=True)
            (folders[-1] / name).write_text(f"#!/bin/sh\necho '{answer}'\n")
            (folders[-1] / name).chmod(0o755)
        environment = os.environ | {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}
        environment["CUDACXX"] = str(folders[1] / "nvcc") if named else ""
        command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-DFP4CHECK_TESTS=OFF", *flags]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        return " ".join((ended.stdout + ended.stderr).split())

    return run


def test_an_old_toolkit_neither_hides_a_newer_one_nor_sticks(configure):
    assert "found is 12.6, and 12.8 or newer is needed" in configure(toolkits=["12.6"], gpu="9.0", named=True)
    # The GPU is asked only once a toolkit is accepted.
    assert "host backend only, since the GPU is sm_75" in configure(toolkits=["11.5", "12.8"], gpu="7.5")
    assert "FP4CHECK_CUDA is on, but the GPU is sm_70" in configure(
        "-DFP4CHECK_CUDA=ON", toolkits=["12.9"], gpu="7.0"
    )


def test_a_build_for_a_run_leaves_out_the_planted_bugs_only_once(configure, tmp_path):
    def compiles_planted_bugs():
        return "mutants/groups.cu" in (tmp_path / "build/compile_commands.json").read_text()

    assert "since no GPU was found" in configure("-DFP4CHECK_ONLY_FOR_A_RUN=ON", toolkits=["13.0"], gpu="")
    assert not compiles_planted_bugs()
    configure(toolkits=["13.0"], gpu="7.5")
    assert compiles_planted_bugs()
