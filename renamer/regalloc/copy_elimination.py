"""Forwards, sinks and deletes the vector copies within a block, and deletes redundant spills and reloads."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from renamer.mir import AGPR_BASE, Block, Instruction, get_physical_register, get_register
from renamer.mir.inline_asm import is_inline_asm
from renamer.regalloc.assignment import Assignment
from renamer.regalloc.editor import Editor
from renamer.regalloc.local_allocator import Allocation, OutOfRegisters, allocate_region
from renamer.regalloc.value_numbering import Region, find_copy_regions
from renamer.support.errors import IllegalMove
from renamer.target import Target, tied_operands
from renamer.target.opcode_forms import convert_to_three_address, select_mfma_form

_SPILL_COST = 4
"""In copies, for each register."""


def eliminate_copies(assignment: Assignment, blocks: Iterable[Block], prove: bool = True) -> Assignment:
    """An assignment for the function with the fewest copies found in `blocks`, each of at most 64 bits.

    The registers that hold values at block boundaries, and at changes of EXEC, stay as they are. If
    `check` does not prove the edits, as near some inline asm, none is made. Without `prove`, only a
    function with inline asm is checked, which suits a search, since the driver proves its result.
    """
    assignment = assignment.commit()
    editor, target = assignment.edit(), assignment.target
    for block in (assignment.analysis.blocks[block.number] for block in blocks):
        exec_writes = assignment.analysis.exec_states[block.number].after
        # llc's copy propagation ignores a narrowing of EXEC that begins and ends within a block.
        is_narrowed = sum(not block.instructions[index].is_terminator for index in exec_writes) > 1
        if is_narrowed or any(web.clobbered for web in assignment.webs_in(block)):
            continue
        for region in find_copy_regions(assignment.analysis, block):
            with suppress(OutOfRegisters):
                allocation = allocate_region(region, assignment.allocatable.usable, target)
                copies = [list(_merge_copies(group, target)) for group in allocation.copies]
                costs = [_count_moves(instruction, target) for instruction in region.redundant]
                # At equal cost, splitting a wide copy lets its registers be coalesced one by one.
                if sum(map(len, copies)) < sum(costs) + (max(costs, default=0) > 1):
                    _rewrite_region(editor, region, allocation, copies)
    try:
        return editor.commit(prove or any(map(is_inline_asm, assignment.function.instructions())))
    except IllegalMove:
        return assignment


def format_copy(destination: int, source: int, width: int = 1) -> str:
    registers = get_physical_register(destination, width), get_physical_register(source, width)
    return "renamable {} = COPY renamable {}, implicit $exec".format(*registers)


def _count_moves(instruction: Instruction, target: Target) -> int:
    destination, source = [*(operand.register for operand in instruction.operands), None][:2]
    if destination is None or instruction.opcode == "IMPLICIT_DEF":
        return 0
    if instruction.opcode != "COPY" or source is None:
        return destination.width * (_SPILL_COST if instruction.opcode.startswith("SI_SPILL") else 1)
    is_paired = _has_wide_move(destination.number, source.number, target)
    return -(-destination.width // 2) if is_paired else destination.width


def _has_wide_move(destination: int, source: int, target: Target) -> bool:
    """Whether one instruction copies the two registers that start at `source`."""
    return target.aligned_tuples and max(destination, source) < AGPR_BASE and not (destination | source) & 1


def _merge_copies(copies: list[tuple[int, int]], target: Target) -> Iterator[str]:
    """The MIR for sequential `copies`, with two as one 64-bit copy where no copy between them interferes."""
    pending = list(copies)
    while pending:
        destination, source = pending.pop(0)
        partner = (destination ^ 1, source ^ 1)
        if (
            partner in pending
            and (destination ^ source) % 2 == 0
            and _has_wide_move(destination & -2, source & -2, target)
        ):
            between = pending[: pending.index(partner)]
            if not any(written in partner or read == partner[0] for written, read in between):
                pending.remove(partner)
                yield format_copy(destination & -2, source & -2, 2)
                continue
        yield format_copy(destination, source)


def _select_form(instruction: Instruction, target: Target) -> Instruction:
    """`instruction`, with an opcode that accepts its new registers."""
    registers = [operand.register for operand in instruction.operands]
    if any(registers[result] != registers[source] for result, source in tied_operands(instruction)):
        return convert_to_three_address(instruction, target) or instruction
    return select_mfma_form(instruction)


def _rewrite_region(editor: Editor, region: Region, allocation: Allocation, copies: list[list[str]]) -> None:
    for (instruction, _, _), starts, preceding in zip(
        region.operations, allocation.registers, copies, strict=False
    ):
        for copy in preceding:
            editor.insert_before(instruction, copy)
        operands = list(instruction.operands)
        for position, start in starts.items():
            if register := operands[position].register:
                moved = get_register("$noreg") if start is None else register.shift(start - register.number)
                operands[position] = operands[position].with_register(moved)
        if tuple(operands) != instruction.operands:
            editor.replace(
                instruction, _select_form(instruction.replace(operands=operands), editor.parent.target)
            )
    for copy in copies[-1]:
        if region.end:
            editor.insert_before(region.end, copy)
        else:
            editor.append(region.block, copy)
    for instruction in region.redundant:
        editor.remove(instruction)
