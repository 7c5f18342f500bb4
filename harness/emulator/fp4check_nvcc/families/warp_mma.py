"""`mma.sync` with a kind, as sm_120 has it: block-scaled, or on 8-bit, 6-bit and 4-bit elements."""

from ..ptx import Instruction
from ..replacement import Argument, Replacement
from .types import TYPES


def scales_in_strip(instruction: Instruction) -> int:
    """How many scales an MMA takes for each row: 1, 2 or 4, and 0 without block scales."""
    if not instruction.has("block_scale"):
        return 0
    if stated := instruction.value_of("scale_vec"):
        return int(stated[0])
    return 1 if instruction.value_of("kind") == "mxf8f6f4" else 4 if instruction.has("block16") else 2


def multiply(instruction: Instruction, code: Replacement) -> bool:
    if instruction.value_of("kind") is None:
        return False
    d_type, a_type, b_type, _, *scale_type = (each for each in instruction.qualifiers if each in TYPES)
    if instruction.qualifiers[0].startswith("sp") or d_type != "f32":
        raise instruction.not_modelled()
    count = scales_in_strip(instruction)
    scales: list[Argument] = [0] * 6
    if count:
        a_selectors, b_selectors = (
            [code.word(each, 16) for each in instruction.items(index)] for index in (5, 7)
        )
        scales = [instruction.operands[4], *a_selectors, instruction.operands[6], *b_selectors]
    types = (TYPES[a_type], TYPES[b_type], TYPES[scale_type[0] if count else "ue8m0"])
    registers = (*instruction.items(1), *instruction.items(2), *code.floats(instruction.items(3)))
    sums = code.call("warp_mma.warp_mma", code.site(), *types, count, *registers, *scales, returns="v4.b32")
    for result, value in zip(instruction.items(0), sums, strict=True):
        code.emit("mov.b32", result, value)
    return True
