"""Runs every built-in optimisation, and keeps each change that improves llc's code in the model."""

from functools import partial

from renamer.regalloc import Assignment
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, Stage, run_search
from renamer.strategies.banks import optimize_banks
from renamer.strategies.compact import raise_occupancy
from renamer.strategies.copies import remove_copies
from renamer.strategies.exploration import explore_candidates
from renamer.strategies.pressure import lower_pressure
from renamer.strategies.reschedule import reorder_blocks
from renamer.strategies.scalars import rename_scalars
from renamer.strategies.waits import place_waits


def rename(
    assignment: Assignment,
    effort: int = 64,
    min_frequency: float = 0.0,
    issue_growth: float = 0.05,
    llc: bool = True,
    copies: bool = True,
    pressure: bool = True,
    search: bool = True,
    reschedule: bool = True,
    scalars: bool = True,
    banks: bool = True,
    waits: bool = True,
) -> Search:
    """Each boolean option enables one stage. `llc` also starts from llc's other scheduler settings."""
    stages: list[tuple[bool, Stage, float]] = [
        (llc, partial(_try_llc_schedules, removes_copies=copies), 0.3),
        (copies and not llc, remove_copies, 0.1),
        (pressure, raise_occupancy, 0.04),
        (pressure, lower_pressure, 0.06),
        (search, explore_candidates, 0.5),
        (reschedule, partial(reorder_blocks, effort=effort), 0.15),
        (scalars, rename_scalars, 0.03),
        (banks, optimize_banks, 0.12),
        (waits, place_waits, 0.1),
    ]

    def run_stages(selector: CandidateSelector) -> Scoring:
        run_count = selector.remaining_runs
        for is_enabled, stage, fraction in stages:
            if is_enabled:
                yield from selector.run_stage(stage, max(2, round(fraction * run_count)))

    return run_search(assignment, run_stages, effort, min_frequency, issue_growth)


def _try_llc_schedules(selector: CandidateSelector, removes_copies: bool) -> Scoring:
    """Keep the input or llc's best other schedule, whichever is better once its copies are removed."""
    original, branch = selector.best, selector.fork(selector.remaining_runs * 2 // 3)
    # Only as the first pass, since the other schedules lack the changes of an earlier one.
    for schedule in original.get_llc_schedules() if original.is_identity else ():
        yield from branch.evaluate_whole(schedule)
    if removes_copies:
        yield from remove_copies(selector)
    if removes_copies and branch.best is not original:
        yield from remove_copies(branch)
    selector.join(branch)
