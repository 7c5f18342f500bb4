"""Tensor copies and changes to tensor maps. Only at run time is a map known to have 4-bit elements."""

from ..ptx import Group, Instruction
from ..replacement import Replacement


def copy(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.has("tensor"):
        return False
    if any(each.startswith(("tile::", "im2col::")) for each in instruction.qualifiers):
        raise instruction.not_modelled()
    operands = list(instruction.operands)
    index, tensor = next(
        (i, each) for i, each in enumerate(operands) if isinstance(each, Group) and len(each.items) > 1
    )
    tensor_map = code.address(tensor, 64)
    coordinates = tensor.items[1]
    if instruction.has("reduce") or not isinstance(coordinates, Group):
        code.call("tensor_maps.require_whole_bytes", code.site(), tensor_map)
    else:
        (x,) = code.call(
            "tensor_maps.along_rows", code.site(), tensor_map, coordinates.items[0], returns="b32"
        )
        operands[index] = Group("[", (tensor_map, Group("{", (x, *coordinates.items[1:]))))

    if instruction.value_of("cta_group") != "2":
        code.emit(instruction.name_without("cta_group"), *operands)
        return True
    if instruction.has("im2col"):
        raise instruction.not_modelled()
    destination, barrier = code.address(operands[0], 32), code.address(operands[2], 32)
    receivers = code.word(operands.pop(3), 16) if instruction.has("multicast::cluster") else 0
    arguments = (code.site(), tensor_map, destination, receivers)
    operands[2] = f"[{code.call('pair_copies.begin_pair_copy', *arguments, returns='b32')[0]}]"
    code.emit(instruction.name_without("cta_group", "multicast"), *operands)
    code.call("pair_copies.finish_pair_copy", *arguments, barrier)
    return True


def replace(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.has("replace") or any(
        map(instruction.has, ("global_address", "global_stride", "swizzle_mode"))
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
    if instruction.has("global_dim") or instruction.has("box_dim"):
        if int(str(ordinal[0]).rstrip("U"), 0) == 0:
            (value,) = code.call("tensor_maps.along_rows", code.site(), tensor_map, value, returns="b32")
    else:
        code.call("tensor_maps.require_whole_bytes", code.site(), tensor_map)
    code.emit(instruction.name, place, *ordinal, value)
    return True
