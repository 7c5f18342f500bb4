"""The families of instructions that Hopper lacks, by the opcodes that they may have.

A family's function writes the replacement and returns True, or False if the instruction is not its own.
"""

from collections.abc import Callable

from ..ptx import Instruction
from ..replacement import Replacement
from . import (
    conversions,
    floats,
    launch_control,
    tensor_core,
    tensor_maps,
    tensor_memory,
    warp_mma,
    wide_accesses,
)

Family = Callable[[Instruction, Replacement], bool]


def drop(instruction: Instruction, code: Replacement) -> bool:
    return True


FAMILIES: dict[str, list[Family]] = {
    "cvt": [conversions.convert],
    **{opcode: [floats.packed, floats.mixed] for opcode in ("add", "sub", "mul", "fma")},
    **{opcode: [floats.extreme_of_three] for opcode in ("min", "max")},
    "redux": [floats.extreme_of_warp],
    "ld": [wide_accesses.access],
    "st": [wide_accesses.access, wide_accesses.clear],
    "cp": [tensor_maps.copy],
    "tensormap": [tensor_maps.replace],
    "clusterlaunchcontrol": [launch_control.try_cancel, launch_control.query],
    "mma": [warp_mma.multiply],
    "tcgen05": [tensor_memory.manage, tensor_memory.access, tensor_core.multiply, tensor_core.copy],
    "mbarrier": [tensor_memory.wait_on_barrier],
    # It only moves registers between warps, and emulated instructions need them in every warp.
    "setmaxnreg": [drop],
}
