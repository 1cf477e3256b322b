"""Whether two memory operations may change order."""

import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from renamer.mir import Function, Instruction, Operand
from renamer.mir.memory_operands import AliasScope, parse_memory_operands, parse_scope_lists
from renamer.support.patterns import compile_lazily
from renamer.target import may_load, may_store

_GLOBAL, _REGION, _LDS, _PRIVATE = 1, 2, 4, 8
_ALL_MEMORY = _GLOBAL | _REGION | _LDS | _PRIVATE
# Flat is address space 0, and a buffer can describe scratch as well as global memory.
_MEMORY_BY_ADDRESS_SPACE = {1: _GLOBAL, 2: _REGION, 3: _LDS, 4: _GLOBAL, 5: _PRIVATE, 6: _GLOBAL}
_MEMORY_BY_ADDRESS_SPACE |= dict.fromkeys((7, 8, 9), _GLOBAL | _PRIVATE)

_SPILL = compile_lazily(r"SI_SPILL_(?:V|A|AV)\d+_(?:SAVE|RESTORE)")
_LDS_OPCODE = compile_lazily(r"DS_(?:READ|WRITE)(2)?(ST64)?_[BUI](\d+)(?:_D16(?:_HI)?)?(?:_gfx9)?(?:_t16)?")
_GLOBAL_OPCODE = compile_lazily(r"GLOBAL_(?:LOAD|STORE)_(?:DWORD(?:X(\d))?|[US]?(BYTE|SHORT))(_SADDR)?")


class Address(NamedTuple):
    base: Hashable
    """Equal only where the address registers hold the same values."""
    ranges: tuple[range, ...]
    """The accessed byte ranges, relative to `base`."""


class MemoryAccess(NamedTuple):
    stores: bool
    is_ordered: bool
    """Volatile, atomic or without a memory operand: it keeps its order with every other access."""
    memory: int = _ALL_MEMORY
    """The kinds of memory that it may access, as a bit set. 0 for invariant memory."""
    scopes: frozenset[AliasScope] = frozenset()
    noalias: frozenset[AliasScope] = frozenset()
    spill_slot: str | None = None
    address: Address | None = None


def is_spill(opcode: str) -> bool:
    return _SPILL.fullmatch(opcode) is not None


def decode_memory_access(
    instruction: Instruction, function: Function, get_value: Callable[[Operand], Hashable]
) -> MemoryAccess | None:
    """Return None if `instruction` accesses no memory. `get_value` gives a register's value number."""
    opcode = instruction.opcode
    stores = may_store(opcode)
    if not (stores or may_load(opcode)):
        return None
    if is_spill(opcode):
        slot = re.search(r"%stack\.(\d+)", instruction.text)
        return MemoryAccess(stores, slot is None, _PRIVATE, spill_slot=slot[1] if slot else None)
    access = _decode_memory_operands(instruction.memory, stores, function)
    return access._replace(address=_decode_address(instruction, get_value)) if access.memory else access


def must_keep_order(first: MemoryAccess, second: MemoryAccess) -> bool:
    if first.is_ordered or second.is_ordered:
        return True
    if not (first.stores or second.stores) or not first.memory & second.memory:
        return False
    if first.spill_slot and second.spill_slot:
        return first.spill_slot == second.spill_slot
    if (first.scopes and first.scopes <= second.noalias) or (
        second.scopes and second.scopes <= first.noalias
    ):
        return False
    if first.address and second.address and first.address.base == second.address.base:
        pairs = ((one, other) for one in first.address.ranges for other in second.address.ranges)
        return any(one.start < other.stop and other.start < one.stop for one, other in pairs)
    return True


def _decode_memory_operands(text: str, stores: bool, function: Function) -> MemoryAccess:
    operands = parse_memory_operands(text)
    if not operands or any(operand.is_volatile or operand.is_atomic for operand in operands):
        return MemoryAccess(stores, is_ordered=True)
    memory = 0
    for operand in operands:
        if stores or not operand.is_invariant:
            memory |= _MEMORY_BY_ADDRESS_SPACE.get(operand.address_space, _ALL_MEMORY)
    nodes = {(operand.alias_scope, operand.noalias) for operand in operands}
    if len(nodes) > 1 or not any(names := nodes.pop()):
        return MemoryAccess(stores, False, memory)
    scopes, noalias = (parse_scope_lists(function).get(name, frozenset()) for name in names)
    return MemoryAccess(stores, False, memory, scopes, noalias)


def _decode_address(instruction: Instruction, get_value: Callable[[Operand], Hashable]) -> Address | None:
    sources = [operand for operand in instruction.operands if not operand.is_def and not operand.is_implicit]
    numbers = [operand.value for operand in sources if operand.value is not None]
    registers = [operand for operand in sources if operand.register]
    if not registers or len(numbers) < 2 or any("undef" in item.flags for item in registers):
        return None
    if lds := _LDS_OPCODE.fullmatch(instruction.opcode):
        size = int(lds[3]) // 8
        stride = size * (64 if lds[2] else 1)
        offsets = [number * stride for number in numbers[:2]] if lds[1] else numbers[:1]
        return Address(
            ("lds", get_value(registers[0])), tuple(range(start, start + size) for start in offsets)
        )
    if found := _GLOBAL_OPCODE.fullmatch(instruction.opcode):
        size = {"BYTE": 1, "SHORT": 2}.get(found[2]) or 4 * int(found[1] or 1)
        if not instruction.def_count:
            del registers[1:2]  # a store's data
        # gfx1250 can scale the offset register by the access's size, under a cache policy bit.
        scaled = (numbers[1], size) if numbers[1] else None
        base = ("global", frozenset(map(get_value, registers)), scaled)
        return Address(base, (range(numbers[0], numbers[0] + size),))
    return None
