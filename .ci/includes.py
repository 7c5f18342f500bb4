"""Compiles each C++ file alone. In a batch, a file sees what the ones before it included."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.M)


def includes_of(file: Path, folders: list[Path]) -> list[Path]:
    candidates = (
        [folder / name for folder in [file.parent, *folders]] for name in INCLUDE.findall(file.read_text())
    )
    return [path.resolve() for paths in candidates for path in filter(Path.is_file, paths)]


def commands() -> dict[Path, list[str]]:
    """For each source of a batch, and each header that is not the first include of some file."""
    alone: dict[Path, list[str]] = {}
    seen: set[Path] = set()
    first_somewhere: set[Path] = set()
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.suffix != ".cpp" or unit.parent.name != "batches":
            continue
        words = shlex.split(entry["command"])
        flags = words[: words.index("-o")]
        folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
        waiting = includes_of(unit, folders)
        while waiting:
            file = waiting.pop()
            if file in seen or file.suffix not in (".cpp", ".hpp"):
                continue
            seen.add(file)
            alone[file] = [*flags, "-w", "-O0", "-fsyntax-only", "-x", "c++", str(file)]
            included = includes_of(file, folders)
            waiting += included
            if included and file.read_text().partition("#include ")[2].startswith('"'):
                first_somewhere.add(included[0])
    return {file: command for file, command in alone.items() if file not in first_somewhere}


def main() -> int:
    to_run = commands()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(ended.returncode != 0 for ended in pool.map(subprocess.run, to_run.values()))
    print(f"{failures} of {len(to_run)} files do not compile alone")
    return 1 if failures or not to_run else 0


if __name__ == "__main__":
    sys.exit(main())
