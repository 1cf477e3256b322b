"""Writes moved webs into a function: operands, `liveins` and debug values."""

from collections.abc import Iterator, Mapping

from renamer.analysis import Analysis, Web
from renamer.analysis.live_intervals import list_unit_registers
from renamer.mir import BOTH_HALVES, Block, Function, LiveIn, Register, get_register

NO_REGISTER = get_register("$noreg")

_Edits = dict[int, dict[int, Register]]
"""New registers, by instruction index and operand index."""


def rewrite(analysis: Analysis, distances: Mapping[Web, int]) -> Function:
    """The function with each web's registers shifted by its entry in `distances`."""
    edits: dict[int, _Edits] = {}
    for web, distance in distances.items():
        for segment in web.segments:
            block_edits = edits.setdefault(segment.block, {})
            for index, position, register in segment.accesses:
                block_edits.setdefault(index, {})[position] = register.shift(distance)
    for number, index, position, register in _compute_debug_edits(analysis, distances):
        edits.setdefault(number, {}).setdefault(index, {})[position] = register

    blocks = [
        _rewrite_liveins(analysis, _replace_registers(block, edits[block.number]), distances)
        if block.number in edits
        else block
        for block in analysis.function.blocks
    ]
    return analysis.function.with_blocks(blocks)


def _replace_registers(block: Block, edits: _Edits) -> Block:
    block = block.with_instructions(block.instructions)
    for index, registers in edits.items():
        instruction = block.instructions[index]
        operands = list(instruction.operands)
        for position, register in registers.items():
            operands[position] = operands[position].with_register(register)
        block.instructions[index] = instruction.replace(operands=operands)
    return block


def _compute_debug_edits(
    analysis: Analysis, distances: Mapping[Web, int]
) -> Iterator[tuple[int, int, int, Register]]:
    """A debug operand follows its web. If its webs move by different distances, it becomes `$noreg`."""
    if not analysis.intervals.debug_uses:
        return
    affected = {
        segment.register + shift
        for web, distance in distances.items()
        for segment in web.segments
        for shift in (0, distance)
    }
    for block, (index, position, register), segments in analysis.intervals.debug_uses:
        if not affected.isdisjoint(register.numbers):
            shifts = {distances.get(analysis.webs_by_segment[segment], 0) for segment in segments}
            yield block, index, position, register.shift(shifts.pop()) if len(shifts) == 1 else NO_REGISTER


def _rewrite_liveins(analysis: Analysis, block: Block, distances: Mapping[Web, int]) -> Block:
    live_in, webs = analysis.intervals.at_entry[block.number], analysis.webs_by_segment
    moved_units = sum(
        BOTH_HALVES << 2 * number for number, segment in live_in.items() if webs[segment] in distances
    )
    if not moved_units:
        return block
    liveins: list[LiveIn] = []
    for old in block.liveins:
        is_moved = old.register.unit_mask & moved_units
        liveins += _rewrite_livein(analysis, block, old, distances) if is_moved else [old]
    return block.with_liveins(liveins)


def _rewrite_livein(
    analysis: Analysis, block: Block, old: LiveIn, distances: Mapping[Web, int]
) -> list[LiveIn]:
    live_in, units = analysis.intervals.at_entry[block.number], old.unit_mask
    shifts = {
        number: distances.get(analysis.webs_by_segment[live_in[number]], 0)
        for number in list_unit_registers(units)
    }
    if not any(shifts.values()):
        return [old]
    webs = {analysis.webs_by_segment[live_in[number]] for number in shifts}
    if len(shifts) == old.register.width and len(webs) == 1:
        return [LiveIn(old.register.shift(shifts[old.register.number]), old.lane_mask)]
    # The dead registers of a tuple are no part of its web, and may not exist where the web goes.
    return [LiveIn.from_units(number + shift, units >> 2 * number) for number, shift in shifts.items()]
