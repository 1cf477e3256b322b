"""LLVM's instruction descriptors. docs/targets.md describes the table's format."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from renamer.mir import Instruction, Operand, OperandKind
from renamer.target.tables import find_table_row, load_table

INLINE_ASM = ("INLINEASM", "INLINEASM_BR")
_REGISTER_MASK = OperandKind.REGISTER_MASK


class OperandConstraints(NamedTuple):
    """The constraints on an opcode's explicit operands, by operand index."""

    ties: tuple[tuple[int, int], ...]
    early_clobbers: frozenset[int]
    vgpr_limits: Mapping[int, int]


class InstrDesc(NamedTuple):
    may_load: bool
    may_store: bool
    has_side_effects: bool
    is_call: bool
    is_return: bool
    is_variadic: bool
    execution_unit: str
    """The value of an `InstructionClass`. Empty for an opcode with no encoding format."""
    forms: Mapping[int, OperandConstraints]
    """By explicit operand count, which tells LLVM versions apart. Empty for an unknown opcode."""


@cache
def get_descriptor(opcode: str) -> InstrDesc:
    if not (row := find_table_row("opcodes", opcode)):
        calls = re.match(r"SI_(?:CALL|TCRETURN|CS_CHAIN)", opcode) is not None
        returns = re.match(r"SI_\w*(?:RETURN|CS_CHAIN)", opcode) is not None
        return InstrDesc(True, True, True, calls, returns, False, "", {})
    flags, unit, *forms = row
    if opcode in INLINE_ASM:
        flags += "lse"  # its operands say, so the opcode alone cannot rule them out
    load, store, effects, call, returning, variadic = (letter in flags for letter in "lsecrv")
    by_count = {int(form.partition(",")[0]): _parse_constraints(form) for form in forms}
    return InstrDesc(load, store, effects, call, returning, variadic, unit.strip("-"), by_count)


def _parse_constraints(text: str) -> OperandConstraints:
    limits = [(int(index), int(limit)) for index, limit in re.findall(r"(\d+)<(\d+)", text)]
    return OperandConstraints(
        tuple((int(result), int(source)) for result, source in re.findall(r"(\d+)=(\d+)", text)),
        frozenset(map(int, re.findall(r"(\d+)!", text))),
        dict(sorted(limits, reverse=True)),  # where versions disagree, the lowest limit stays
    )


def count_explicit_operands(instruction: Instruction) -> int:
    operands = instruction.operands
    count = len(operands)
    while count and (operands[count - 1].is_implicit or operands[count - 1].kind is _REGISTER_MASK):
        count -= 1
    return count


def get_named_operand_index(instruction: Instruction, name: str) -> int | None:
    """The index of the operand that LLVM calls `name`. None if there is none, or the opcode is unknown."""
    names = _get_operand_names(instruction)
    return names.index(name) if name and name in names else None


def get_named_operand(instruction: Instruction, name: str) -> Operand | None:
    """The operand that LLVM calls `name`. None if there is none, or the opcode is unknown."""
    index = get_named_operand_index(instruction, name)
    return None if index is None else instruction.operands[index]


def get_operand_name(instruction: Instruction, index: int) -> str | None:
    """LLVM's name for the operand at `index`, or None if the table has none."""
    names = _get_operand_names(instruction)
    return (names[index] or None) if index < len(names) else None


@cache
def get_known_operand_names() -> frozenset[str]:
    """The names that at least one opcode has."""
    forms = {form for row in load_table("operand_names").splitlines() for form in row.split()[1:]}
    return frozenset(name for form in forms for name in form.decode().split(",") if name)


def _get_operand_names(instruction: Instruction) -> list[str]:
    return _load_operand_names(instruction.opcode).get(count_explicit_operands(instruction), [])


@cache
def _load_operand_names(opcode: str) -> dict[int, list[str]]:
    """By explicit operand count."""
    return {names.count(",") + 1: names.split(",") for names in find_table_row("operand_names", opcode)}


def get_opcode(instruction: Instruction | str) -> str:
    return instruction if isinstance(instruction, str) else instruction.opcode


def is_known_opcode(instruction: Instruction | str) -> bool:
    """Whether the tables have the opcode. Every query has a conservative answer for an unknown one."""
    return bool(get_descriptor(get_opcode(instruction)).forms)


def may_load(instruction: Instruction | str) -> bool:
    """LLVM's `mayLoad`. True for inline assembly and unknown opcodes."""
    return get_descriptor(get_opcode(instruction)).may_load


def may_store(instruction: Instruction | str) -> bool:
    """LLVM's `mayStore`. True for inline assembly and unknown opcodes."""
    return get_descriptor(get_opcode(instruction)).may_store


def has_side_effects(instruction: Instruction | str) -> bool:
    """LLVM's `hasUnmodeledSideEffects`. True for inline assembly and unknown opcodes."""
    return get_descriptor(get_opcode(instruction)).has_side_effects


def is_call(instruction: Instruction | str) -> bool:
    """Whether it is a call, tail calls and chain calls included."""
    return get_descriptor(get_opcode(instruction)).is_call


def is_return(instruction: Instruction | str) -> bool:
    """Whether control leaves the function for good: tail calls, chain calls and S_ENDPGM included."""
    return get_descriptor(get_opcode(instruction)).is_return
