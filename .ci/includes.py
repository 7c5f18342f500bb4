"""Compiles each C++ file alone. In a batch, a file sees what the ones before it included.

Nearly all the time would go to headers, so common sets of them are precompiled. A file gets only a set
that it includes all of anyway, and each header is compiled alone too, so that hides nothing.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OWN_INCLUDE = re.compile(r'^#include "([^"]+)"', re.M)
OUTSIDE_INCLUDE = re.compile(r"^#include <([^>]+)>", re.M)
COMPILER = ("clang++-22", "-w", "-isystem", str(ROOT / "build/lint"))
LEAST_GAIN = 130  # A set must spare this much weight in all, to be worth compiling.

Flags = tuple[str, ...]
Headers = frozenset[str]


def includes_of(file: Path, flags: Flags) -> list[Path]:
    folders = [file.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    candidates = (folder / name for name in OWN_INCLUDE.findall(file.read_text()) for folder in folders)
    return [path.resolve() for path in candidates if path.is_file()]


@cache
def headers_of(file: Path, flags: Flags) -> Headers:
    """All that it is sure to include."""
    unconditional = file.read_text().partition("\n#if")[0]
    own = [one for one in includes_of(file, flags) if one.name in unconditional]
    return frozenset(OUTSIDE_INCLUDE.findall(unconditional)).union(
        map(str, own), *(headers_of(one, flags) for one in own)
    )


def files_and_flags() -> dict[Path, Flags]:
    """Each source of a batch, and each header that they include."""
    found: dict[Path, Flags] = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.suffix != ".cpp" or unit.parent.name != "batches":
            continue
        words = shlex.split(entry["command"])
        flags = (*COMPILER, *(word for word in words[1 : words.index("-o")] if not word.startswith("-O")))
        waiting = includes_of(unit, flags)
        while waiting:
            file = waiting.pop()
            if file not in found and file.suffix in (".cpp", ".hpp"):
                found[file] = flags
                waiting += includes_of(file, flags)
    return found


def weight(headers: Headers) -> int:
    """Libraries such as <fmt/format.h> are far heavier than our headers and the standard ones."""
    return sum(1 if name.startswith("/") or "/" not in name else 12 for name in headers)


def common_sets(needs: dict[Path, Headers]) -> dict[Path, Headers]:
    """Takes the set that spares the most, until none is worth it."""
    given: dict[Path, Headers] = dict.fromkeys(needs, frozenset())
    while True:
        gains = {
            headers: {
                file: gain
                for file in needs
                if headers <= needs[file] and (gain := weight(headers) - weight(given[file])) > 0
            }
            for headers in set(needs.values())
        }
        best = max(gains, key=lambda headers: sum(gains[headers].values()))
        if sum(gains[best].values()) < LEAST_GAIN:
            return given
        given |= dict.fromkeys(gains[best], best)


def failures_of(commands: Iterable[list[str]]) -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return sum(ended.returncode != 0 for ended in pool.map(subprocess.run, commands))


def main(scratch: Path) -> int:
    files = files_and_flags()
    precompiling: list[list[str]] = []
    checks: list[list[str]] = []
    for flags in set(files.values()):
        given = common_sets({file: headers_of(file, flags) for file in files if files[file] == flags})
        for headers in set(given.values()):
            start = scratch / f"{len(precompiling)}.hpp"
            start.write_text("".join(f"#include <{name}>\n" for name in sorted(headers)))
            precompiling.append([*flags, "-fpch-instantiate-templates", str(start), "-o", f"{start}.pch"])
            check = [*flags, "-include-pch", f"{start}.pch", "-fsyntax-only", "-x", "c++"]
            checks += [[*check, str(file)] for file in given if given[file] == headers]
    failures = failures_of(precompiling) or failures_of(checks)
    print(f"{failures} of {len(checks)} files do not compile alone")
    return 1 if failures or not checks else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
