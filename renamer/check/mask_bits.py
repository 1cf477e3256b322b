"""The effect of scalar instructions on one lane's bit in each mask."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from renamer.mir import Instruction, Operand
from renamer.support.patterns import compile_lazily

Bits = dict[str, int]
"""By 32-bit location: 0, 1 or a variable. Flipping the low bit of a value negates it."""

WHOLE_QUAD = "whole quad"
"""The location of the lane's bit in what S_WQM adds."""
_UNKNOWN, _CONSTANT, _NOT_LAUNCHED = "unknown", "constant", "outside"
_SPILL_LANES = 64


class BitOperation(NamedTuple):
    """`result = operation(first, second)`. A source is a location, or the bit 0 or 1.

    With no operation, the result is unknown.
    """

    result: str
    operation: str
    first: str | int
    second: str | int = 0


def _and_bits(first: int, second: int) -> int | None:
    if 0 in (first, second) or first == second ^ 1:
        return 0
    return second if first in (1, second) else first if second == 1 else None


def _xor_bits(first: int, second: int) -> int | None:
    return first ^ second if min(first, second) < 2 or first >> 1 == second >> 1 else None


# Each operation is AND or XOR, with its first source, its second source and its result negated or not.
_OPERATIONS: dict[str, tuple[Callable[[int, int], int | None], int, int, int]] = {
    "AND": (_and_bits, 0, 0, 0),
    "NAND": (_and_bits, 0, 0, 1),
    "ANDN1": (_and_bits, 1, 0, 0),
    "ANDN2": (_and_bits, 0, 1, 0),
    "OR": (_and_bits, 1, 1, 1),
    "NOR": (_and_bits, 1, 1, 0),
    "ORN1": (_and_bits, 0, 1, 1),
    "ORN2": (_and_bits, 1, 0, 1),
    "XOR": (_xor_bits, 0, 0, 0),
    "XNOR": (_xor_bits, 0, 0, 1),
    "SELECT": (lambda first, second: first if first == second else None, 0, 0, 0),
}
_LOGIC = compile_lazily(rf"S_({'|'.join(_OPERATIONS)})(_SAVEEXEC)?_B(?:32|64)(?:_term)?")
_FAMILIES = {
    "move": r"COPY|S_MOV_B(?:32|64)(?:_term|_IMM_PSEUDO)?|EXIT_STRICT_W[WQ]M",
    "not": r"S_NOT_B(?:32|64)",
    "select": r"S_CSELECT_B(?:32|64)",
    "quad": r"S_WQM_B(?:32|64)",
    "enter": r"ENTER_STRICT_W[WQ]M",
    "compare": r"V_CMPS?X?_\w+",
    "to lane": r"SI_SPILL_S32_TO_VGPR|V_WRITELANE_B32",
    "from lane": r"SI_RESTORE_S32_FROM_VGPR|V_READLANE_B32",
    "save": r"SI_SPILL_(?:S\d+|WWM_A?V32)_SAVE",
    "restore": r"SI_SPILL_(?:S\d+|WWM_A?V32)_RESTORE",
}


@cache
def _classify_opcode(opcode: str) -> str:
    if logic := _LOGIC.fullmatch(opcode):
        return "save exec" if logic[2] else "logic"
    return next((family for family, pattern in _FAMILIES.items() if re.fullmatch(pattern, opcode)), "")


def evaluate_bits(
    instructions: Sequence[Sequence[BitOperation]], bits: Bits, own_exec: str, is_unlaunched: bool
) -> Bits:
    """Evaluate `instructions`, each a group of simultaneous operations, on `bits`.

    A lane outside the entry mask is assumed to be set in any nonzero constant.
    """
    bits = dict(bits)
    variables = count(2, 2)

    def read(source: str | int) -> int:
        if isinstance(source, int):
            return source
        if source == _CONSTANT and is_unlaunched:
            return 1
        if source in (_UNKNOWN, _CONSTANT):
            return next(variables)
        if source == _NOT_LAUNCHED:
            return int(is_unlaunched)
        if source not in bits:
            bits[source] = next(variables)
        return bits[source]

    def evaluate(operation: BitOperation) -> int | None:
        combine, first, second, negated = _OPERATIONS[operation.operation]
        value = combine(read(operation.first) ^ first, read(operation.second) ^ second)
        return None if value is None else value ^ negated

    for operations in instructions:
        for location, value in [
            (operation.result, evaluate(operation) if operation.operation else None)
            for operation in operations
        ]:
            if value is None:
                bits.pop(location, None)
            else:
                bits[location] = value
    read(own_exec)
    return bits


def find_spill_lanes(instructions: Sequence[Instruction]) -> dict[str, list[int]]:
    """Return, for each VGPR that holds SGPR spills, the lanes that they occupy."""
    lanes: dict[str, set[int]] = {}
    for instruction in instructions:
        if _classify_opcode(instruction.opcode) == "to lane":
            match instruction.operands:
                case (result, _, lane, *_) if result.register and lane.value is not None:
                    lanes.setdefault(result.register.parts[0], set()).add(lane.value % _SPILL_LANES)
    return {part: sorted(used) for part, used in lanes.items()}


def decode_bit_operations(
    instruction: Instruction, exec_parts: Sequence[str], lanes: dict[str, list[int]]
) -> list[BitOperation]:
    """Return the operations of `instruction`. A def that is not modelled becomes unknown."""
    modelled = list(_decode_modelled(instruction, exec_parts, lanes))
    family = _classify_opcode(instruction.opcode)
    if modelled and family in ("move", "to lane"):
        return modelled
    unknown = [
        BitOperation(location, "", 0)
        for operand in instruction.operands
        if operand.is_def
        for location in _get_locations(operand, exec_parts, lanes)
    ]
    return unknown + modelled


def _get_locations(operand: Operand, exec_parts: Sequence[str], lanes: dict[str, list[int]]) -> Sequence[str]:
    register = operand.register
    if register is None or register.name == "$scc":
        return ()
    if register.is_vector:
        return [f"{part}[{lane}]" for part in register.parts for lane in lanes.get(part, ())]
    return (
        register.parts[: len(exec_parts)]
        if operand.is_implicit and register.name == "$vcc"
        else register.parts
    )


def _get_source(operand: Operand, index: int) -> str | int:
    register = operand.register
    if register is None:
        if operand.value is None:
            return _UNKNOWN
        return {0: 0, -1: 1, 0xFFFFFFFF: 1 if index == 0 else _CONSTANT}.get(operand.value, _CONSTANT)
    is_readable = index < register.width and not register.is_vector and "undef" not in operand.flags
    return register.parts[index] if is_readable else _UNKNOWN


def _decode_modelled(
    instruction: Instruction, exec_parts: Sequence[str], lanes: dict[str, list[int]]
) -> Iterator[BitOperation]:
    family = _classify_opcode(instruction.opcode)
    if not family or not instruction.operands:
        return
    subject, *sources = instruction.operands
    if family == "compare":
        for operand in instruction.operands:
            if operand.is_def:
                # A compare writes 0 for inactive lanes.
                parts = _get_locations(operand, exec_parts, {})
                yield from (
                    BitOperation(part, "AND", own, _UNKNOWN)
                    for part, own in zip(parts, exec_parts, strict=False)
                )
        return
    if subject.register is None or not sources:
        return
    parts, first = subject.register.parts, sources[0]
    if family in ("save", "restore"):
        for index, location in enumerate(_get_locations(subject, exec_parts, lanes)):
            slot = f"{first.text}[{location.partition('[')[2] or index}"
            yield (
                BitOperation(slot, "OR", location) if family == "save" else BitOperation(location, "OR", slot)
            )
    elif family in ("to lane", "from lane"):
        lane = sources[1].value if len(sources) > 1 else None
        if lane is not None and family == "to lane":
            yield BitOperation(f"{parts[0]}[{lane % _SPILL_LANES}]", "OR", _get_source(first, 0))
        elif lane is not None and first.register:
            yield BitOperation(parts[0], "OR", f"{first.register.parts[0]}[{lane % _SPILL_LANES}]")
    elif not subject.register.is_vector:
        for index, part in enumerate(parts):
            yield from _decode_scalar(instruction.opcode, part, index, sources, exec_parts)


def _decode_scalar(
    opcode: str, part: str, index: int, sources: Sequence[Operand], exec_parts: Sequence[str]
) -> Iterator[BitOperation]:
    family = _classify_opcode(opcode)
    first, second = (
        _get_source(sources[0], index),
        _get_source(sources[1], index) if sources[1:] else _UNKNOWN,
    )
    if family == "move":
        yield BitOperation(part, "OR", first)
    elif family == "not":
        yield BitOperation(part, "XOR", first, 1)
    elif family == "select":
        yield BitOperation(part, "SELECT", first, second)
    elif family == "quad":
        yield BitOperation(part, "OR", first, WHOLE_QUAD if part in exec_parts else _UNKNOWN)
    elif family == "logic":
        yield BitOperation(part, opcode.split("_")[1], first, second)
    elif index < len(exec_parts):
        own = exec_parts[index]
        yield BitOperation(part, "OR", own)
        # The registers of a strict region are pinned, so inactive lanes need not reconverge in it.
        yield (
            BitOperation(own, "OR", own, _NOT_LAUNCHED)
            if family == "enter"
            else BitOperation(own, opcode.split("_")[1], first, own)
        )
