"""`cvt` to and from E2M1, the 6-bit types and UE8M0, and all stochastic rounding. Hopper has the rest."""

from ..ptx import Instruction
from ..replacement import Replacement
from .types import TYPES

NEW_PAIRS = {"e2m1x2", "e2m3x2", "e3m2x2"}
KNOWN = {"rn", "rs", "rz", "rp", "relu", "satfinite"}


def floats_of(instruction: Instruction, code: Replacement, source: str) -> list[str]:
    """The two values to convert, as FP32, with the one for the high bits first."""
    if source == "f32":
        return code.floats(instruction.operands[1:3])
    if source not in ("f16x2", "bf16x2"):
        raise instruction.not_modelled()
    return [
        code.value(f"cvt.f32.{source[:-2]}", half)
        for half in reversed(code.parts(instruction.operands[1], 16, 2))
    ]


def stochastic(instruction: Instruction, code: Replacement, target: str) -> str:
    element, count = target.split("x")
    values = code.floats(instruction.items(1) if count == "4" else instruction.operands[1:3])
    flags = (TYPES[element], int(instruction.has("relu")), int(instruction.has("satfinite")))
    pairs = [
        code.call(
            "conversions.narrow_pair_stochastically",
            *flags,
            *values[place : place + 2],
            instruction.operands[-1],
            place,
            returns="b32",
        )[0]
        for place in range(0, len(values), 2)
    ]
    return (
        pairs[0]
        if count == "2"
        else code.value("mad.lo.u32", pairs[0], 1 << (8 if element == "e2m1" else 16), pairs[1])
    )


def convert(instruction: Instruction, code: Replacement) -> bool:
    if "x" not in instruction.name:
        return False
    types = [each for each in instruction.qualifiers if each not in KNOWN]
    if not instruction.has("rs") and not {*NEW_PAIRS, "ue8m0x2"} & set(types):
        return False
    if len(types) != 2 or any(each.split("x")[0] not in TYPES for each in types):
        raise instruction.not_modelled()
    target, source = types
    relu = int(instruction.has("relu"))
    if instruction.has("rs") and source == "f32":
        result = stochastic(instruction, code, target)
    elif target == "ue8m0x2" and (instruction.has("rz") or instruction.has("rp")):
        flags = (int(instruction.has("rp")), int(instruction.has("satfinite")))
        (result,) = code.call(
            "conversions.pair_to_ue8m0", *flags, *floats_of(instruction, code, source), returns="b32"
        )
    elif target in NEW_PAIRS and instruction.has("rn"):
        values = floats_of(instruction, code, source)
        (result,) = code.call("conversions.narrow_pair", TYPES[target[:-2]], relu, *values, returns="b32")
    elif target in ("f16x2", "bf16x2") and instruction.has("rn") and len(instruction.operands) == 2:
        pair = code.word(instruction.operands[1], 8 if source == "e2m1x2" else 16)
        (result,) = code.call(
            "conversions.widen_pair", TYPES[source[:-2]], TYPES[target[:-2]], relu, pair, returns="b32"
        )
    else:
        raise instruction.not_modelled()
    bits = 8 if target == "e2m1x2" else 16 if target in ("e2m1x4", "e2m3x2", "e3m2x2", "ue8m0x2") else 32
    code.emit("mov.b32" if bits == 32 else f"cvt.u{bits}.u32", instruction.operands[0], result)
    return True
