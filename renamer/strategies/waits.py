"""Places a wait or a scheduling barrier where it saves later waits."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from renamer.analysis import Analysis
from renamer.analysis.schedule import Schedule
from renamer.analysis.schedule_dag import ScheduleDAG
from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.sched.waits import (
    compute_units,
    find_pending_loads,
    get_load_counter,
    get_max_count,
    insert_wait,
)
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, run_search
from renamer.target.instruction_classes import InstructionClass


def rename(assignment: Assignment, effort: int = 4, min_frequency: float = 0.0) -> Search:
    return run_search(assignment, place_waits, effort, min_frequency)


def place_waits(selector: CandidateSelector) -> Scoring:
    def remove_full_waits(assignment: Assignment, blocks: list[Block]) -> Assignment:
        counts = selector.best_cost.block_counts
        keep_loads_together(assignment, [block for block in blocks if counts[block.number].full_waits > 1])
        return hoist_loop_waits(assignment, blocks)

    yield from selector.evaluate_transform(remove_full_waits)
    yield from selector.evaluate_transform(merge_waits)


def hoist_loop_waits(assignment: Assignment, blocks: list[Block]) -> Assignment:
    """Wait before a loop for the loads that precede it, where one of `blocks` in it accesses their results.

    llc puts that wait inside the loop, where each iteration also waits for the loads of the previous one.
    """
    analysis = Analysis(assignment.apply(), assignment.target)
    generation, selected = assignment.target.generation, {block.number for block in blocks}
    waits: dict[int, dict[str, int]] = {}
    for loop in analysis.cfg.loops:
        if selected.isdisjoint(loop.blocks):
            continue
        accessed = reloaded = 0
        for number in loop.blocks:
            for instruction in analysis.blocks[number].instructions:
                if number in selected and not instruction.is_debug:
                    accessed |= compute_units(instruction)
                if get_load_counter(instruction.opcode, generation):
                    reloaded |= compute_units(instruction, defs_only=True)
        entries = {number for header in loop.headers for number in analysis.cfg.predecessors[header]}
        for number in sorted(entries - loop.blocks):
            pending = find_pending_loads(analysis, analysis.blocks[number], {*loop.blocks, *waits})
            if counts := {name: 0 for name, units in pending.items() if units & accessed & ~reloaded}:
                waits.setdefault(number, {}).update(counts)
    editor = assignment.edit()
    for number, counts in waits.items():
        insert_wait(editor, analysis.blocks[number], counts)
    return editor.commit(prove=False) if waits else assignment


def keep_loads_together(assignment: Assignment, blocks: list[Block]) -> None:
    """Put a barrier after each group of loads, so that llc cannot move a use, and its wait, between them."""
    for block in blocks:
        dag, order = assignment.graph(block), assignment.order(block)
        if assignment.barriers(block):
            continue
        barriers, load_count = [], 0
        for position, node in enumerate(order):
            if dag.graph.is_fixed[node]:
                load_count = 0
            elif dag.awaited[node]:
                if load_count > 1 and dag.graph.accepts_barrier_before(position):
                    barriers.append(node)
                load_count = 0
            load_count += bool(dag.counter[node] and dag.graph.instructions[node].def_count)
        assignment.reorder(block, order, barriers=barriers)


def merge_waits(assignment: Assignment, blocks: list[Block]) -> Assignment:
    """Where one wait can cover the loads of the next ones at less cost than their issue, insert it."""
    editor = assignment.edit()
    for block in blocks:
        dag, generation = assignment.graph(block), assignment.target.generation
        if not any(dag.awaited):
            continue
        schedule = dag.simulate(assignment.order(block))
        for counter in ("load", "ds"):
            for node, count in _find_merged_waits(dag, schedule, counter):
                if count <= get_max_count(counter, generation) and not dag.graph.is_fixed[node]:
                    insert_wait(editor, dag.graph.instructions[node], {counter: count})
                    editor.insert_before(dag.graph.instructions[node], "SCHED_BARRIER 0")
    return editor.commit(prove=False) if editor.log else assignment


class _Wait(NamedTuple):
    """A wait that llc would insert before `node`."""

    node: int
    issued_count: int
    """The operations on its counter that precede it."""
    covered_count: int
    done: int
    """The cycle in which the last operation that it covers completes."""
    latency: int


def _predict_waits(dag: ScheduleDAG, schedule: Schedule, counter: str) -> list[_Wait]:
    waits: list[_Wait] = []
    operations: dict[int, tuple[int, int, int]] = {}
    unit_free = 0
    for node in schedule.order:
        awaited = [operations[load] for load in dag.awaited[node] if load in operations]
        if awaited and max(awaited)[0] > (waits[-1].covered_count if waits else 0):
            waits.append(_Wait(node, len(operations), *max(awaited)))
        if get_load_counter(dag.graph.instructions[node].opcode, dag.target.generation) == counter:
            timing = dag.timings[node]
            if timing.kind is InstructionClass.SCALAR_LOAD:
                return []  # scalar loads return out of order, so each wait drains the counter
            start = max(unit_free, schedule.issue_time[node])
            unit_free = start + (timing.transfer[1] if timing.transfer else 0)
            operations[node] = len(operations) + 1, start + timing.latency, timing.latency
    return waits


def _find_merged_waits(dag: ScheduleDAG, schedule: Schedule, counter: str) -> Iterator[tuple[int, int]]:
    """Yield the node and the count of each wait that should also cover the following ones."""
    waits, index = _predict_waits(dag, schedule, counter), 0
    while index < len(waits):
        first, now = waits[index], schedule.issue_time[waits[index].node] - dag.wait_issue
        best_gain = merged_count = 0
        for count, last in enumerate(islice(waits, index + 1, None), 1):
            if last.covered_count > first.issued_count or dag.graph.is_fixed[last.node]:
                break
            saved = count * dag.wait_issue
            gain = saved - max(0, last.done - now)
            # It must also cost nothing at twice the modelled memory latency.
            slow_stall = last.done + first.latency - max(now, first.done + first.latency)
            if gain > best_gain and slow_stall <= saved:
                best_gain, merged_count = gain, count
        if merged_count:
            yield first.node, first.issued_count - waits[index + merged_count].covered_count
        index += merged_count + 1
