"""Follows docs/tutorial.md as a reader would, with the program that FP4CHECK_PROGRAM names.

The page's blocks are the steps. `sh` is run, `diff` is applied to the reader's copy of the kernel, and
`text` must be in the output of the commands before it, where `...` stands for whatever was left out.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)


@dataclass
class Run:
    """A block that ends in a call of fp4check, and what the page quotes of its output."""

    after_fix: bool
    status: int
    output: str
    quotes: list[str] = field(default_factory=list)


class Reader:
    """Works in a checkout that holds only what the tutorial needs."""

    def __init__(self, checkout: Path, program: Path) -> None:
        shutil.copytree(ROOT / "examples/tutorial", checkout / "examples/tutorial")
        shutil.copytree(ROOT / "device/include", checkout / "device/include")
        (checkout / "build").mkdir()
        (checkout / "build/fp4check").symlink_to(program)
        self.environment = os.environ | {"PATH": f"{checkout / 'build'}{os.pathsep}{os.environ['PATH']}"}
        self.folder = checkout
        self.folder_note = checkout / "last-folder"

    def run(self, commands: str) -> subprocess.CompletedProcess[str]:
        """Stops at the first command that fails. The next block starts in the folder where this one ends."""
        done = subprocess.run(
            ["bash", "-ec", f"trap 'pwd >\"$0\"' EXIT\n{commands}", self.folder_note],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        self.folder = Path(self.folder_note.read_text().rstrip("\n"))
        return done

    def edit(self, diff: str) -> None:
        lines = diff.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if not line.startswith("+"))
        after = "".join(line[1:] for line in lines if not line.startswith("-"))
        kernel = self.folder / "my_dequantize.cpp"
        source = kernel.read_text()
        assert source.count(before) == 1, "the page's fix does not fit the example"
        kernel.write_text(source.replace(before, after))


@pytest.fixture(scope="module")
def runs(tmp_path_factory: pytest.TempPathFactory) -> list[Run]:
    if "FP4CHECK_PROGRAM" not in os.environ:
        pytest.fail("set FP4CHECK_PROGRAM to the path of the fp4check program")
    program = Path(os.environ["FP4CHECK_PROGRAM"]).resolve(strict=True)
    reader = Reader(tmp_path_factory.mktemp("checkout"), program)
    found: list[Run] = []
    fixed = False
    for language, block in BLOCKS:
        if language == "sh":
            done = reader.run(block)
            if block.splitlines()[-1].startswith("fp4check "):
                found.append(Run(fixed, done.returncode, done.stdout))
            else:
                assert done.returncode == 0, done.stdout
        elif language == "diff":
            reader.edit(block)
            fixed = True
        else:
            assert language == "text", f"this test cannot follow a block of '{language}'"
            found[-1].quotes.append(block)
    return found


def causes(output: str) -> set[str]:
    return set(re.findall(r"^ +cause: (\S+)", output, re.M))


def test_the_buggy_kernel_fails_with_the_cause_on_the_page(runs: list[Run]) -> None:
    [run] = [run for run in runs if not run.after_fix]
    [cause] = causes("".join(run.quotes))
    assert run.status == 1, run.output
    assert causes(run.output) == {cause}


def test_the_fixed_kernel_passes(runs: list[Run]) -> None:
    after_fix = [run for run in runs if run.after_fix]
    assert after_fix
    for run in after_fix:
        assert run.status == 0, run.output
        assert re.search(r"^passed: [1-9]", run.output, re.M), run.output


def test_the_page_quotes_what_the_program_prints(runs: list[Run]) -> None:
    quoted = [(quote, run.output) for run in runs for quote in run.quotes]
    assert quoted
    for quote, output in quoted:
        pattern = "".join(
            r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
            for line in quote.splitlines()
        )
        assert re.search(f"^{pattern}", output, re.M), f"the page has\n{quote}\nbut it printed\n{output}"
