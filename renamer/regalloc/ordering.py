"""Validates a new order for a block's steps, and applies it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from renamer.analysis import Analysis
from renamer.mir import Block, Instruction, Register, parse_instruction
from renamer.regalloc.liveness_flags import clear_stale_flags
from renamer.regalloc.rewriter import NO_REGISTER

if TYPE_CHECKING:
    from renamer.analysis.dependences import DependenceGraph


class Ordering(NamedTuple):
    order: tuple[int, ...]
    """The nodes of the block's dependence graph, in execution order."""
    barriers: frozenset[int]
    """The nodes before which a `SCHED_BARRIER 0` goes."""
    position: tuple[int, ...]
    """Each node's index in `order`."""

    @classmethod
    def create(cls, order: Sequence[int], barriers: frozenset[int] = frozenset()) -> "Ordering":
        return cls(tuple(order), barriers, tuple(sorted(range(len(order)), key=order.__getitem__)))


def find_order_violations(graph: "DependenceGraph", ordering: Ordering) -> Iterator[str]:
    """Yield the reasons why `ordering` is illegal under any assignment of vector registers."""
    nodes = range(len(graph.steps))
    if sorted(ordering.order) != list(nodes) or not ordering.barriers.issubset(nodes):
        yield f"its steps are 0 to {len(nodes) - 1}: the order lists each once, and barriers name them"
        return
    max_node = -1
    for position, node in enumerate(ordering.order):
        if graph.is_fixed[node] and (node != position or max_node > node):
            yield f"nothing may cross '{graph.instructions[node]}'"
        max_node = max(max_node, node)
        for source, kind, _ in graph.predecessors[node]:
            if ordering.position[source] > position:
                first, second = graph.instructions[source], graph.instructions[node]
                yield f"'{second}' must follow '{first}' ({kind.value} dependence)"
    for node in sorted(ordering.barriers):
        if not graph.accepts_barrier_before(ordering.position[node]):
            yield f"a barrier before '{graph.instructions[node]}' would be first, or between fixed steps"


def reorder_block(block: Block, analysis: Analysis, ordering: Ordering) -> Block:
    """Apply `ordering` to the renamed `block`. Debug instructions move with the preceding step."""
    steps = analysis.steps.of_block[block.number]
    indices = [analysis.steps.all[step].indices for step in steps]
    ends = [*(span.start for span in indices[1:]), len(block.instructions)]
    original = analysis.blocks[block.number].instructions
    instructions = block.instructions[: indices[0].start]
    max_node = -1
    for position, node in enumerate(ordering.order):
        members = block.instructions[indices[node].start : indices[node].stop]
        if node in ordering.barriers:
            barrier = parse_instruction("SCHED_BARRIER 0", members[0].indentation, line=members[0].line)
            instructions.append(barrier)
        max_node = max(max_node, node)
        instructions += members
        # After a moved step, a debug operand is known to be valid only if that step defines it.
        writer = original[indices[node].stop - 1]
        written = {operand.register for operand in writer.operands[: writer.def_count]}
        for index in range(indices[node].stop, ends[node]):
            debug = block.instructions[index]
            is_unmoved = max_node == node == position
            instructions.append(debug if is_unmoved else _restrict_operands(written, original[index], debug))
    return block.with_instructions(clear_stale_flags([member.with_newline() for member in instructions]))


def _restrict_operands(
    registers: set[Register | None], original: Instruction, debug: Instruction
) -> Instruction:
    """`debug` with `$noreg` for each operand whose register in `original` is not in `registers`."""
    operands = [
        new if old.register is None or old.register in registers else new.with_register(NO_REGISTER)
        for old, new in zip(original.operands, debug.operands, strict=True)
    ]
    return debug if tuple(operands) == debug.operands else debug.replace(operands=operands)
