"""Call sites, and the contract that their register masks put on callees."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from renamer.llvm import Llc
from renamer.llvm.register_usage import PRINT_REGISTER_USAGE, parse_clobbered_registers
from renamer.mir import Bank, Function, Instruction, Module, Operand, OperandKind, get_register
from renamer.mir.embedded_ir import parse_symbol
from renamer.support.patterns import compile_lazily
from renamer.target import Target

CUSTOM_MASK = "CustomRegMask"

_CALL_OPCODES = ("SI_CALL", "SI_TCRETURN", "G_SI_CALL")
_REGISTER_UNIT = compile_lazily(
    r"\$(?:[vas]gpr\d+(?:_lo16|_hi16)?|(?:vcc|exec|flat_scr)_(?:lo|hi)|m0|scc|mode)"
)


class CallSite(NamedTuple):
    caller: Function
    instruction: Instruction
    callee: str | None
    """None for an indirect call."""
    mask: Operand

    @property
    def has_custom_mask(self) -> bool:
        return self.mask.text.startswith(CUSTOM_MASK)


def find_call_sites(module: Module) -> Iterator[CallSite]:
    for function in module.functions:
        for instruction in function.instructions():
            if instruction.opcode.startswith(_CALL_OPCODES):
                operands = instruction.operands
                callee = next((parse_symbol(item.text) for item in operands if item.text[0] == "@"), None)
                masks = (operand for operand in operands if operand.kind is OperandKind.REGISTER_MASK)
                yield from (CallSite(function, instruction, callee, mask) for mask in masks)


def find_clobbered_registers(llc: Llc, module: Module) -> dict[str, list[str]]:
    """Map each called function to the registers that its final code clobbers."""
    return parse_clobbered_registers(llc.resume(str(module), extra=[PRINT_REGISTER_USAGE]))


def find_mask_violations(llc: Llc, module: Module) -> dict[str, str]:
    """Map each callee whose final code clobbers a register that a custom mask preserves to a message."""
    calls = [call for call in find_call_sites(module) if call.has_custom_mask]
    if not calls:
        return {}
    clobbered = find_clobbered_registers(llc, module)
    violations: dict[str, str] = {}
    for call in calls:
        preserved = _parse_preserved_registers(call.mask.text)
        register = next((name for name in clobbered.get(call.callee or "", ()) if name in preserved), None)
        if call.callee and register:
            message = f"{call.callee} clobbers {register}, which the call in {call.caller.name} preserves"
            violations.setdefault(call.callee, message)
    return violations


def is_on_target(name: str, target: Target) -> bool:
    """Whether `target` has the register. LLVM defines the vector registers of its largest GPU for all."""
    register = get_register(name)
    bank_sizes = {Bank.VGPR: target.addressable_vgprs, Bank.AGPR: 256 * target.has_agprs}
    return register.bank not in bank_sizes or register.index + register.width <= bank_sizes[register.bank]


def select_register_units(names: Iterable[str]) -> frozenset[str]:
    """Exclude tuples: those that a callee's own masks omit appear to be clobbered."""
    return frozenset(filter(_REGISTER_UNIT.fullmatch, names))


@lru_cache(maxsize=64)
def _parse_preserved_registers(mask: str) -> frozenset[str]:
    return select_register_units(re.findall(r"\$\w+", mask))
