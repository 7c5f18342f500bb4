"""tcgen05's allocation, loads, stores, waits and commits."""

from collections.abc import Callable
from dataclasses import dataclass

from ..ptx import Group, Instruction
from ..replacement import Replacement

COLUMNS = 512


@dataclass(frozen=True)
class Shape:
    """Which cells a warp's registers hold: the thread's offset plus the register's."""

    lanes: int
    of_thread: tuple[
        tuple[int, int, int, int], ...
    ]  # Fields of its number: first bit, bits, lanes and columns in a unit.
    of_register: Callable[[int], tuple[int, int]]


SHAPES = {
    "32x32b": Shape(32, ((0, 5, 1, 0),), lambda i: (0, i)),
    "16x32bx2": Shape(16, ((0, 4, 1, 0),), lambda i: (0, i)),
    "16x64b": Shape(16, ((0, 1, 8, 0), (1, 1, 0, 1), (2, 3, 1, 0)), lambda i: (0, 2 * i)),
    "16x128b": Shape(16, ((0, 2, 0, 1), (2, 3, 1, 0)), lambda i: (i % 2 * 8, i // 2 * 4)),
    "16x256b": Shape(16, ((0, 2, 0, 2), (2, 3, 1, 0)), lambda i: (i // 2 % 2 * 8, i // 4 * 8 + i % 2)),
}


def ctas_of(instruction: Instruction) -> int:
    return int(instruction.value_of("cta_group") or 1)


def manage(instruction: Instruction, code: Replacement) -> bool:
    operands = instruction.operands
    match instruction.qualifiers[0]:
        case "alloc":
            arguments = (ctas_of(instruction), code.shared_address(operands[0]), operands[1])
            code.call("tensor_memory.allocate", code.site(), *arguments)
        case "dealloc":
            code.call("tensor_memory.free", code.site(), ctas_of(instruction), *operands)
        case "relinquish_alloc_permit":
            code.call("tensor_memory.relinquish")
        case "commit":
            receivers = code.word(operands[1], 16) if len(operands) > 1 else 0
            code.call("tensor_memory.commit", code.site(), code.shared_address(operands[0]), receivers)
        case "wait::st":
            code.call("tensor_memory.wait_for_stores")
        case "wait::ld" | "fence::before_thread_sync" | "fence::after_thread_sync":
            code.emit("fence.acq_rel.gpu")
        case _:
            return False
    return True


def access(instruction: Instruction, code: Replacement) -> bool:
    if instruction.qualifiers[0] not in ("ld", "st"):
        return False
    if instruction.has("red"):
        raise instruction.not_modelled()
    stores = instruction.qualifiers[0] == "st"
    shape = next(SHAPES[each] for each in instruction.qualifiers if each in SHAPES)
    place, *split, values = (
        instruction.operands if stores else (*instruction.operands[1:], instruction.operands[0])
    )
    registers = values.items if isinstance(values, Group) else (values,)
    spread = (
        2 if instruction.has("pack::16b") or instruction.has("unpack::16b") else 1
    )  # Cells for each register.
    columns = len(registers) * spread * (1 if split or shape.lanes == 32 else 2)

    def first_cell(address: str) -> str:
        return code.call(
            "tensor_memory.access", code.site(), address, shape.lanes, columns, int(stores), returns="b64"
        )[0]

    address = code.address(place, 32)
    thread = code.value("mov.u32", "%laneid")
    cell = first_cell(address)
    if split:
        other = first_cell(code.value("add.u32", address, split[0]))
        cell = code.value(
            "selp.b64", cell, other, code.value("setp.lt.u32", thread, 16, kind="pred"), kind="b64"
        )
    for first_bit, bits, lanes, across in shape.of_thread:
        field = code.value("bfe.u32", thread, first_bit, bits)
        code.emit("mad.wide.u32", cell, field, 4 * (lanes * COLUMNS + across * spread), cell)
    for index, register in enumerate(registers):
        lane, column = shape.of_register(index)
        cells = [f"[{cell}+{4 * (lane * COLUMNS + column * spread + each)}]" for each in range(spread)]
        if stores:
            for each, value in zip(
                cells, code.parts(register, 16, 2) if spread == 2 else [register], strict=True
            ):
                code.emit(f"st.volatile.b{32 // spread}", each, value)
        elif spread == 2:
            code.emit(
                "mov.b32",
                register,
                Group("{", tuple(code.value("ld.volatile.b16", each, kind="b16") for each in cells)),
            )
        else:
            code.emit("ld.volatile.b32", register, cells[0])
    return True


def wait_on_barrier(instruction: Instruction, code: Replacement) -> bool:
    """A thread that has to wait helps with the MMAs. One that need not may now read what they wrote."""
    if not code.needs.has_tensor_memory or instruction.qualifiers[0] not in ("try_wait", "test_wait"):
        return False
    is_complete, barrier, phase = instruction.operands[:3]
    address = code.shared_address(barrier)
    code.emit(instruction.name.replace("try_wait", "test_wait"), is_complete, barrier, phase)
    code.call("tensor_memory.waited", address, only_if=str(is_complete))
    code.call("tensor_core.help", code.site(), only_if=f"!{is_complete}")
    return True
