"""Pinned registers: no value may enter or leave one, because the proof does not model all of its uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from renamer.check.effects import EffectKind
from renamer.check.exec_regions import RegionGraph
from renamer.check.lane_states import LaneAnalysis
from renamer.check.program import Pairing, Program
from renamer.check.result import Fault
from renamer.check.units import SGPRS
from renamer.mir import (
    VECTOR_REGISTER_COUNT,
    Bank,
    Function,
    Instruction,
    Operand,
    get_physical_register,
)
from renamer.mir.inline_asm import parse_inline_asm
from renamer.support.patterns import compile_lazily
from renamer.target import ignores_exec, is_call, reserved_registers
from renamer.target.instr_info import INLINE_ASM

Pins = dict[str, str]
"""The reason, by the name of the 32-bit register."""

_RESERVED_SGPR_FIELDS = (
    *("scratchRSrcReg", "frameOffsetReg", "stackPtrOffsetReg"),
    *("sgprForEXECCopy", "longBranchReservedReg"),
)
_ASYNCHRONOUS_ASM = compile_lazily("mfma|wmma|load|ds_|atomic|image_")
_INDIRECT_ASM = compile_lazily("movrel|swaprel|s_set_gpr_idx")


class PinnedRegisters(NamedTuple):
    reserved: Pins
    exposed: Pins
    """Vector registers that are accessed in inactive lanes, or asynchronously by inline asm."""


def find_pinned_registers(program: Program, graph: RegionGraph, lanes: LaneAnalysis) -> PinnedRegisters:
    return PinnedRegisters(_find_reserved_registers(program), _find_exposed_registers(program, graph, lanes))


def check_pins(pairing: Pairing, pinned: PinnedRegisters) -> Iterator[Fault]:
    pins = pinned.exposed | pinned.reserved
    renamed = [
        (new, index, old_operand, new_operand)
        for new, index, old_operand, new_operand in (
            _get_operand_pairs(pairing, changed_only=True) if pins else ()
        )
        if not pins.keys().isdisjoint(get_accessed_parts(old_operand) + get_accessed_parts(new_operand))
    ]
    for part in (
        _find_bijectively_renamed(pairing, pinned.exposed) - pinned.reserved.keys() if renamed else ()
    ):
        del pins[part]
    for new, index, old_operand, new_operand in renamed:
        pairs = zip_longest(get_accessed_parts(old_operand), get_accessed_parts(new_operand))
        changed = (part for parts in pairs if parts[0] != parts[1] for part in parts)
        if name := next(filter(pins.__contains__, changed), None):
            cause = f"no value may enter or leave ${name}: {pins[name]}"
            yield pairing.after.locate(new).create_fault(
                "pinned", cause, old_operand.text, new_operand.text, index
            )


def get_accessed_parts(operand: Operand) -> tuple[str, ...]:
    is_undef_use = "undef" in operand.flags and not operand.is_def
    return operand.register.parts if operand.register and not is_undef_use else ()


def _get_operand_pairs(pairing: Pairing, changed_only: bool) -> Iterator[tuple[int, int, Operand, Operand]]:
    """Yield AFTER's position and operand index, and the operand on both sides."""
    before, after = pairing.before, pairing.after
    for old, new in pairing.get_pairs():
        original, instruction = before.instructions[old], after.instructions[new]
        is_unchanged = (
            original.text == instruction.text and before.effects[old].order == after.effects[new].order
        )
        if (changed_only and is_unchanged) or after.effects[new].kind in (
            EffectKind.DEBUG,
            EffectKind.BUNDLE_HEADER,
        ):
            continue
        for old_index, index in pairing.get_operand_pairs(old, new):
            old_operand, new_operand = original.operands[old_index], instruction.operands[index]
            if old_operand.register and not (changed_only and old_operand.register is new_operand.register):
                yield new, index, old_operand, new_operand


def find_reserved_parts(function: Function) -> set[str]:
    """Return the 32-bit registers that the function's YAML reserves."""
    listed = " ".join(str(function.info.get(field)) for field in _RESERVED_SGPR_FIELDS)
    vectors = {get_physical_register(number).parts[0] for number in reserved_registers(function)}
    return vectors.union(re.findall(r"sgpr\d+", listed))


def _find_reserved_registers(program: Program) -> Pins:
    function = program.function
    pins = dict.fromkeys(find_reserved_parts(function), "the function reserves it")
    if not function.is_entry:
        # Callee-saved SGPRs are already spilled at this stage, so llc would not save another one.
        pins |= dict.fromkeys(SGPRS, "a caller may rely on any SGPR")
    vectors = (get_physical_register(number).parts[0] for number in range(VECTOR_REGISTER_COUNT))
    special_opcodes = {
        opcode
        for opcode in {instruction.opcode for instruction in program.instructions}
        if opcode in INLINE_ASM or is_call(opcode) or "MOVREL" in opcode or "GPR_IDX_ON" in opcode
    }
    for position, instruction in enumerate(program.instructions if special_opcodes else ()):
        if instruction.opcode not in special_opcodes:
            continue
        if instruction.opcode in INLINE_ASM:
            asm, description = parse_inline_asm(instruction), program.describe(position)
            pins |= dict.fromkeys(asm.named_registers, f"BEFORE's {description} names it")
            if any(map(_INDIRECT_ASM.search, asm.statements)):
                pins |= dict.fromkeys([*vectors, *SGPRS], f"BEFORE's {description} may index it")
            # Several hazards on SGPRs have no bound on their distance.
            parts = (
                part
                for operand in instruction.operands
                if asm.statements
                for part in get_accessed_parts(operand)
            )
            pins |= {part: f"BEFORE's {description} accesses it" for part in parts if part in SGPRS}
        elif is_call(instruction.opcode):
            pins |= dict.fromkeys(SGPRS, "SGPRs are not tracked across calls")
        elif not _has_tuple_operand(instruction):
            reached = SGPRS if instruction.opcode.startswith("S_MOVREL") else vectors
            pins |= dict.fromkeys(reached, f"BEFORE's {program.describe(position)} may index it")
    return pins


def _has_tuple_operand(move: Instruction) -> bool:
    registers = [operand.register for operand in move.operands if operand.is_implicit and operand.register]
    return "INDIRECT" in move.opcode or any(register.bank is not Bank.SPECIAL for register in registers)


def _find_exposed_registers(program: Program, graph: RegionGraph, lanes: LaneAnalysis) -> Pins:
    """Return the vector registers that the proof does not see all accesses to."""
    pins: Pins = {}
    for region, positions in enumerate(graph.regions):
        is_whole_wave = region in lanes.whole_wave
        for position in positions:
            instruction = program.instructions[position]
            if is_whole_wave and not instruction.is_debug:
                detail = "in whole-wave mode"
            elif ignores_exec(instruction) and lanes.is_divergent(region):
                detail = "in lanes that may be inactive"
            elif instruction.opcode in INLINE_ASM and any(
                map(_ASYNCHRONOUS_ASM.search, parse_inline_asm(instruction).statements)
            ):
                detail = "asynchronously"
            else:
                continue
            vectors = [
                operand for operand in instruction.operands if operand.register and operand.register.is_vector
            ]
            if instruction.opcode.startswith("V_SET_INACTIVE") and _has_vector_source(instruction):
                del vectors[1]  # it takes only the lanes that were active before
            reason = f"BEFORE's {program.describe(position)} accesses it {detail}"
            for operand in vectors:
                for part in get_accessed_parts(operand):
                    pins.setdefault(part, reason)
    return pins


def _has_vector_source(set_inactive: Instruction) -> bool:
    """From LLVM 20 on, a modifier stands before each source."""
    operands = [operand for operand in set_inactive.operands if not operand.is_implicit]
    index = 2 if len(operands) > 4 else 1
    registers = [operand.register for operand in operands[:1] + operands[index : index + 1]]
    return len(registers) == 2 and all(register and register.is_vector for register in registers)


def _find_bijectively_renamed(pairing: Pairing, exposed: Pins) -> set[str]:
    """Return the exposed registers that map one-to-one to another register, which preserves all lanes."""
    before = pairing.before
    if not exposed or not before.function.is_entry or any(effect.clobbers for effect in before.effects):
        return set()
    images, sources = defaultdict(set), defaultdict(set)
    for _, _, old_operand, new_operand in _get_operand_pairs(pairing, changed_only=False):
        for old, new in zip_longest(get_accessed_parts(old_operand), get_accessed_parts(new_operand)):
            images[old].add(new)
            sources[new].add(old)
    for program, positions, mapping in (
        (before, pairing.deleted, images),
        (pairing.after, pairing.added, sources),
    ):
        operands = (operand for position in positions for operand in program.instructions[position].operands)
        for part in (part for operand in operands for part in get_accessed_parts(operand)):
            mapping[part].add(None)
    arguments = {part for livein in before.function.blocks[0].liveins for part in livein.register.parts}
    return {
        part
        for part in exposed
        if len(images[part]) == 1
        and part not in arguments | images[part]
        and all(sources[image] == {part} for image in images[part])
    }
