"""Renames SGPRs, carries and compare results where their reuse serializes a block, and reschedules it."""

from collections import Counter
from dataclasses import replace
from functools import partial

from renamer.analysis import Web
from renamer.analysis.dependences import DependenceKind, Edge
from renamer.analysis.scalar_webs import get_scalar_numbers
from renamer.analysis.schedule_dag import build_schedule_dag
from renamer.mir import Block, get_register
from renamer.regalloc import Assignment
from renamer.regalloc.scalar_assignment import ScalarAssignment
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, run_search
from renamer.strategies.reschedule import schedule_with_barriers

_MIN_GAIN = 0.002
"""The estimated fraction of the function's latency that a block must save."""


def rename(assignment: Assignment, effort: int = 2, min_frequency: float = 0.0) -> Search:
    return run_search(assignment, rename_scalars, effort, min_frequency)


def rename_scalars(selector: CandidateSelector) -> Scoring:
    min_cycles = _MIN_GAIN * sum(selector.best_cost.block_latency.values())
    yield from selector.evaluate_transform(partial(_rename_blocks, min_cycles))


def _rename_blocks(min_cycles: float, assignment: Assignment, blocks: list[Block]) -> Assignment:
    unordered = assignment.reset()
    scalars = ScalarAssignment(unordered.edit())
    if scalars.obstacle:
        return assignment
    frequency = assignment.analysis.frequency
    serialized = [
        block
        for block in blocks
        if _find_serializing_webs(unordered, scalars, block)[0] * frequency(block) > min_cycles
    ]
    if not serialized:
        return assignment
    start = assignment.copy()
    for block in serialized:
        start.reorder(block, start.order(block))  # removes its barriers
    start = start.commit()
    editor = start.edit()
    scalars = ScalarAssignment(editor)
    blocks = [start.analysis.blocks[block.number] for block in serialized]
    for block in blocks:
        _move_to_idle_registers(scalars, block, _find_serializing_webs(start, scalars, block)[1])
    scalars.apply()
    candidate = editor.commit(prove=False)
    for block in blocks:
        schedule_with_barriers(candidate, candidate.analysis.blocks[block.number])
    return candidate


def _find_serializing_webs(
    assignment: Assignment, scalars: ScalarAssignment, block: Block
) -> tuple[int, list[Web]]:
    """The cycles that `block` would save without false scalar dependences, and the webs to move for that."""
    dag, steps = assignment.graph(block), assignment.analysis.steps
    indices = [steps.all[step].indices.start for step in dag.graph.steps]
    movable: dict[tuple[int, int, bool], Web] = {}
    for web in scalars.get_webs(block):
        for _, (index, position, register) in () if web.pin else web.accesses():
            is_def = block.instructions[index].operands[position].is_def
            movable.update({(index, number, is_def): web for number in get_scalar_numbers(register)})

    def find_web(edge: Edge, sink: int) -> Web | None:
        if edge.kind is DependenceKind.TRUE or not isinstance(edge.through, str):
            return None
        for number in get_scalar_numbers(get_register(f"${edge.through}")):
            earlier = movable.get((indices[edge.source], number, edge.kind is DependenceKind.OUTPUT))
            later = movable.get((indices[sink], number, True))
            return None if earlier is later else later or earlier
        return None

    removable = {
        (edge, sink): found
        for sink, edges in enumerate(dag.graph.predecessors)
        for edge in edges
        if (found := find_web(edge, sink))
    }
    if not removable:
        return 0, []
    predecessors = [
        [edge for edge in edges if (edge, sink) not in removable]
        for sink, edges in enumerate(dag.graph.predecessors)
    ]
    relaxed = build_schedule_dag(
        assignment.analysis, replace(dag.graph, predecessors=predecessors), assignment.timing
    ).ideal
    times = relaxed.issue_time
    webs = dict.fromkeys(web for (edge, sink), web in removable.items() if times[sink] < times[edge.source])
    return dag.ideal.length - relaxed.length, list(webs)


def _move_to_idle_registers(scalars: ScalarAssignment, block: Block, webs: list[Web]) -> None:
    """Move each of `webs` to the free SGPRs that the fewest other webs of `block` use."""
    use_counts = Counter(segment.register for web in scalars.get_webs(block) for segment in web.segments)
    for web in webs:
        if free := scalars.get_free_registers(web):
            start = min(
                free, key=lambda first: max(use_counts[first + offset] for offset in range(web.width))
            )
            scalars.move(web, start)
            use_counts.update(range(start, start + web.width))
