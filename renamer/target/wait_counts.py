"""Explicit waits, and the instructions whose issue order they make significant.

A wait with count N lets the last N operations on its counter stay outstanding. Which operations it covers
therefore depends on their order, whether or not they alias. Counters have gfx12's names: before gfx12,
`load` is vmcnt, `store` is vscnt and `ds` is lgkmcnt.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from renamer.mir.inline_asm import is_inline_asm, parse_inline_asm
from renamer.mir.instructions import Instruction
from renamer.mir.module import Function
from renamer.support.dataflow import solve_backward
from renamer.support.patterns import compile_lazily

UNKNOWN_COUNT = -1
_VECTOR_MEMORY = r"(t?buffer|global|flat|scratch|image|cluster)_|si_spill_(wwm_)?[av]+\d+_"
_COUNTER_ALIASES = {"vm": "load", "vs": "store", "lgkm": "ds"}
_NAMED_COUNT = compile_lazily(r"(?:(vm|exp|lgkm)cnt(?:_sat)?|(va_vdst|vm_vsrc))\s*\(([^)]*)\)")
_DEPCTR_FIELDS = {"va_vdst": (12, 15), "vm_vsrc": (2, 7)}
"""The shift and the maximum of each count."""


def get_counters(instruction: Instruction, generation: int) -> frozenset[str]:
    """Return the counters that `instruction` may increment."""
    if not is_inline_asm(instruction):
        return _get_opcode_counters(instruction.opcode, generation)
    mnemonics = (statement.split()[0] for statement in parse_inline_asm(instruction).statements)
    return frozenset().union(*(_get_opcode_counters(mnemonic, generation) for mnemonic in mnemonics))


@cache
def _get_opcode_counters(opcode: str, generation: int) -> frozenset[str]:
    name = opcode.lower()
    counters = set()
    if re.match(_VECTOR_MEMORY, name):
        counters |= {"vm_vsrc", "x"}
        is_store = re.search("store|_save", name)
        if generation >= 10 and (is_store or "atomic" in name):
            counters.add("store")
        if generation < 10 or not is_store:
            counters |= {"load", "sample", "bvh"} if name.startswith("image") else {"load"}
    if re.match("l?ds_|flat_", name):
        counters |= {"ds", "vm_vsrc"}
    if re.match("s_(buffer_|scratch_)?(load|store|atomic)|s_mem|s_sendmsg", name):
        counters |= {"km" if generation >= 12 else "ds", "x"}
    if re.match(r"exp(ort)?($|_)|l?ds_(param|direct|gws|ordered)", name):
        counters.add("exp")
    if name.startswith("v_"):
        counters.add("va_vdst")
    return frozenset(counters.union(re.findall("async|tensor", name)))


def get_wait_counts(instruction: Instruction, generation: int) -> list[tuple[str, int]]:
    """Return each counter that `instruction` waits on, with the count that may stay outstanding."""
    if is_inline_asm(instruction):
        statements = parse_inline_asm(instruction).statements
    elif instruction.opcode.startswith("S_WAIT"):
        operands = (operand.text for operand in instruction.operands if not operand.is_implicit)
        statements = (f"{instruction.opcode.lower().removesuffix('_soft')} {', '.join(operands)}",)
    else:
        return []
    waits = (statement for statement in statements if statement.startswith("s_wait"))
    counts = [count for statement in waits for count in _parse_wait(statement, generation)]
    # On gfx12, the legacy lgkmcnt covers two counters.
    is_legacy = generation >= 12 and any(statement.startswith("s_waitcnt") for statement in statements)
    return counts + [("km", count) for counter, count in counts if is_legacy and counter == "ds"]


def _parse_wait(statement: str, generation: int) -> Iterator[tuple[str, int]]:
    mnemonic, *operands = re.split(r"[\s,]+", statement.strip())
    if named_counts := _NAMED_COUNT.findall(statement):
        for counter, dependence_counter, count in named_counts:
            yield dependence_counter or _COUNTER_ALIASES.get(counter, counter), _parse_count(count)
        return
    # In `s_waitcnt_vscnt s0, 1` the count depends on the SGPR.
    is_constant = operands and all("null" in operand for operand in operands[:-1])
    value = _parse_count(operands[-1]) if is_constant else UNKNOWN_COUNT
    for counter, (shift, maximum) in get_wait_fields(mnemonic, generation).items():
        count = value >> shift & maximum
        if mnemonic == "s_waitcnt" and counter == "load" and generation < 11:
            count = value & 15 | value >> 10 & 48
        if value == UNKNOWN_COUNT or count != maximum:
            yield counter, UNKNOWN_COUNT if value == UNKNOWN_COUNT else count


def get_wait_fields(mnemonic: str, generation: int) -> dict[str, tuple[int, int]]:
    """Return the shift and the maximum of each count in the immediate. The maximum means no wait."""
    if mnemonic in ("s_waitcnt_depctr", "s_wait_alu"):
        return _DEPCTR_FIELDS
    if mnemonic == "s_waitcnt" and generation >= 11:
        return {"load": (10, 63), "exp": (0, 7), "ds": (4, 63)}
    if mnemonic == "s_waitcnt":
        return {"load": (0, 63), "exp": (4, 7), "ds": (8, 63 if generation == 10 else 15)}
    names = [_COUNTER_ALIASES.get(name, name) for name in re.findall(r"_([a-z]+)cnt", mnemonic[6:])]
    return {name: (8 * index, 63) for index, name in enumerate(reversed(names))}


def _parse_count(text: str) -> int:
    try:
        return int(text, 0) & 0xFFFF
    except ValueError:
        return UNKNOWN_COUNT


@lru_cache(maxsize=2)
def find_counted_instructions(function: Function, generation: int) -> dict[int, dict[int, frozenset[str]]]:
    """Find the instructions that may be outstanding at a wait with a nonzero count.

    The result maps a block number and an instruction index to the counters of those waits.
    """
    waits = {
        (block.number, index): counts
        for block in function.blocks
        for index, instruction in enumerate(block.instructions)
        if instruction.opcode.startswith(("S_WAIT", "INLINEASM"))
        and (counts := get_wait_counts(instruction, generation))
    }
    if not any(count for counts in waits.values() for _, count in counts):
        return {}
    blocks = {block.number: block for block in function.blocks}
    counted: dict[int, dict[int, frozenset[str]]] = {}

    def transfer(number: int, counters: frozenset[str]) -> frozenset[str]:
        for index, instruction in reversed(list(enumerate(blocks[number].instructions))):
            if shared := counters & get_counters(instruction, generation):
                counted.setdefault(number, {})[index] = shared
            for counter, count in reversed(waits.get((number, index), ())):
                if count:
                    counters |= {counter}
                elif not instruction.opcode.endswith("_soft"):  # llc may delete a soft wait
                    counters -= {counter}
        return counters

    successors = {number: [edge.number for edge in edges] for number, edges in function.successors().items()}
    initial = dict.fromkeys(blocks, frozenset[str]())
    solve_backward(successors, initial, transfer, lambda _, old, new: old | new)
    return counted
