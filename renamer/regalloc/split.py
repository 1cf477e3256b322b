"""Splits live ranges at loop boundaries, and sinks copies out of loops."""

from collections.abc import Iterable

from renamer.mir import BOTH_HALVES, Block
from renamer.regalloc.assignment import Assignment
from renamer.regalloc.copy_elimination import format_copy
from renamer.regalloc.editor import Editor
from renamer.regalloc.value_numbering import find_copy_regions
from renamer.support.graph import Loop
from renamer.support.patterns import compile_lazily

_PROLOGUE = compile_lazily(r"DBG_|\$exec(_lo)? = S_OR_B(32|64) ")


def split_at_loops(assignment: Assignment, loops: Iterable[Loop]) -> Assignment:
    """An assignment in which each value that enters or leaves one of `loops` has a separate web inside it.

    A copy of a register to itself separates the webs. llc deletes it unless one of them moves.
    """
    assignment = assignment.commit()
    analysis, editor = assignment.analysis, assignment.edit()
    successors, predecessors = analysis.cfg.successors, analysis.cfg.predecessors

    def format_copies(block: Block) -> list[str]:
        live = sum(livein.unit_mask for livein in set(block.liveins))
        return [
            format_copy(register, register)
            for register, segment in sorted(analysis.intervals.at_entry[block.number].items())
            if live >> 2 * register & BOTH_HALVES == BOTH_HALVES
            and assignment.allocatable.usable >> register & 1
            and not analysis.webs_by_segment[segment].clobbered
        ]

    for loop in loops:
        for header in sorted(loop.headers):
            for preheader in sorted(set(predecessors[header]) - loop.blocks):
                block = analysis.blocks[preheader]
                for copy in format_copies(analysis.blocks[header]):
                    editor.append(block, copy)
        for number in sorted(
            {target for source in loop.blocks for target in successors[source]} - loop.blocks
        ):
            block = analysis.blocks[number]
            insert_at_start(editor, block, format_copies(block))
    return editor.commit(prove=False)


def sink_copies(assignment: Assignment) -> Assignment:
    """An assignment in which a copy that only one successor of its block needs is repeated in that successor.

    The copy in the block is then dead. LLVM's PostRAMachineSinking leaves these at divergent loop exits.
    """
    assignment = assignment.commit()
    analysis, editor = assignment.analysis, assignment.edit()
    live_in = analysis.intervals.at_entry
    for block in assignment.function.blocks:
        successors = analysis.cfg.successors[block.number]
        for region in list(find_copy_regions(analysis, block))[-1:] if len(successors) > 1 else ():
            end = block.instructions.index(region.end) if region.end else len(block.instructions)
            at_entry, after = analysis.exec_states[block.number]
            state = [at_entry, *(state for index, state in after.items() if index < end)][-1]
            registers = (operand.register for item in block.instructions[end:] for operand in item.operands)
            if state.masked or any(register and register.is_vector for register in registers):
                continue
            for number in successors:
                if analysis.cfg.predecessors[number] == [block.number]:
                    needed = {
                        register for other in successors if other != number for register in live_in[other]
                    }
                    sources = {
                        value: register for register, value in region.live_out.items() if register in needed
                    }
                    copies = [
                        format_copy(register, sources[value])
                        for register, value in sorted(region.live_out.items())
                        if register not in needed and value in sources
                    ]
                    insert_at_start(editor, analysis.blocks[number], copies)
    return editor.commit(prove=False)


def insert_at_start(editor: Editor, block: Block, instructions: list[str]) -> None:
    """Insert `instructions` after the writes of EXEC with which `block` reconverges its lanes."""
    anchor = next((item for item in block.instructions if not _PROLOGUE.match(item.text)), None)
    for instruction in instructions:
        if anchor:
            editor.insert_before(anchor, instruction)
        else:
            editor.append(block, instruction)
