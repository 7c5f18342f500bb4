"""tcgen05.mma and tcgen05.cp. Their descriptors are values, so the runtime checks them."""

from ..ptx import Group, Instruction
from ..replacement import Argument, Replacement, Wide
from .tensor_memory import ctas_of
from .warp_mma import scales_in_strip

KINDS = ["f16", "f8f6f4", "mxf8f6f4", "mxf4", "mxf4nvf4"]

# For each quarter of the lanes, from the lowest digit, which 32 rows of the source it gets.
COPIES = {
    "128x256b": 0x3210,
    "128x128b": 0x3210,
    "warpx2::02_13": 0x1010,
    "warpx2::01_23": 0x1100,
    "warpx4": 0,
}


def multiply(instruction: Instruction, code: Replacement) -> bool:
    if instruction.qualifiers[0] != "mma":
        return False
    kind = instruction.value_of("kind")
    reuses_a = instruction.value_of("collector") not in (None, "a::discard")
    if kind not in KINDS or reuses_a or any(map(instruction.has, ("sp", "ws", "ashift"))):
        raise instruction.not_modelled()
    d, a, b, descriptor, *rest = instruction.operands
    count = scales_in_strip(instruction)
    scales: list[Argument] = [code.address(rest.pop(0), 32) if count else 0 for _ in range(2)]
    if isinstance(rest[0], Group):
        disabled = code.value("mov.b32", 0)
        for word in instruction.items(4):
            code.emit("or.b32", disabled, disabled, word)
        code.call(
            "tensor_core.disabled_lanes",
            code.site(),
            only_if=code.value("setp.ne.u32", disabled, 0, kind="pred"),
        )
        rest.pop(0)
    adds_to_d, *scaling = rest
    if scaling and str(scaling[0]) != "0":
        raise instruction.not_modelled("with scale-input-d")
    is_stored = isinstance(a, Group)
    form = KINDS.index(kind) | ctas_of(instruction) << 4 | count << 8 | is_stored << 12
    code.call(
        "tensor_core.mma",
        code.site(),
        form,
        code.address(d, 32),
        code.value("cvt.u64.u32", code.address(a, 32), kind="b64") if is_stored else Wide(a),
        Wide(b),
        descriptor,
        *scales,
        code.value("selp.b32", 1, 0, code.value("mov.pred", adds_to_d, kind="pred")),
    )
    return True


def copy(instruction: Instruction, code: Replacement) -> bool:
    quarters = [COPIES[each] for each in instruction.qualifiers if each in COPIES]
    if instruction.qualifiers[0] != "cp" or not quarters or instruction.has("b8x16"):
        raise instruction.not_modelled()
    place, descriptor = instruction.operands
    columns = 8 if instruction.has("128x256b") else 4
    arguments = (ctas_of(instruction), code.address(place, 32), Wide(descriptor), columns, quarters[0])
    code.call("tensor_core.copy_to_tensor_memory", code.site(), *arguments)
    return True
