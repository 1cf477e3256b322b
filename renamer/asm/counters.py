"""Wait counters: which one counts an instruction, and what a wait instruction waits for.

Counters have gfx12's names. Before gfx12, `load` is vmcnt, `store` is vscnt and `ds` is lgkmcnt.
"""

import re

from renamer.asm.instructions import AsmInstruction
from renamer.support.patterns import compile_lazily
from renamer.target.instruction_classes import InstructionClass
from renamer.target.issue_simulator import VALU_RESULTS

MEMORY_COUNTERS = ("load", "store", "sample", "bvh", "ds", "km", "async", "tensor")

_OLD_NAMES = {"vm": "load", "vs": "store", "lgkm": "ds"}
_NUMBER = r"0x[0-9a-fA-F]{1,4}\b|[1-9]\d{0,4}\b|0\b"
_NAMED_COUNT = compile_lazily(rf"(vm|exp|lgkm)cnt\(\s*({_NUMBER})")
_LAST_NUMBER = compile_lazily(rf"\b({_NUMBER})$")
_FULL_WAIT = tuple((counter, 0) for counter in (*MEMORY_COUNTERS, "exp"))


def get_event_counters(instruction: AsmInstruction, generation: int) -> tuple[tuple[str, bool], ...]:
    """The counters of a memory instruction, each with whether it returns in order there."""
    mnemonic, kind = instruction.mnemonic, instruction.kind
    if kind is InstructionClass.EXPORT or mnemonic.endswith(("param_load", "direct_load")):
        return (("exp", True),)
    if kind is InstructionClass.SCALAR_LOAD:
        return (("km" if generation >= 12 else "ds", False),)
    if kind is InstructionClass.LDS:
        return (("ds", True),)
    counter = "load"
    if generation >= 10 and kind is InstructionClass.VECTOR_STORE and not instruction.writes:
        counter = "store"
    if generation >= 12 and (own := re.search("async|tensor|bvh|sample|gather|msaa", mnemonic)):
        counter = "sample" if own[0] in ("gather", "msaa") else own[0]
    return ((counter, True), ("ds", False)) if mnemonic.startswith("flat_") else ((counter, True),)


def parse_waits(instruction: AsmInstruction, generation: int) -> tuple[tuple[str, int], ...]:
    """The counters that an instruction waits on, each with the count that it lets stay outstanding."""
    mnemonic = instruction.mnemonic
    if instruction.kind is InstructionClass.CALL:  # a callee's first instruction waits for the loads
        return tuple(wait for wait in _FULL_WAIT if wait[0] != "store")
    if instruction.kind is not InstructionClass.WAIT:
        return ()
    operands = instruction.operand_text
    if mnemonic == "s_wait_idle":
        return _FULL_WAIT
    if named := _NAMED_COUNT.findall(operands):
        return tuple((_OLD_NAMES.get(name, name), int(count, 0)) for name, count in named)
    number = _LAST_NUMBER.search(operands)
    value = int(number[1], 0) if number else None
    if mnemonic in ("s_waitcnt_depctr", "s_wait_alu"):
        drains = "va_vdst(0)" in operands if value is None else value >> 12 == 0
        return ((VALU_RESULTS, 0),) if drains and generation >= 11 else ()
    if value is None:
        return ()
    if mnemonic == "s_waitcnt":
        if generation >= 11:
            return (("load", value >> 10), ("exp", value & 7), ("ds", value >> 4 & 63))
        return (("load", value & 15 | value >> 14 << 4), ("exp", value >> 4 & 7), ("ds", value >> 8 & 63))
    names = [_OLD_NAMES.get(name, name) for name in re.findall(r"_([a-z]+)cnt", mnemonic[6:])]
    if len(names) == 2:
        return ((names[0], value >> 8 & 63), (names[1], value & 63))
    return tuple((name, value) for name in names)
