"""A run of instructions under one EXEC mask, with its vector copies replaced by value numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import NamedTuple

from renamer.analysis import Analysis
from renamer.analysis.webs import PinKind
from renamer.mir import Block, Instruction, Register
from renamer.support.patterns import compile_lazily
from renamer.target import is_call, is_early_clobber, is_known_opcode, tied_operands
from renamer.target.opcode_forms import accepts_either_bank, convert_to_three_address

Value = int | None
"""The number of a 32-bit value, or None for a register that is undefined."""

VECTOR_SPILL = compile_lazily(r"SI_SPILL_(?:V|A|AV)\d+_(SAVE|RESTORE)")
_CONSTANT = compile_lazily(r"IMPLICIT_DEF|V_MOV_B(32_e32|64_PSEUDO)|AV_MOV_B\d+_IMM_PSEUDO")


class NumberedOperand(NamedTuple):
    position: int
    register: Register
    values: tuple[Value, ...]
    tied_use: "NumberedOperand | None" = None
    """For a def, the use that must have the same register. A 16-bit def reads its other half."""
    is_early_clobber: bool = False
    has_fixed_bank: bool = True


class Operation(NamedTuple):
    instruction: Instruction
    uses: list[NumberedOperand]
    defs: list[NumberedOperand]


@dataclass(eq=False, repr=False)
class Region:
    block: Block
    end: Instruction | None
    """The instruction after the region, or None at the end of the block."""
    live_in: dict[int, int]
    """The value in each register on entry."""
    live_out: dict[int, int] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)
    redundant: list[Instruction] = field(default_factory=list)
    """The copies, and the spills, reloads and constants that have no effect."""


def find_copy_regions(analysis: Analysis, block: Block) -> Iterator[Region]:
    """The regions of `block` that contain a vector copy or a spill."""
    steps = analysis.steps.of_block[block.number]
    step_at = {analysis.steps.all[step].indices.start: step for step in steps}
    segments = analysis.get_segments(block)
    defined = {number for livein in block.liveins for number in _get_live_numbers(livein.unit_mask)}
    pinned = {
        (access.instruction, access.operand)
        for segment in segments
        if (pin := analysis.webs_by_segment[segment].pin)
        and not isinstance(getattr(pin, "kind", None), PinKind)
        for access in segment.accesses
    }

    def is_boundary(index: int) -> bool:
        return _is_boundary(block.instructions[index], index, analysis.frozen, pinned)

    for at_boundary, group in groupby(range(len(block.instructions)), is_boundary):
        indices = list(group)
        instructions = block.instructions[indices[0] : indices[-1] + 1]
        if not at_boundary and any(
            _is_copy(item, analysis.frozen) or VECTOR_SPILL.match(item.opcode) for item in instructions
        ):
            own_steps = [step_at[index] for index in indices if index in step_at]
            first, last = (
                [
                    item.register
                    for item in segments
                    if item.start < slot < item.end and item.register not in analysis.frozen
                ]
                for slot in (2 * own_steps[0], 2 * own_steps[-1] + 2)
            )
            following = block.instructions[indices[-1] + 1 :][:1]
            live_in = {register: register for register in first if register in defined}
            region = Region(block, following[0] if following else None, live_in)
            _number_values(region, instructions, last, analysis)
            yield region
        for instruction in instructions:
            for operand in instruction.operands:
                if operand.is_def and operand.register:
                    defined.update(operand.register.numbers)


def _get_live_numbers(units: int) -> Iterator[int]:
    return (number for number in range(units.bit_length() + 1 >> 1) if units >> 2 * number & 3)


def _is_copy(instruction: Instruction, frozen: dict[int, str]) -> bool:
    return instruction.opcode == "COPY" and all(
        register and register.is_vector and not register.half and register.number not in frozen
        for register in (instruction.operands[0].register, instruction.operands[1].register)
    )


def _is_boundary(
    instruction: Instruction, index: int, frozen: dict[int, str], pinned: set[tuple[int, int]]
) -> bool:
    """Whether every live value must be in its original register at `instruction`."""
    if instruction.is_debug:
        return instruction.is_bundled
    if (
        instruction.is_bundled
        or instruction.is_terminator
        or is_call(instruction.opcode)
        or not is_known_opcode(instruction.opcode)
    ):
        return True
    for position, operand in enumerate(instruction.operands):
        if (register := operand.register) is None:
            continue
        if operand.is_def and (register.name.startswith("$exec") or instruction.opcode == "KILL"):
            return True
        is_tracked = any(number not in frozen for number in register.numbers)
        if is_tracked and (operand.is_implicit or (index, position) in pinned):
            return True
    return False


def _number_values(
    region: Region, instructions: list[Instruction], live_out: list[int], analysis: Analysis
) -> None:
    frozen, target = analysis.frozen, analysis.target
    copied: set[int] = set()
    contents: dict[int, Value] = dict(region.live_in)
    spill_slots: dict[str, tuple[Value, ...]] = {}
    new_values = count(max(region.live_in, default=0) + 2)
    for instruction in instructions:
        operands = {
            position: NumberedOperand(
                position,
                register,
                tuple(
                    None if "undef" in operand.flags else contents.get(number) for number in register.numbers
                ),
                has_fixed_bank=not accepts_either_bank(instruction, position, target),
            )
            for position, operand in enumerate(instruction.operands)
            if (register := operand.register) and register.is_vector and register.number not in frozen
        }
        spill = VECTOR_SPILL.match(instruction.opcode) if 0 in operands else None
        stored = spill_slots.get(instruction.operands[1].text) if spill else None
        if spill and stored and len(stored) == operands[0].register.width:
            is_available = spill[1] == "RESTORE" and set(stored) <= set(contents.values())
            if is_available or stored == operands[0].values:
                contents.update(zip(operands[0].register.numbers, stored, strict=True))
                region.redundant.append(instruction)
                continue
        if _is_copy(instruction, frozen):
            contents.update(zip(operands[0].register.numbers, operands[1].values, strict=True))
            copied.update(operands[0].register.numbers)
            region.redundant.append(instruction)
            continue
        is_untied = (
            0 in operands
            and operands[0].register.number in copied
            and convert_to_three_address(instruction, target)
        )
        ties = {} if is_untied else dict(tied_operands(instruction))
        uses = [item for item in operands.values() if not instruction.operands[item.position].is_def]
        defs = []
        for position, operand in operands.items():
            if instruction.operands[position].is_def:
                tied_use = operands.get(ties[position]) if position in ties else None
                if operand.register.half and not tied_use:
                    uses.append(tied_use := operand)
                values = tuple(next(new_values) for _ in operand.values)
                defs.append(
                    operand._replace(
                        values=values,
                        tied_use=tied_use,
                        is_early_clobber=is_early_clobber(instruction, position),
                    )
                )
        for operand in defs:
            contents.update(zip(operand.register.numbers, operand.values, strict=True))
            copied.difference_update(operand.register.numbers)
        region.operations.append(Operation(instruction, uses, defs))
        if VECTOR_SPILL.match(instruction.opcode):
            spill_slots[instruction.operands[1].text] = (defs or uses)[0].values if spill else ()
    region.live_out = {number: value for number in live_out if (value := contents.get(number)) is not None}
    _remove_dead_constants(region)


def _remove_dead_constants(region: Region) -> None:
    used = {
        value
        for instruction, uses, _ in region.operations
        if not instruction.is_debug
        for operand in uses
        for value in operand.values
    } | set(region.live_out.values())
    operations, region.operations = region.operations, []
    for operation in operations:
        if (
            _CONSTANT.fullmatch(operation.instruction.opcode)
            and operation.defs
            and used.isdisjoint(operation.defs[0].values)
        ):
            region.redundant.append(operation.instruction)
        else:
            region.operations.append(operation)
