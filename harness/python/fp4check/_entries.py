"""A Python kernel as the extension module calls it. Errors become a status and a message."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from fp4check import _core
from fp4check._arrays import Array
from fp4check._frameworks import as_framework, copy_outputs, on_stream
from fp4check._kernels import Call, Kernel, Unsupported

_OK, _UNSUPPORTED, _ERROR = range(3)

_Tensors: TypeAlias = dict[str, Array]


def describe(error: BaseException) -> str:
    """On one line, with the innermost place outside this package."""
    package = str(Path(__file__).parent)
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((package, "<"))
    ]
    place = f" ({Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:2000]}{place}"


class _Instance:
    """A kernel, set up for one case."""

    def __init__(self, kernel: Kernel, call: Call) -> None:
        self._kernel = kernel
        self._call = replace(call, state=kernel.setup(call)) if kernel.setup else call

    def prepare(self, inputs: _Tensors, outputs: _Tensors, stream: int, device: int) -> tuple[int, str]:
        return self._invoke(self._prepare, inputs, outputs, stream, device)

    def launch(self, inputs: _Tensors, outputs: _Tensors, stream: int, device: int) -> tuple[int, str]:
        return self._invoke(self._launch, inputs, outputs, stream, device)

    def _prepare(self, inputs: _Tensors, _outputs: _Tensors, stream: int) -> None:
        if self._kernel.prepare:
            state = self._kernel.prepare(replace(self._call, stream=stream, _tensors=inputs))
            self._call = replace(self._call, state=state)

    def _launch(self, inputs: _Tensors, outputs: _Tensors, stream: int) -> None:
        tensors = inputs if self._kernel.allocates else inputs | outputs
        returned = self._kernel.function(replace(self._call, stream=stream, _tensors=tensors))
        if self._kernel.allocates:
            copy_outputs(returned, outputs)
        elif returned is not None:
            raise TypeError("it returned something; write into the call's outputs, or pass allocates=True")

    def _invoke(
        self,
        step: Callable[[_Tensors, _Tensors, int], None],
        inputs: _Tensors,
        outputs: _Tensors,
        stream: int,
        device: int,
    ) -> tuple[int, str]:
        arrays = self._kernel.arrays
        try:
            with np.errstate(**np.geterr()), on_stream(arrays, stream, device):
                step(as_framework(arrays, inputs), as_framework(arrays, outputs), stream)
            return _OK, ""
        except Unsupported as reason:
            return _UNSUPPORTED, str(reason)
        except (Exception, SystemExit) as error:
            return _ERROR, describe(error)
        finally:
            sys.stdout.flush()  # A worker process ends without it.


def _create(
    kernel: Kernel, options: dict[str, str], rank: int, ranks: int
) -> tuple[int, str, _Instance | None]:
    try:
        with np.errstate(**np.geterr()):
            return _OK, "", _Instance(kernel, Call(options=options, rank=rank, ranks=ranks))
    except Unsupported as reason:
        return _UNSUPPORTED, str(reason), None
    except (Exception, SystemExit) as error:
        return _ERROR, describe(error), None


class Entry(NamedTuple):
    name: str
    op: str
    claims: str
    backend: str
    arrays: str
    prepares: bool
    create: Callable[[dict[str, str], int, int], tuple[int, str, _Instance | None]]


def guard_exit() -> None:
    """Keeps os._exit(0) in a kernel from passing a run in this process. At other times it acts as before."""
    os._exit = _core.exit_at_once


def entry_of(kernel: Kernel) -> Entry:
    guard_exit()
    claims = kernel.claims + (" outputs=allocated" if kernel.allocates else "")
    create = functools.partial(_create, kernel)
    return Entry(
        kernel.name, kernel.op, claims, kernel.backend, kernel.arrays, kernel.prepare is not None, create
    )
