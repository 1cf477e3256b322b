"""Whether two memory operations may change order."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from renamer.check.effects import Decoder
from renamer.check.spill_slots import get_spill_slot_sizes, get_stack_object
from renamer.check.values import MARKS, UNDEFINED
from renamer.mir import Function, Instruction
from renamer.mir.memory_operands import (
    BUFFER_SPACES,
    CONSTANT,
    CONSTANT_32_BIT,
    FLAT,
    GDS,
    GLOBAL,
    PRIVATE,
    MemoryOperand,
    ScopeLists,
    excludes_scopes,
    parse_memory_operands,
    parse_scope_lists,
)
from renamer.support.patterns import compile_lazily
from renamer.target import may_load, may_store

_ALIASES_OF_GLOBAL = (CONSTANT, CONSTANT_32_BIT, *BUFFER_SPACES)
_DS = compile_lazily(r"DS_(?:READ|WRITE)(2(ST64)?)?_[BUI](\d+)(?:_D16)?(?:_HI)?(?:_gfx9|_t16|_agpr)*")
_VECTOR_MEMORY = compile_lazily(
    r"(GLOBAL|FLAT|SCRATCH|BUFFER)_(?:LOAD|STORE)_[US]?(BYTE|SHORT|DWORD)(?:X(\d))?(?:_D16)?(?:_HI)?"
    r"((?:_SADDR|_SVS|_ST|_VBUFFER|_OFFSET|_OFFEN|_IDXEN|_BOTHEN|_ADDR64)*)(?:_exact|_t16)?"
)
_BYTES = {"BYTE": 1, "SHORT": 2, "DWORD": 4}
_SCALES_OFFSET = 1 << 11
"""On gfx1250, this bit of the cache policy multiplies the vector offset by the size."""


class MemoryAccess(NamedTuple):
    stores: bool
    is_ordered: bool
    operands: tuple[MemoryOperand, ...]
    base: tuple[object, ...] | None
    """The addressing mode and the values of the address operands, or None if they are not decoded."""
    spans: tuple[range, ...]
    """The accessed byte ranges, relative to `base`."""


def accesses_memory(opcode: str) -> bool:
    return may_load(opcode) or may_store(opcode)


def is_plain_load(instruction: Instruction) -> bool:
    return not _is_store(instruction) and not _is_ordered(instruction)


def _is_store(instruction: Instruction) -> bool:
    return any(operand.is_store for operand in parse_memory_operands(instruction.memory))


def _is_ordered(instruction: Instruction) -> bool:
    """As in LLVM, an access that no memory operand describes may be anything, volatile included."""
    is_described = _is_store(instruction) if may_store(instruction.opcode) else bool(instruction.memory)
    operands = parse_memory_operands(instruction.memory)
    return not is_described or any(operand.is_volatile or operand.is_atomic for operand in operands)


def decode_access(instruction: Instruction, reads: Sequence[int], decoder: Decoder) -> MemoryAccess:
    values = iter(reads)
    sources: list[tuple[object, ...]] = [
        tuple(next(values) & ~MARKS for _ in decoder.decode_operand(operand).reads)
        or (UNDEFINED if "undef" in operand.flags else operand.text,)
        for operand in instruction.operands[instruction.def_count :]
        if not operand.is_implicit
    ]
    base, spans = _decode_address(instruction, sources)
    operands = parse_memory_operands(instruction.memory)
    return MemoryAccess(_is_store(instruction), _is_ordered(instruction), operands, base, spans)


def _normalize_address_space(operand: MemoryOperand) -> int:
    space = operand.address_space
    return GLOBAL if space in _ALIASES_OF_GLOBAL else space if space <= PRIVATE else FLAT


def _is_constant(operand: MemoryOperand) -> bool:
    return not operand.is_store and (
        operand.is_invariant or operand.address_space in (CONSTANT, CONSTANT_32_BIT)
    )


def _decode_address(
    instruction: Instruction, sources: list[tuple[object, ...]]
) -> tuple[tuple[tuple[object, ...], ...] | None, tuple[range, ...]]:
    operands = [
        operand for operand in instruction.operands[instruction.def_count :] if not operand.is_implicit
    ]
    if ds := _DS.fullmatch(instruction.opcode):
        numbers = [operand.value for operand in operands if operand.value is not None]
        size, count = int(ds[3]) // 8, 2 if ds[1] else 1
        scale = size * (64 if ds[2] else 1) if ds[1] else 1
        spans = tuple(range(offset * scale, offset * scale + size) for offset in numbers[:count])
        return ((("DS", *numbers[count:]), sources[0]), spans) if len(numbers) >= count else (None, ())
    found = _VECTOR_MEMORY.fullmatch(instruction.opcode)
    if found is None:
        return None, ()
    family, unit, count_text, mode = found.groups(default="1")
    if "_STORE_" in instruction.opcode:
        data = 1 if family in ("GLOBAL", "FLAT") else 0
        del operands[data : data + 1], sources[data : data + 1]
    # After the address come the offset and the cache policy, for buffers the swizzle, then a tied source.
    while operands and operands[-1].register:
        del operands[-1], sources[-1]
    tail = 3 if family == "BUFFER" else 2
    if len(operands) < tail or (offset := operands[-tail].value) is None:
        return None, ()
    controls = [operand.value or 0 for operand in operands[1 - tail :]]
    size = _BYTES[unit] * int(count_text)
    scale = size if controls[0] & _SCALES_OFFSET else 1
    # A global load and store list the scalar and the vector part of an address in different orders.
    is_reversed = "_SADDR" in mode and "_STORE_" in instruction.opcode and family in ("GLOBAL", "FLAT")
    address = sources[:-tail][:: -1 if is_reversed else 1]
    return ((family, mode, scale, *controls[1:]), *address), (range(offset, offset + size),)


class Aliasing:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._spill_slots = get_spill_slot_sizes(function)

    def find_conflict(self, first: MemoryAccess, second: MemoryAccess) -> str | None:
        """Return the reason that the accesses must keep their order, or None."""
        if first.is_ordered or second.is_ordered:
            return "one of them is volatile or ordered, or has no memory operand"
        if not first.stores and not second.stores:
            return None
        if (
            first.base is not None
            and first.base == second.base
            and not _ranges_overlap(first.spans, second.spans)
        ):
            return None
        if all(self._is_no_alias(one, other) for one in first.operands for other in second.operands):
            return None
        return "they may alias"

    def _is_no_alias(self, one: MemoryOperand, other: MemoryOperand) -> bool:
        spaces = {_normalize_address_space(one), _normalize_address_space(other)}
        if _is_constant(one) or _is_constant(other):
            return True
        if len(spaces) == 2 and (FLAT not in spaces or GDS in spaces):
            return True
        objects = {get_stack_object(one.pointer), get_stack_object(other.pointer)}
        if len(objects) == 2 and (None not in objects or objects & self._spill_slots.keys()):
            return True
        return self._excludes(one.noalias, other.alias_scope) or self._excludes(
            other.noalias, one.alias_scope
        )

    def _excludes(self, noalias: str, alias_scope: str) -> bool:
        lists = self._scope_lists if noalias and alias_scope else {}
        return excludes_scopes(lists.get(noalias, frozenset()), lists.get(alias_scope, frozenset()))

    @cached_property
    def _scope_lists(self) -> ScopeLists:
        return parse_scope_lists(self._function)


def _ranges_overlap(first: Sequence[range], second: Sequence[range]) -> bool:
    return any(one.start < other.stop and other.start < one.stop for one in first for other in second)
