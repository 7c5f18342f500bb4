"""The PTX that stands in for one instruction, and what the families share while they write it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .ptx import NAME, Function, Group, Instruction, Module, Operand


@dataclass
class Needs:
    """What the replacements of one module need around them."""

    module: Module
    units: dict[str, set[str]] = field(
        default_factory=dict
    )  # The files of runtime/ that each function calls.
    texts: dict[str, str] = field(default_factory=dict)
    sites: dict[tuple[str, str, int], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.has_tensor_memory = any(
            each.opcode == "tcgen05" for function in self.module.functions for each in function.instructions
        )

    def site(self, instruction: Instruction) -> str:
        """The name of a `Site` of runtime/stop.cuh."""
        file, name = (
            self.texts.setdefault(text, f"fp4check_text_{len(self.texts)}")
            for text in (instruction.place.file, instruction.name)
        )
        return self.sites.setdefault((file, name, instruction.place.line), f"fp4check_site_{len(self.sites)}")

    def declarations(self) -> str:
        lines = []
        for text, name in self.texts.items():
            data = text.encode(errors="surrogateescape") + b"\0"
            lines.append(f".global .align 1 .b8 {name}[{len(data)}] = {{{', '.join(map(str, data))}}};")
        for (file, instruction, line), name in self.sites.items():
            lines.append(
                f".global .align 8 .u64 {name}[3] = {{generic({file}), generic({instruction}), {line}}};"
            )
        return "\n".join(lines)


class Wide(str):
    """An argument of 64 bits. Any other has 32."""


Argument = Operand | int


class Replacement:
    def __init__(self, needs: Needs, function: Function, instruction: Instruction) -> None:
        self.needs = needs
        self._function = function
        self._instruction = instruction
        self._lines: list[str] = []

    def text(self, guard: str | None) -> str:
        """A block on one line, with a scope of its own."""
        body = " ".join(self._lines)
        if guard is None:
            return f"{{ {body} }}"
        opposite = guard[1:] if guard.startswith("!") else f"!{guard}"
        return f"{{ @{opposite} bra fp4check_skip; {{ {body} }} fp4check_skip: }}"

    def emit(self, name: str, *operands: Argument) -> None:
        self._lines.append(f"{name} {', '.join(map(str, operands))};")

    def register(self, kind: str = "b32") -> str:
        name = f"%fp4check_{len(self._lines)}"
        self._lines.append(f".reg .{kind} {name};")
        return Wide(name) if kind.endswith("64") else name

    def value(self, name: str, *operands: Argument, kind: str = "b32") -> str:
        """A new register that holds the result of an instruction."""
        result = self.register(kind)
        self.emit(name, result, *operands)
        return result

    def parts(self, whole: Operand, bits: int, count: int) -> list[str]:
        """A packed value's parts, from the lowest."""
        if not re.fullmatch(NAME, str(whole)):
            whole = self.value(f"mov.b{bits * count}", whole, kind=f"b{bits * count}")
        parts = [self.register(f"b{bits}") for _ in range(count)]
        self.emit(f"mov.b{bits * count}", Group("{", tuple(parts)), whole)
        return parts

    def word(self, operand: Operand, bits: int = 32) -> str:
        """The low bits of a register of any width, or an integer."""
        return (
            self.value(f"cvt.u32.u{bits}", operand)
            if re.fullmatch(NAME, str(operand))
            else self.value("mov.b32", operand)
        )

    def floats(self, operands: Iterable[Operand]) -> list[str]:
        """In registers, since a constant such as 0.0 needs an instruction that knows its type."""
        return [self.value("mov.f32", operand) for operand in operands]

    def address(self, operand: Operand, bits: int) -> str:
        """The value of `[base+offset]`."""
        text = str(operand.items[0] if isinstance(operand, Group) else operand)
        found = re.fullmatch(rf"({NAME})?\+?(.*)", text)
        assert found
        base, offset = found.groups()
        is_register = base is not None and base not in self.needs.module.variables
        value = self.value(
            f"cvt.u{bits}.u{bits}" if is_register else f"mov.u{bits}", base or 0, kind=f"b{bits}"
        )
        if offset:
            self.emit(f"add.s{bits}", value, value, offset)
        return value

    def shared_address(self, operand: Operand) -> str:
        """An address in the window of shared memory, also where the instruction takes a generic one."""
        if any(each.startswith("shared") for each in self._instruction.qualifiers):
            return self.address(operand, 32)
        return self.word(self.value("cvta.to.shared::cluster.u64", self.address(operand, 64), kind="b64"))

    def site(self) -> str:
        return self.value("cvta.global.u64", self.needs.site(self._instruction), kind="b64")

    def call(self, function: str, *arguments: Argument, returns: str = "", only_if: str = "") -> list[str]:
        """`UNIT.NAME` is fp4check_NAME in runtime/UNIT.cu. It returns b32, b64, v4.b32 or nothing."""
        unit, name = function.split(".")
        self.needs.units.setdefault(self._function.name, set()).add(unit)
        results = [
            self.register(returns[-3:]) for _ in range(4 if returns == "v4.b32" else int(bool(returns)))
        ]
        self._lines.append(f"{{ @!{only_if} bra fp4check_called; {{".replace("!!", "") if only_if else "{ {")
        for index, argument in enumerate(arguments):
            kind = "b64" if isinstance(argument, Wide) else "b32"
            self._lines.append(f".param .{kind} fp4check_p{index};")
            self.emit(f"st.param.{kind}", f"[fp4check_p{index}]", argument)
        parameters = Group("(", tuple(f"fp4check_p{index}" for index in range(len(arguments))))
        if results:
            size = ".align 16 .b8 fp4check_r[16]" if len(results) == 4 else f".{returns} fp4check_r"
            self._lines.append(f".param {size};")
            self.emit("call", "(fp4check_r)", f"fp4check_{name}", parameters)
            self.emit(
                f"ld.param.{returns}",
                Group("{", tuple(results)) if len(results) == 4 else results[0],
                "[fp4check_r]",
            )
        else:
            self.emit("call", f"fp4check_{name}", parameters)
        self._lines.append("} fp4check_called: }" if only_if else "} }")
        return results
