"""The vector registers that llc's passes take after renaming."""

from typing import NamedTuple

from renamer.mir import Bank, Function, Register
from renamer.support.patterns import compile_lazily
from renamer.target.processors import Target

_VECTOR_SPILL = compile_lazily(r"SI_SPILL_(?:WWM_)?(?:V|A|AV)\d+_(?:SAVE|RESTORE)")
_AGPR_COPY_TEMPORARIES = 3


class LateDemand(NamedTuple):
    agpr_copy: bool
    """Whether gfx908's reserved VGPR for AGPR copies is needed. It moves to the lowest unused VGPR."""
    unused_vgprs: int
    """Wholly unused VGPRs that will hold spilled AGPRs or a saved frame pointer."""
    unused_agprs: int
    """Wholly unused AGPRs that will hold spilled VGPRs."""
    possible_vgprs: int
    """VGPRs that may be taken besides, by the scavenger or for AGPR copies."""


def compute_late_demand(function: Function, target: Target, has_calls: bool) -> LateDemand:
    copies, spills = _find_copies_and_spills(function) if target.has_agprs else (set(), [])
    has_stack = bool(function.properties.get("stack") or function.properties.get("fixedStack"))
    agpr_copy, possible = False, int(has_stack)
    if target.has_agprs and not target.unified_file:
        # gfx908 moves data into an AGPR, or between one and memory, only through a VGPR.
        agpr_copy = any(result is Bank.AGPR and source is not Bank.VGPR for result, source in copies)
        agpr_copy = agpr_copy or any(value.bank is Bank.AGPR for value in spills)
        # Copy propagation can join two copies through a VGPR into one that needs the temporaries.
        joinable = (Bank.AGPR, Bank.VGPR) in copies and {
            (Bank.VGPR, Bank.AGPR),
            (Bank.VGPR, Bank.SGPR),
        } & copies
        if agpr_copy or joinable:
            possible = _AGPR_COPY_TEMPORARIES - agpr_copy
    kept_in_registers = spills if function.info.get("hasSpilledVGPRs") else []
    saves_frame_pointer = not function.is_entry and (has_stack or has_calls)
    return LateDemand(
        agpr_copy,
        sum(value.width for value in kept_in_registers if value.bank is Bank.AGPR) + saves_frame_pointer,
        sum(value.width for value in kept_in_registers if value.bank is Bank.VGPR),
        possible,
    )


def _find_copies_and_spills(function: Function) -> tuple[set[tuple[Bank, Bank]], list[Register]]:
    """The (destination, source) banks of the copies, and the first register seen in each spill slot."""
    copies = set()
    slots: dict[str, Register] = {}
    for instruction in function.instructions():
        is_copy = instruction.opcode == "COPY"
        if is_copy or (
            instruction.opcode.startswith("SI_SPILL") and _VECTOR_SPILL.fullmatch(instruction.opcode)
        ):
            match instruction.operands:
                case (result, source, *_) if is_copy and result.register and source.register:
                    copies.add((result.register.bank, source.register.bank))
                case (value, slot, *_) if not is_copy and value.register:
                    slots.setdefault(slot.text, value.register)
    return copies, list(slots.values())
