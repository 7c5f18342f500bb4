"""Cluster launch control. A response is four words: the cancelled cluster's first CTA, and 1 or 0."""

from ..ptx import Instruction
from ..replacement import Replacement


def try_cancel(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.has("try_cancel"):
        return False
    addresses = map(code.shared_address, instruction.operands)
    code.call(
        "launch_control.try_cancel", code.site(), *addresses, int(instruction.has("multicast::cluster::all"))
    )
    return True


def query(instruction: Instruction, code: Replacement) -> bool:
    result, response = instruction.operands
    *coordinates, is_cancelled = (
        word for half in code.parts(response, 64, 2) for word in code.parts(half, 32, 2)
    )
    has_failed = code.value("setp.eq.u32", is_cancelled, 0, kind="pred")
    if instruction.has("is_canceled"):
        code.call("launch_control.saw_failed_cancel", only_if=has_failed)
        code.emit("not.pred", result, has_failed)
        return True
    code.call("launch_control.no_cancelled_cluster", code.site(), only_if=has_failed)
    if axis := instruction.value_of("get_first_ctaid"):
        code.emit("mov.b32", result, coordinates["xyz".index(axis)])
    else:
        for each, coordinate in zip(instruction.items(0), coordinates, strict=False):
            if each != "_":
                code.emit("mov.b32", each, coordinate)
    return True
