"""Chooses the order and the registers of each hot block together. The gain is modelled, not measured."""

from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from operator import attrgetter

from renamer.analysis import Web
from renamer.analysis.schedule import Schedule
from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.regalloc.bank_solver import BankSolver
from renamer.regalloc.packing import has_high_pressure, pack_under_pressure
from renamer.regalloc.recoloring import assign_banks
from renamer.sched.barriers import BarrierPredicate, allows_barrier, is_memory_boundary, select_barriers
from renamer.sched.scheduler import SchedulingPolicy, schedule_block
from renamer.sched.scoreboard import RegisterPolicy
from renamer.search.repair import evaluate_with_repair
from renamer.search.requests import Scoring, Search
from renamer.search.selector import (
    CandidateSelector,
    compute_run_budget,
)
from renamer.strategies.coalescing import coalesce
from renamer.strategies.exploration import explore_candidates
from renamer.strategies.lru import rename_block
from renamer.target.instruction_classes import InstructionClass

_STEPS_PER_EFFORT = 300
"""The steps to schedule for each unit of `effort`, in each round."""
_MAX_SCHEDULES = 24
_ROUND_COUNT = 4
_MIN_ROUND_COUNT = 2
_MIN_REJECTED_GAIN = 0.005
_REORDERING_RUNS = 2 * _ROUND_COUNT + 1


def rename(
    assignment: Assignment,
    effort: int = 48,
    min_frequency: float = 0.0,
    renaming: bool = True,
    issue_growth: float = 0.05,
) -> Search:
    """Without `renaming`, every value keeps its register.

    `issue_growth` is higher than in `search`, since loads that barriers separate need more waits.
    """

    def may_move(web: Web) -> bool:
        return renaming and web.is_local

    baseline = yield assignment
    if baseline is None:
        for block in assignment.hot_blocks(min_frequency):
            schedule = _reorder(assignment, block, may_move, islice(_generate_policies(0), 2))
            _insert_barriers(assignment, block, schedule, allows_barrier)
        return assignment

    run_count = compute_run_budget(assignment, effort)
    renaming_runs = max(run_count // 3, run_count - _REORDERING_RUNS) if renaming else 0
    selector = CandidateSelector(assignment, baseline, run_count, issue_growth, min_frequency)
    yield from selector.run_stage(explore_candidates, renaming_runs)
    yield from reorder_blocks(selector, effort, may_move)
    return selector.best


def reorder_blocks(
    selector: CandidateSelector, effort: int, may_move: Callable[[Web], bool] = attrgetter("is_local")
) -> Scoring:
    """Schedule the hot blocks in rounds, each from another start point.

    The later rounds pay only under high register pressure, or where a faster block has been rejected.
    """
    blocks, is_register_bound = selector.blocks, has_high_pressure(selector.best)
    starts = _create_start_points(selector.best, blocks, may_move)
    for seed, start in enumerate(islice(cycle(starts), _ROUND_COUNT)):
        may_gain = seed < _MIN_ROUND_COUNT or is_register_bound or selector.rejected_gain > _MIN_REJECTED_GAIN
        if may_gain and selector.can_evaluate:
            yield from _evaluate_orders(selector, start.copy(), blocks, may_move, effort, seed)
    yield from selector.confirm_merged_best()


def schedule_with_barriers(assignment: Assignment, block: Block) -> None:
    """Give `block`, which must have its input order, the best of a few schedules, and fix that order."""
    schedule = _reorder(assignment, block, attrgetter("is_local"), islice(_generate_policies(0), 4))
    _insert_barriers(assignment, block, schedule, allows_barrier)


def _create_start_points(
    renamed: Assignment, blocks: list[Block], may_move: Callable[[Web], bool]
) -> list[Assignment]:
    """The initial assignments for scheduling, which itself renames only at a stall."""
    original = renamed.reset()
    spread, coalesced = renamed.copy(), original.copy()
    repacked = pack_under_pressure(original) if any(map(may_move, original.webs)) else None
    for block in blocks:
        rename_block(spread, block, may_move)
        coalesce(coalesced, block, may_move)
        if repacked:
            coalesce(repacked, block, may_move)
    return [renamed, spread, coalesced, *([repacked] if repacked else [])]


def _evaluate_orders(
    selector: CandidateSelector,
    candidate: Assignment,
    blocks: list[Block],
    may_move: Callable[[Web], bool],
    effort: int,
    seed: int,
) -> Scoring:
    """Schedule `blocks`, dividing `effort` among them by latency, and score the best orders."""
    latencies = selector.baseline.block_latency
    total = sum(latencies.values()) or 1.0
    schedules = {}
    for block in blocks:
        step_budget = int(effort * _STEPS_PER_EFFORT * latencies[block.number] / total)
        schedule_count = step_budget // max(1, len(candidate.order(block)))
        policies = islice(_generate_policies(seed), min(_MAX_SCHEDULES, max(2, schedule_count)))
        schedules[block] = _reorder(candidate, block, may_move, policies)
    for needs_barrier in (allows_barrier, is_memory_boundary):
        candidate = candidate.copy()
        for block, schedule in schedules.items():
            _insert_barriers(candidate, block, schedule, needs_barrier)
        yield from evaluate_with_repair(selector, candidate)


def _generate_policies(seed: int) -> Iterator[SchedulingPolicy]:
    """The two best individual policies, and then every combination of options with random priorities."""
    yield SchedulingPolicy(shares_waits=True, eager=seed == 1)
    yield SchedulingPolicy(by_deadline=True, shares_waits=seed != 1)
    for number in count(_MAX_SCHEDULES * seed):
        by_deadline, eager, shares_waits, best_fit, is_narrow, keeps_stalls = (
            number * 37 >> bit & 1 == 1 for bit in range(6)
        )
        yield SchedulingPolicy(
            by_deadline=by_deadline,
            eager=eager,
            fills_stalls=not keeps_stalls,
            shares_waits=shares_waits,
            jitter=(6, 30, 300)[number % 3],
            seed=number,
            window=48 if is_narrow else SchedulingPolicy.window,
            registers=RegisterPolicy(best_fit=best_fit),
        )


def _reorder(
    assignment: Assignment,
    block: Block,
    may_move: Callable[[Web], bool],
    policies: Iterator[SchedulingPolicy],
) -> Schedule:
    """Apply the order and registers of the shortest schedule to `block`."""
    results = (schedule_block(assignment, block, policy, may_move, keep_order=False) for policy in policies)
    best = min(results, key=lambda result: (result.schedule.length, len(result.moves)))
    assignment.reorder(block, best.schedule.order, best.moves)
    if assignment.target.generation >= 10 and not assignment.target.has_vopd:
        # The scheduler keeps banks only for VOPD, and one new conflict would rule the order out.
        solver = BankSolver(assignment, may_move, may_evict=lambda _: False)
        solver.constrain_sources(block, InstructionClass.VALU)
        assign_banks(assignment, solver.banks, may_move)
    return best.schedule


def _insert_barriers(
    assignment: Assignment, block: Block, schedule: Schedule, needs_barrier: BarrierPredicate
) -> None:
    barriers = select_barriers(assignment.graph(block), schedule.order, schedule.paired, needs_barrier)
    assignment.reorder(block, schedule.order, barriers=barriers)
