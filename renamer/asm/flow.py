"""Stalls over a whole function: what is in flight crosses edges, and loops reach a steady state."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from renamer.support.graph import compute_reverse_postorder, find_loops
from renamer.target.issue_simulator import PipelineState, merge_states

_MAX_ITERATIONS = 6

BlockSimulator = Callable[[PipelineState], tuple[list[int], PipelineState]]
"""From the entry state of a block to its stalls and its exit state."""


class Flow(NamedTuple):
    """The final CFG's reachable blocks."""

    order: list[int]  # reverse postorder
    forward: dict[int, list[int]]  # predecessors, without back edges
    latches: dict[int, list[int]]  # by loop header
    first_iteration_fraction: dict[int, float]  # of the executions of each block in a loop


def compute_flow(successors: Mapping[int, Sequence[int]], frequencies: Mapping[int, float]) -> Flow:
    order = compute_reverse_postorder(successors, next(iter(successors)))
    position = {block: index for index, block in enumerate(order)}
    forward: dict[int, list[int]] = {block: [] for block in order}
    latches: dict[int, list[int]] = {}
    for block in order:
        for successor in successors[block]:
            is_back_edge = position[successor] <= position[block]
            (latches.setdefault(successor, []) if is_back_edge else forward[successor]).append(block)

    first_iteration_fraction: dict[int, float] = {}
    for loop in find_loops(successors, order[0]) if latches else ():  # inner loops overwrite outer ones
        header = min(loop.headers, key=position.__getitem__)
        entries = sum(frequencies[source] / len(successors[source]) for source in forward[header]) or 1.0
        first_iteration_fraction |= dict.fromkeys(loop.blocks, entries / max(entries, frequencies[header]))
    return Flow(order, forward, latches, first_iteration_fraction)


def compute_mean_stalls(flow: Flow, simulators: Mapping[int, BlockSimulator]) -> dict[int, Sequence[float]]:
    """By block, the stall cycles of each instruction, averaged over the executions of the block."""
    stalls: dict[int, Sequence[float]] = {}
    entries: dict[int, PipelineState] = {}
    exits: dict[int, PipelineState] = {}
    for block in flow.order:
        entries[block] = merge_states(exits[source] for source in flow.forward[block])
        stalls[block], exits[block] = simulators[block](entries[block])

    for block in flow.order:
        if block not in flow.first_iteration_fraction:
            continue
        entry = merge_states(exits[source] for source in flow.latches.get(block) or flow.forward[block])
        if entry == entries[block]:
            continue
        steady: Sequence[float]
        if flow.latches.get(block) == [block]:
            steady, exits[block] = _find_steady_state(simulators[block], entry)
        else:
            steady, exits[block] = simulators[block](entry)
        fraction = flow.first_iteration_fraction[block]
        pairs = zip(stalls[block], steady, strict=True)
        stalls[block] = [later + fraction * (first - later) for first, later in pairs]
    return stalls


def _find_steady_state(
    simulate: BlockSimulator, state: PipelineState
) -> tuple[Sequence[float], PipelineState]:
    """A self-loop's stalls once its state repeats. With prefetches, that takes several iterations."""
    states: list[PipelineState] = []
    iterations: list[list[int]] = []
    while state not in states and len(iterations) < _MAX_ITERATIONS:
        states.append(state)
        stalls, state = simulate(state)
        iterations.append(stalls)
    period = iterations[states.index(state) :] if state in states else iterations
    return [sum(column) / len(period) for column in zip(*period, strict=True)], state
