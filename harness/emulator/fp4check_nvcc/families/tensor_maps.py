"""Tensor copies and changes to tensor maps. Only at run time is it known what a map needs."""

from ..ptx import Group, Instruction, Operand
from ..replacement import Replacement
from .tensor_memory import ctas_of

# As in runtime/tensor_map_note.h.
FOUR_BITS = 1
WIDE_ATOMS = 2


def load(instruction: Instruction, code: Replacement, tensor_map: str, operands: list[Operand]) -> None:
    ctas = ctas_of(instruction)
    is_relayed = code.value("mov.pred", 1, kind="pred")
    if ctas == 1:
        code.emit(
            "setp.ne.u32",
            is_relayed,
            *code.call("relayed_copies.has_wide_atoms", tensor_map, returns="b32"),
            0,
        )
        code.emit(f"@!{is_relayed} {instruction.name_without('cta_group')}", *operands)
    destination, barrier = code.address(operands[0], 32), code.address(operands[2], 32)
    receivers = code.word(operands.pop(3), 16) if instruction.has("multicast::cluster") else 0
    arguments = (code.site(), tensor_map, destination, receivers)
    (own_barrier,) = code.call("relayed_copies.begin_relay", *arguments, returns="b32", only_if=is_relayed)
    operands[2] = f"[{own_barrier}]"
    code.emit(f"@{is_relayed} {instruction.name_without('cta_group', 'multicast')}", *operands)
    code.call("relayed_copies.finish_relay", *arguments, barrier, ctas, only_if=is_relayed)


def copy(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.has("tensor"):
        return False
    if any(each.startswith(("tile::", "im2col::")) for each in instruction.qualifiers):
        raise instruction.not_modelled()
    operands = list(instruction.operands)
    loads = instruction.has("mbarrier::complete_tx::bytes")
    index = 1 if loads else 0
    place, coordinates = instruction.items(index)
    if not isinstance(coordinates, Group):
        raise instruction.not_modelled(f"with the vector register {coordinates}")
    tensor_map = code.address(place, 64)
    (x,) = code.call("tensor_maps.along_rows", code.site(), tensor_map, coordinates.items[0], returns="b32")
    operands[index] = Group("[", (tensor_map, Group("{", (x, *coordinates.items[1:]))))
    if loads and not instruction.has("im2col"):
        load(instruction, code, tensor_map, operands)
        return True
    if ctas_of(instruction) == 2:
        raise instruction.not_modelled()
    if not instruction.has("prefetch"):
        lacking = WIDE_ATOMS | (FOUR_BITS if instruction.has("reduce") else 0)
        code.call("tensor_maps.require_without", code.site(), tensor_map, lacking)
    code.emit(instruction.name_without("cta_group"), *operands)
    return True


def replace(instruction: Instruction, code: Replacement) -> bool:
    if (
        not instruction.has("replace")
        or instruction.has("global_address")
        or instruction.has("global_stride")
    ):
        return False
    place, *ordinal, value = instruction.operands
    if instruction.has("shared::cta"):
        in_window = code.value("cvt.u64.u32", code.address(place, 32), kind="b64")
        tensor_map = code.value("cvta.shared.u64", in_window, kind="b64")
    else:
        tensor_map = code.address(place, 64)
    if not instruction.has("global_dim"):
        code.call("tensor_maps.forget_box", tensor_map)
    if not instruction.has("global_dim") and not instruction.has("box_dim"):
        code.call("tensor_maps.require_without", code.site(), tensor_map, FOUR_BITS | WIDE_ATOMS)
    elif int(str(ordinal[0]).rstrip("U"), 0) == 0:
        (value,) = code.call("tensor_maps.along_rows", code.site(), tensor_map, value, returns="b32")
    code.emit(instruction.name, place, *ordinal, value)
    return True
