import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from fp4check._arrays import Stored
from fp4check._entries import Entry

version: str

def golden(
    options: dict[str, str], tensors: dict[str, Stored], backend: str, /
) -> dict[str, tuple[str, list[int], bytearray]]: ...
def verify(
    options: dict[str, str], tensors: dict[str, Stored], backend: str, /
) -> tuple[bool, str, list[str]]: ...
def save(path: str | os.PathLike[str], options: dict[str, str], tensors: dict[str, Stored], /) -> None: ...
def audit(
    path: str | os.PathLike[str],
    against: str | os.PathLike[str] | None,
    out: str | os.PathLike[str] | None,
    /,
) -> tuple[str, str]: ...
def add_producer(
    op: str,
    matrices: list[str],
    weights: list[str],
    x_parts: int,
    grouped: bool,
    compute: Callable[..., object],
    /,
) -> None: ...
def dispatch(
    words: Sequence[str],
    cases: Path,
    load: Callable[[Path], list[Entry] | None],
    load_producers: Callable[[Path], None],
    /,
) -> int: ...
def run_program(
    words: Sequence[str],
    cases: Path,
    load: Callable[[Path], list[Entry] | None],
    load_producers: Callable[[Path], None],
    /,
) -> int: ...
def exit_at_once(status: int) -> NoReturn: ...

class Suite:
    def __init__(
        self,
        own_cases: Path,
        tier: str,
        cases: str | os.PathLike[str] | None,
        waivers: str | os.PathLike[str] | None,
        seed: int,
        device: int,
        out: Path,
        backend: str,
        plugin: Path,
        entry: Entry,
        /,
    ) -> None: ...
    def ids(self) -> list[str]: ...
    def run(self, case: str, /) -> tuple[str, str]: ...
