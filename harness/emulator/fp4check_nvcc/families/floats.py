"""Packed and mixed FP32 arithmetic, and the new forms of minimum and maximum. Each becomes plain FP32."""

from ..ptx import Group, Instruction
from ..replacement import Replacement


def packed(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.name.endswith(".f32x2"):
        return False
    halves = zip(*(code.parts(operand, 32, 2) for operand in instruction.operands[1:]), strict=True)
    results = tuple(code.value(instruction.name.removesuffix("x2"), *operands) for operands in halves)
    code.emit("mov.b64", instruction.operands[0], Group("{", results))
    return True


def mixed(instruction: Instruction, code: Replacement) -> bool:
    """All operands but the last have 16 bits, and widening them is exact."""
    narrow = next((each for each in ("f16", "bf16") if instruction.has(each)), None)
    if narrow is None or not instruction.has("f32"):
        return False
    result, *operands, last = instruction.operands
    widened = [code.value(f"cvt.f32.{narrow}", operand) for operand in operands]
    # Without a rounding, ptxas could fuse the sum with a product before it.
    rounding = next((each for each in ("rz", "rm", "rp") if instruction.has(each)), "rn")
    code.emit(f"{instruction.opcode}.{rounding}{'.sat' * instruction.has('sat')}.f32", result, *widened, last)
    return True


def extreme_of_three(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.has("f32") or len(instruction.operands) != 4:
        return False
    result, *operands = instruction.operands
    a, b, c = (code.value("abs.f32", each) if instruction.has("abs") else each for each in operands)
    name = instruction.name_without("abs")
    code.emit(name, result, code.value(name, a, b), c)
    return True


def extreme_of_warp(instruction: Instruction, code: Replacement) -> bool:
    """Hopper reduces integers, so the floats become integers of the same order."""
    if not instruction.has("f32"):
        return False
    result, operand, members = instruction.operands

    def reordered(bits: str) -> str:
        return code.value("xor.b32", bits, code.value("shr.u32", code.value("shr.s32", bits, 31), 1))

    value = code.value("mov.b32", operand)
    if instruction.has("abs"):
        value = code.value("and.b32", value, 0x7FFFFFFF)
    is_nan = code.value("testp.notanumber.f32", value, kind="pred")
    extreme, neutral = ("max", "0x80000000") if instruction.has("max") else ("min", "0x7FFFFFFF")
    key = code.value(
        f"redux.sync.{extreme}.s32", code.value("selp.b32", neutral, reordered(value), is_nan), members
    )
    gives_nan = code.value(
        f"vote.sync.{'any' if instruction.has('NaN') else 'all'}.pred", is_nan, members, kind="pred"
    )
    code.emit("selp.b32", result, "0x7FFFFFFF", reordered(key), gives_nan)
    return True
