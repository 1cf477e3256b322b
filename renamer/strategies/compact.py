"""Repacks the registers where that raises occupancy."""

from collections.abc import Iterable, Iterator

from renamer.regalloc import Assignment
from renamer.regalloc.allocatable import AllocatableRegisters
from renamer.regalloc.packing import fit_registers, pack_registers
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector
from renamer.target import register_budget


def rename(assignment: Assignment) -> Search:
    """Return the packing with the highest occupancy that llc confirms, or `assignment` if there is none."""
    return keep_highest_occupancy(assignment, generate_packings(assignment))


def keep_highest_occupancy(assignment: Assignment, packings: Iterable[Assignment]) -> Search:
    """`packings` are by ascending occupancy."""
    baseline = yield assignment
    for candidate in reversed(list(packings)):
        cost = yield candidate
        if baseline is None or cost is None:
            return candidate
        is_safe = not cost.loses_resources_to(baseline) and not cost.find_new_hazards(baseline)
        if is_safe and cost.resources.occupancy > baseline.resources.occupancy:
            return candidate
    return assignment


def raise_occupancy(selector: CandidateSelector) -> Scoring:
    """Evaluate the packing with the most waves. The selector keeps it only if the model gains."""
    if selector.remaining_runs and (packings := list(generate_packings(selector.best, is_thorough=False))):
        yield from selector.evaluate_whole(packings[-1])


def generate_packings(assignment: Assignment, is_thorough: bool = True) -> Iterator[Assignment]:
    """Yield a packing for each higher occupancy whose register budget the webs fit."""
    for waves in range(assignment.budget.waves + 1, assignment.budget.max_waves + 1):
        allocatable = AllocatableRegisters(
            assignment.analysis, register_budget(assignment.function, assignment.target, waves)
        )
        movable_peak = assignment.peak_pressure() - len(assignment.analysis.frozen)
        if movable_peak > allocatable.usable.bit_count():
            return
        candidate = fit_registers(assignment, allocatable, {}, is_thorough) or pack_registers(
            assignment, allocatable, is_thorough
        )
        if candidate is None:
            return
        yield candidate
