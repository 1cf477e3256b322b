"""The dependence graph of a block: the order that is required under any vector register assignment."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from renamer.analysis.aliasing import MemoryAccess, decode_memory_access, is_spill, must_keep_order
from renamer.analysis.exec_mask import writes_exec
from renamer.analysis.live_intervals import Segment
from renamer.analysis.manager import Analysis
from renamer.analysis.unmodelled_hazards import find_locked_instructions
from renamer.mir import Block, Instruction, Operand, OperandKind
from renamer.support.patterns import compile_lazily
from renamer.target import has_side_effects, is_call, is_return
from renamer.target.instruction_classes import InstructionClass, classify_opcode
from renamer.target.wait_counts import find_counted_instructions

_MAX_UNORDERED = 96
"""A node with more unordered accesses before it is ordered after all of them, to keep the graph linear."""
_FIXED = compile_lazily(
    r".*_term$|SCHED_|S_WAIT|IGLP_OPT|EXP|ADJCALLSTACK|S_GET_?PC|SI_PC_ADD|.*_LABEL$|CFI_"
)
_SCHEDULER_DIRECTIVES = ("SCHED_GROUP_BARRIER", "IGLP_OPT")
_NULL_REGISTERS = ("sgpr_null", "sgpr_null64", "noreg")


class DependenceKind(Enum):
    TRUE = "true"
    """The sink reads what the source writes."""
    ANTI = "anti"
    """The sink overwrites what the source reads."""
    OUTPUT = "output"
    """The sink overwrites what the source writes."""
    MEMORY = "memory"


class Edge(NamedTuple):
    source: int
    kind: DependenceKind
    through: Segment | str | None
    """A vector value, the name of a scalar register, or None for memory."""


@dataclass(frozen=True, eq=False, repr=False)
class DependenceGraph:
    """Its nodes are the block's steps, counted from 0 in their original order."""

    block: Block
    steps: range
    """Their numbers within the function."""
    instructions: list[Instruction]
    """Of a bundle, the first."""
    predecessors: list[list[Edge]]
    is_fixed: list[bool]
    """Nothing crosses such a step: a barrier, call, branch, change of EXEC or other side effect."""

    @cached_property
    def regions(self) -> list[range]:
        """The runs of steps that may be reordered among themselves."""
        runs = (
            list(run)
            for fixed, run in groupby(range(len(self.steps)), self.is_fixed.__getitem__)
            if not fixed
        )
        return [range(run[0], run[-1] + 1) for run in runs]

    def accepts_barrier_before(self, position: int) -> bool:
        """Only next to a step that can move: terminators, for one, must stay together."""
        return position > 0 and not (self.is_fixed[position] and self.is_fixed[position - 1])

    def __repr__(self) -> str:
        return f"<DependenceGraph of {self.block.label}: {len(self.steps)} steps>"


def build_dependence_graph(analysis: Analysis, block: Block) -> DependenceGraph:
    steps = analysis.steps.of_block[block.number]
    members = [[block.instructions[index] for index in analysis.steps.all[step].indices] for step in steps]
    is_fixed = [len(items) > 1 or _is_fixed(items[0]) for items in members]
    for node, step in enumerate(steps if analysis.frozen else ()):
        # Inactive lanes keep earlier values, so the writes of a frozen register stay in order.
        written = (number for access in analysis.steps.all[step].defs for number in access.register.numbers)
        is_fixed[node] |= not analysis.frozen.keys().isdisjoint(written)
    first_terminator = next(
        (node for node, items in enumerate(members) if items[0].is_terminator), len(members)
    )
    is_fixed[first_terminator:] = [True] * (len(members) - first_terminator)
    if locked := find_locked_instructions(analysis.function, analysis.target):
        for node, step in enumerate(steps):
            is_fixed[node] |= (block.number, analysis.steps.all[step].indices.start) in locked
    if any(items[0].opcode in _SCHEDULER_DIRECTIVES for items in members):
        is_fixed = [True] * len(members)
    graph = DependenceGraph(block, steps, [items[0] for items in members], [[] for _ in steps], is_fixed)
    for segment in analysis.get_segments(block):
        _add_vector_edges(graph, segment)
    _add_scalar_edges(graph, members)
    _add_memory_edges(graph, analysis)
    _add_counter_edges(graph, analysis)
    return graph


def _is_fixed(instruction: Instruction) -> bool:
    if _is_fixed_opcode(instruction.opcode) or writes_exec(instruction):
        return True
    for operand in instruction.operands:
        if operand.is_def and operand.register and operand.register.name.startswith(("$exec", "$mode")):
            return True
        if operand.kind is OperandKind.BLOCK:
            return True
    return False


@cache
def _is_fixed_opcode(opcode: str) -> bool:
    has_effects = has_side_effects(opcode) and not is_spill(opcode)
    transfers_control = (
        is_call(opcode)
        or is_return(opcode)
        or classify_opcode(opcode) in (InstructionClass.BRANCH, InstructionClass.CALL)
    )
    return has_effects or transfers_control or _FIXED.match(opcode) is not None


def _add_vector_edges(graph: DependenceGraph, segment: Segment) -> None:
    first, count = graph.steps.start, len(graph.steps)
    writer, readers = None, []
    for slot in sorted(set(segment.slots)):
        node = (slot >> 1) - first
        if not 0 <= node < count:
            continue
        edges = graph.predecessors[node]
        if not slot & 1:
            readers.append(node)
            if writer is not None:
                edges.append(Edge(writer, DependenceKind.TRUE, segment))
            continue
        edges += [Edge(reader, DependenceKind.ANTI, segment) for reader in readers if reader != node]
        if writer is not None and node not in readers[-1:]:
            # The segment continues, so the sink preserves part of what the source wrote.
            edges.append(Edge(writer, DependenceKind.TRUE, segment))
        writer, readers = node, []


def _get_scalar_operands(instructions: list[Instruction]) -> Iterator[tuple[str, Operand]]:
    for instruction in instructions:
        for operand in instruction.operands:
            register = operand.register
            if register and not register.unit_mask and register.parts[0] not in _NULL_REGISTERS:
                for part in register.parts:
                    yield part, operand


def _add_scalar_edges(graph: DependenceGraph, members: list[list[Instruction]]) -> None:
    accesses_by_part: dict[str, list[tuple[int, Operand]]] = {}
    for node, instructions in enumerate(members):
        for part, operand in sorted(_get_scalar_operands(instructions), key=lambda item: item[1].is_def):
            accesses_by_part.setdefault(part, []).append((node, operand))
    for part, accesses in accesses_by_part.items():
        _add_scalar_register_edges(graph, part, accesses)


def _add_scalar_register_edges(
    graph: DependenceGraph, part: str, accesses: list[tuple[int, Operand]]
) -> None:
    """Dead defs, common for SCC and VCC, may be reordered with each other but not with a live value."""
    writer, readers, dead_writers = None, [], []
    for position, (node, operand) in enumerate(accesses):
        if not operand.is_def:
            readers.append(node)
            edges = [] if writer is None else [Edge(writer, DependenceKind.TRUE, part)]
        else:
            edges = [Edge(item, DependenceKind.ANTI, part) for item in readers]
            edges += [] if writer is None else [Edge(writer, DependenceKind.OUTPUT, part)]
            # The flag alone is not trusted: the next access must be a def too.
            is_overwritten = position + 1 < len(accesses) and accesses[position + 1][1].is_def
            if is_overwritten and "dead" in operand.flags and len(readers) <= _MAX_UNORDERED:
                dead_writers.append(node)
            else:
                edges += [Edge(item, DependenceKind.OUTPUT, part) for item in dead_writers]
                writer, readers, dead_writers = node, [], []
        graph.predecessors[node] += [edge for edge in edges if edge.source != node]


def _add_memory_edges(graph: DependenceGraph, analysis: Analysis) -> None:
    last_writers: dict[str, int] = {}

    def get_value(operand: Operand) -> Hashable:
        return (
            tuple((part, last_writers.get(part)) for part in operand.register.parts)
            if operand.register
            else None
        )

    recent: list[tuple[int, MemoryAccess]] = []
    for node, instruction in enumerate(graph.instructions):
        if graph.is_fixed[node]:
            recent = []
        elif access := decode_memory_access(instruction, analysis.function, get_value):
            closes_window = access.is_ordered or len(recent) >= _MAX_UNORDERED
            conflicts = (start for start, other in recent if closes_window or must_keep_order(other, access))
            graph.predecessors[node] += [Edge(start, DependenceKind.MEMORY, None) for start in conflicts]
            recent = (
                [(node, access._replace(is_ordered=True))] if closes_window else [*recent, (node, access)]
            )
        for operand in instruction.operands:
            if operand.is_def and operand.register:
                last_writers.update(dict.fromkeys(operand.register.parts, node))


def _add_counter_edges(graph: DependenceGraph, analysis: Analysis) -> None:
    """Chain the operations that a wait with a nonzero count counts."""
    counted = find_counted_instructions(analysis.function, analysis.target.generation).get(graph.block.number)
    previous: dict[str, int] = {}
    for node, step in enumerate(graph.steps):
        for counter in sorted(counted.get(analysis.steps.all[step].indices.start, ())) if counted else ():
            if counter in previous:
                graph.predecessors[node].append(Edge(previous[counter], DependenceKind.MEMORY, None))
            previous[counter] = node
