"""The register classes of a function's virtual registers, and subregister indices."""

import re
from functools import cache
from typing import NamedTuple

from renamer.mir.module import Function
from renamer.mir.operands import Operand
from renamer.mir.registers import Bank
from renamer.support.patterns import compile_lazily

_CLASS_NAME = compile_lazily(r"(?:ccr_|gfx_ccr_)?(av|[vas])[a-z]*_(?:lo|hi)?(\d{2,4})")
_CLASS_SUFFIX = compile_lazily(r":\s*(\w+)")
_SUBREGISTER = compile_lazily(r"\.(\w+)")
_BANKS = {"v": {Bank.VGPR}, "a": {Bank.AGPR}, "av": {Bank.VGPR, Bank.AGPR}, "s": {Bank.SGPR}}


class RegisterClass(NamedTuple):
    name: str
    banks: frozenset[Bank]
    half_count: int
    """Its size in 16-bit halves."""

    @property
    def is_vector(self) -> bool:
        return Bank.SGPR not in self.banks

    def get_halves(self, operand: Operand) -> range:
        """Return the 16-bit halves of the virtual register that `operand` accesses."""
        subregister = _SUBREGISTER.match(operand.suffix)
        return _parse_subregister(subregister[1]) if subregister else range(self.half_count)


def has_virtual_registers(function: Function) -> bool:
    return any(
        operand.register is not None and operand.register.bank is Bank.VIRTUAL
        for instruction in function.instructions()
        if "%" in instruction.text
        for operand in instruction.operands
    )


def find_register_classes(function: Function) -> dict[str, RegisterClass]:
    """Return the class of each virtual register by name. Generic and 1-bit registers are omitted."""
    entries = function.properties.get("registers")
    names = {
        f"%{entry.get('id')}": str(entry.get("class"))
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict)
    }
    for instruction in function.instructions():
        for operand in instruction.operands:
            if operand.register and operand.suffix and (stated := _CLASS_SUFFIX.search(operand.suffix)):
                names[operand.register.name] = stated[1]
    return {register: parsed for register, name in names.items() if (parsed := _parse_class_name(name))}


@cache
def _parse_class_name(name: str) -> RegisterClass | None:
    match = _CLASS_NAME.match(name)
    return match and RegisterClass(name, frozenset(_BANKS[match[1]]), int(match[2]) // 16)


@cache
def _parse_subregister(name: str) -> range:
    """`name` is an index such as `sub2_sub3`, `hi16` or `sub1_lo16`."""
    dwords = [int(index) for index in re.findall(r"sub(\d{1,2})", name)] or [0]
    if name.endswith(("lo16", "hi16")):
        half = 2 * dwords[0] + name.endswith("hi16")
        return range(half, half + 1)
    return range(2 * dwords[0], 2 * dwords[-1] + 2)
