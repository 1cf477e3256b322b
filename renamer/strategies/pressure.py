"""Reorders and repacks for lower register pressure, where another wave raises the modelled throughput."""

from operator import attrgetter

from renamer.mir import AGPR_BASE, Block
from renamer.regalloc import Assignment
from renamer.regalloc.allocatable import AllocatableRegisters
from renamer.regalloc.packing import fit_registers
from renamer.sched.pressure import find_low_pressure_order
from renamer.sched.scheduler import SchedulingPolicy, schedule_block
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, run_search
from renamer.strategies.compact import keep_highest_occupancy
from renamer.target import register_budget
from renamer.target.throughput import compute_throughput_cycles

_MIN_SPEEDUP = 1.01
"""The throughput that another wave must add at an unchanged latency."""
_SPARE_REGISTER_COUNTS = (0, 2)
"""For each attempt, how far the pressure stays below the budget. Tuples may not fit without gaps."""


def rename(
    assignment: Assignment, effort: int = 6, min_frequency: float = 0.0, force: bool = False
) -> Search:
    """With `force`, keep the additional wave even if the modelled throughput or latency is worse."""
    if force:
        return keep_highest_occupancy(assignment, filter(None, [fit_next_wave(assignment)]))
    return run_search(assignment, lower_pressure, effort, min_frequency)


def lower_pressure(selector: CandidateSelector) -> Scoring:
    """Add one wave at a time, until one does not fit or does not improve the cost."""
    while selector.can_evaluate and _gains_from_another_wave(selector):
        start = selector.best
        if (packed := fit_next_wave(start)) is None:
            return
        yield from selector.evaluate_whole(packed.commit())
        if selector.best is start and selector.last_cost.waves > selector.best_cost.waves:
            yield from selector.evaluate_whole(_hide_latency(packed, selector.blocks))
        if selector.best.budget.waves <= start.budget.waves:
            return


def fit_next_wave(assignment: Assignment) -> Assignment | None:
    """A copy whose order and registers allow one more wave, or None if none is found."""
    if assignment.budget.waves >= assignment.budget.max_waves:
        return None
    budget = register_budget(assignment.function, assignment.target, assignment.budget.waves + 1)
    allocatable = AllocatableRegisters(assignment.analysis, budget)
    vgpr_count = (allocatable.usable & (1 << AGPR_BASE) - 1).bit_count()
    for spare_count in _SPARE_REGISTER_COUNTS:
        orders = {}
        for block in assignment.hot_blocks():
            if (order := find_low_pressure_order(assignment, block, vgpr_count - spare_count)) is None:
                return None
            orders[block] = order
        if packed := fit_registers(assignment, allocatable, orders):
            return packed
    return None


def _gains_from_another_wave(selector: CandidateSelector) -> bool:
    cost = selector.best_cost
    cycles = compute_throughput_cycles(cost.latency, cost.demand, cost.waves + 1)
    return cost.is_measured or cost.throughput_cycles >= _MIN_SPEEDUP * cycles


def _hide_latency(packed: Assignment, blocks: list[Block]) -> Assignment:
    """Schedule `blocks` within the smaller budget. It adds no barriers, which would bind later passes."""
    candidate = packed.update_budget()
    for block in (candidate.analysis.blocks[block.number] for block in blocks):
        policy = SchedulingPolicy(shares_waits=True)
        schedule, moves = schedule_block(candidate, block, policy, attrgetter("is_local"), keep_order=False)
        candidate.reorder(block, schedule.order, moves)
    return candidate.commit()
