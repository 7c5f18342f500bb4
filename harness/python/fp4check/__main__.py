"""The fp4check command. Unlike the native program, it also takes a Python file as a plugin."""

import functools
import importlib.util
import signal
import sys
from importlib import machinery
from pathlib import Path
from typing import NoReturn

from fp4check import _core
from fp4check._entries import Entry, describe, entry_of, guard_exit
from fp4check._kernels import Kernel, collections
from fp4check._producers import producers
from fp4check._suite import CASES, _file_of


class _UncachedLoader(machinery.SourceFileLoader):
    """Cached bytecode misses an edit of equal length within a second, and would run the old kernel."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError


# A file that holds both producers and kernels runs once, so that its ops stay those of the cases.
@functools.cache
def _run_file(path: Path) -> list[Kernel]:
    """The kernels that a Python file makes. It may import its neighbours."""
    loader = _UncachedLoader("fp4check_plugin", str(path))
    spec = importlib.util.spec_from_file_location(loader.name, path, loader=loader)
    assert spec is not None  # It has a loader.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    sys.path_importer_cache[str(path.parent)] = machinery.FileFinder(
        str(path.parent),
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_UncachedLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    made: list[Kernel] = []
    collections.append(made)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ImportError(f"cannot load the plugin: {describe(error)}") from error
    finally:
        collections.pop()
    return made


def _load(path: Path) -> list[Entry] | None:
    """It runs in the worker process."""
    known = {op for op, *_ in producers}
    made = _run_file(path.resolve()) if path.suffix == ".py" else None
    for op, function, _ in producers:
        if op not in known and any(one.op == op for one in made or ()):
            raise ImportError(f"{op} is a producer of your own, so add --producer {_file_of(function)}")
    return None if made is None else [entry_of(one) for one in made]


def _load_producers(path: Path) -> None:
    if path.suffix == ".py":
        _run_file(path.resolve())
    if not producers:
        raise ImportError("it is no Python file that uses @fp4check.producer")


def main() -> int:
    # Python's own handler would run only when the command is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # As in the native program, so that `| head` is no error.
    guard_exit()
    return _core.run_program(["fp4check", *sys.argv[1:]], CASES, _load, _load_producers)


if __name__ == "__main__":
    sys.exit(main())
