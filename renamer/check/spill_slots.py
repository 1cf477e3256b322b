"""The spill slots that the proof tracks like registers."""

import re

from renamer.mir import Function, Instruction
from renamer.support.patterns import compile_lazily

_VECTOR_SPILL = compile_lazily(r"SI_SPILL_(?:V|A|AV)(\d+)_(?:SAVE|RESTORE)")
_MAX_SLOT_BYTES = 128


def get_stack_object(text: str) -> str | None:
    """Return the id of the stack object that `text` names."""
    return text.split(".")[1] if text.startswith("%stack.") else None


def get_spill_slot_sizes(function: Function) -> dict[str, int]:
    """Return the size in bytes of each spill slot, by id. No pointer aliases a spill slot."""
    stack = function.properties.get("stack")
    return {
        str(entry.get("id")): size if isinstance(size := entry.get("size"), int) else 0
        for entry in (stack if isinstance(stack, list) else ())
        if isinstance(entry, dict) and entry.get("type") == "spill-slot"
    }


def find_referenced_objects(instruction: Instruction) -> list[str]:
    return re.findall(r"%stack\.(\d+)", instruction.text) if "%stack." in instruction.text else []


def find_tracked_slots(before: Function, after: Function) -> dict[str, int]:
    """Return the width in dwords of each spill slot that only plain vector spills and reloads access."""
    sizes = get_spill_slot_sizes(before)
    widths = {slot: size // 4 for slot, size in sizes.items() if size <= _MAX_SLOT_BYTES}
    for instruction in (*before.instructions(), *after.instructions()) if widths else ():
        for slot in () if instruction.is_debug else find_referenced_objects(instruction):
            if not _is_plain_spill(instruction, slot, widths.get(slot, 0)):
                widths.pop(slot, None)
    return widths


def _is_plain_spill(instruction: Instruction, slot: str, slot_width: int) -> bool:
    spill = _VECTOR_SPILL.fullmatch(instruction.opcode)
    if spill is None or len(instruction.operands) < 4 or "volatile" in instruction.memory:
        return False
    value, frame_index, _, offset, *implicit = instruction.operands
    register = value.register
    if register is None or not register.is_vector or register.half or value.is_def != ("RESTORE" in spill[0]):
        return False
    is_whole = 32 * register.width == int(spill[1]) and register.width <= slot_width and offset.value == 0
    return (
        is_whole and get_stack_object(frame_index.text) == slot and not any(item.is_def for item in implicit)
    )
