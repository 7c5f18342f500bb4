"""Loads and stores of 256 bits, and `st.bulk`."""

from ..ptx import Group, Instruction
from ..replacement import Replacement


def access(instruction: Instruction, code: Replacement) -> bool:
    name = instruction.name
    if not (".v8." in name and name.endswith("32")) and not (".v4." in name and name.endswith("64")):
        return False
    loads = instruction.opcode == "ld"
    values = instruction.items(0 if loads else 1)
    address = code.address(instruction.operands[1 if loads else 0], 64)
    is_misaligned = code.value("setp.ne.u64", code.value("and.b64", address, 31, kind="b64"), 0, kind="pred")
    code.call("wide_accesses.misaligned", code.site(), only_if=is_misaligned)

    # Only 256-bit accesses take a priority for the L2 cache, which is a hint.
    name = instruction.name_without("L2::evict")
    vector = f".v{len(values)}"
    if "_" in values:
        step, name = 1, name.replace(vector, "")
    else:
        step, name = len(values) // 2, name.replace(vector, f".v{len(values) // 2}")
    for first in range(0, len(values), step):
        if values[first] != "_":
            part = Group("{", values[first : first + step]) if step > 1 else values[first]
            place = f"[{address}+{first * 32 // len(values)}]"
            code.emit(name, *((part, place) if loads else (place, part)), *instruction.operands[2:])
    return True


def clear(instruction: Instruction, code: Replacement) -> bool:
    if not instruction.name.startswith("st.bulk"):
        return False
    address, size, _ = instruction.operands
    code.call("wide_accesses.clear_shared", code.site(), code.shared_address(address), code.word(size))
    return True
