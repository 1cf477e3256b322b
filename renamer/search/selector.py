"""Scores candidates by llc's output, and keeps the best version of each block."""

from collections.abc import Callable, Generator, Iterable
from copy import copy
from typing import TYPE_CHECKING, Any

from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.search.objective import BlockCosts, Objective, extend_with_successors, get_totals
from renamer.search.requests import FinalCandidate, Request, Scoring, Search

if TYPE_CHECKING:
    from renamer.asm import FunctionCost

Transform = Callable[[Assignment, list[Block]], Assignment]

_FULL_EFFORT_STEPS = 4000
_MIN_RUN_COUNT = 4
_NEGLIGIBLE_FRACTION = 0.005
_MIN_RETRY_GAIN = 0.0005


def compute_run_budget(assignment: Assignment, effort: int) -> int:
    """The number of llc runs: `effort`, reduced in proportion to size for a very large function."""
    step_count = len(assignment.analysis.steps.all)
    return min(max(0, effort), max(_MIN_RUN_COUNT, effort * _FULL_EFFORT_STEPS // step_count))


def run_search(
    assignment: Assignment, stage: "Stage", effort: int, min_frequency: float, issue_growth: float = 0.05
) -> Search:
    """A pass of one stage. Without llc it changes nothing."""
    baseline = yield assignment
    if baseline is None:
        return assignment
    selector = CandidateSelector(
        assignment, baseline, compute_run_budget(assignment, effort), issue_growth, min_frequency
    )
    yield from stage(selector)
    yield from selector.confirm_merged_best()
    return selector.best


def _select_significant_blocks(
    assignment: Assignment, baseline: "FunctionCost", min_frequency: float
) -> list[int]:
    """Blocks by descending frequency, without the cheapest ones whose total latency is negligible."""
    latencies = baseline.block_latency
    allowance = sum(latencies.values()) * _NEGLIGIBLE_FRACTION
    negligible = set()
    for number in sorted(latencies, key=latencies.__getitem__):
        allowance -= latencies[number]
        if allowance < 0:
            break
        negligible.add(number)
    return [block.number for block in assignment.hot_blocks(min_frequency) if block.number not in negligible]


class CandidateSelector:
    """Its methods are generators, to be used with `yield from` inside a search.

    `best` is never worse than `baseline` in throughput, latency, occupancy, scratch or hazards.
    """

    def __init__(
        self,
        start: Assignment,
        baseline: "FunctionCost",
        run_count: int,
        issue_growth: float = 0.05,
        min_frequency: float = 0.0,
    ) -> None:
        self._block_numbers = _select_significant_blocks(start, baseline, min_frequency)
        self._objective = Objective(baseline, issue_growth, follows_waves=start.timing.waves is not None)
        self.baseline = baseline
        self.remaining_runs = run_count
        self.best, self.best_cost = start, baseline
        """The best candidate that has been scored as a whole."""
        self.last_cost = baseline
        """That of the candidate that was scored last."""
        self.merged_best = start
        """The best blocks of all candidates. The combination may not have been scored."""
        self._merged_cost = BlockCosts(baseline)
        self._min_latency = dict(baseline.block_latency)
        self._prefetched: dict[Assignment, FunctionCost] = {}

    @property
    def blocks(self) -> list[Block]:
        """The blocks of `best.function` that are worth improving, hottest first."""
        return [self.best.analysis.blocks[number] for number in self._block_numbers]

    @property
    def can_evaluate(self) -> bool:
        """Whether a run remains for another candidate. One is reserved to confirm `merged_best`."""
        return self.remaining_runs > (self.merged_best is not self.best)

    @property
    def gain(self) -> float:
        """The fraction of latency that the best version of each block saves, ignoring the other limits."""
        return 1 - sum(self._min_latency.values()) / (sum(self.baseline.block_latency.values()) or 1.0)

    @property
    def score_gain(self) -> float:
        """The fraction of the baseline's score that `merged_best` saves."""
        return self._objective.compute_gain(self._merged_cost.totals)

    @property
    def confirmed_gain(self) -> float:
        """As `score_gain`, for `best`."""
        return self._objective.compute_gain(get_totals(self.best_cost))

    @property
    def rejected_gain(self) -> float:
        """The fraction of the latency of `merged_best` that rejected versions of its blocks would save."""
        return 1 - sum(self._min_latency.values()) / (self._merged_cost.totals.latency or 1.0)

    def prefetch_costs(self, candidates: Iterable[Assignment]) -> Scoring:
        """Score `candidates` in one llc run, so that evaluating them, unchanged, needs no further run."""
        first_equal: dict[Assignment, Assignment] = {}
        for candidate in candidates:
            if _is_same_code(candidate, self.best):
                self._prefetched[candidate] = self.best_cost
            elif candidate not in self._prefetched and not _is_same_code(candidate, self.merged_best):
                equal = (other for other in first_equal if _is_same_code(candidate, other))
                first_equal[candidate] = next(equal, candidate)
        distinct = list(dict.fromkeys(first_equal.values()))[: self.remaining_runs]
        if len(first_equal) > 1 and distinct:
            costs = dict(zip(distinct, (yield distinct), strict=True))
            self._prefetched.update(
                (candidate, costs[equal]) for candidate, equal in first_equal.items() if equal in costs
            )

    def evaluate_candidate(self, candidate: Assignment, accept_ties: bool = False) -> Scoring:
        """Score a copy of `merged_best`, and adopt from it each group of blocks that it improves."""
        is_stale = candidate.analysis is not self.merged_best.analysis  # `best` has gained a wave since
        groups = [] if is_stale else self.merged_best.differences(candidate)
        if not groups or not self.can_evaluate:
            return
        cost = yield from self._score_candidate(candidate, accept_ties)
        if cost.is_measured or cost.waves != self._merged_cost.waves:
            if self.best is candidate:
                self._reset_merged_best()
            return
        merged = self.merged_best.copy()
        adopted = self._adopt_groups(cost, groups, accept_ties)
        for group in adopted:
            merged.adopt(candidate, group)
        if adopted:
            self.merged_best = candidate if len(adopted) == len(groups) else merged

    def evaluate_transform(self, transform: Transform, candidate: Assignment | None = None) -> Scoring:
        """Score `transform` of `best` on `blocks`, and then on those alone that it improves.

        Unlike a candidate, its result may have other instructions, and so other webs, than `best`.
        `candidate` is its result on `blocks`, if the caller has computed that.
        """
        yield from self.confirm_merged_best()
        start, start_cost, blocks = self.best, self._merged_cost, self.blocks
        for _ in range(min(2, self.remaining_runs) if blocks else 0):
            candidate = candidate or transform(start.copy(), blocks)
            if _is_same_code(candidate, start):
                break
            cost = yield from self._score_candidate(candidate, accept_ties=False)
            changes = self._objective.compare_blocks(start_cost, cost, start.analysis.cfg, blocks)
            blocks = [block for block in blocks if changes[block.number] < 0]
            if cost.is_measured or not blocks or max(changes.values()) <= 0:
                break
            score = self._objective.compute_score(start_cost.totals)
            if -sum(changes[block.number] for block in blocks) < _MIN_RETRY_GAIN * score:
                break
            candidate = None
        self._reset_merged_best()

    def evaluate_whole(self, candidate: Assignment) -> Scoring:
        """Score `candidate` once, and keep it as a whole if it is better than `best`."""
        yield from self.confirm_merged_best()
        if self.remaining_runs:
            yield from self._score_candidate(candidate, accept_ties=False)
            self._reset_merged_best()

    def fork(self, run_count: int) -> "CandidateSelector":
        """A selector that continues from `best` with `run_count` of the remaining runs, until `join`."""
        branch = copy(self)
        branch._min_latency, branch.remaining_runs = dict(self._min_latency), run_count
        self.remaining_runs -= run_count
        branch._reset_merged_best()
        return branch

    def join(self, branch: "CandidateSelector", min_gain: float = 0.0) -> None:
        """Keep the result of `branch` if it is better by `min_gain`, and take back its unused runs."""
        self.remaining_runs += branch.remaining_runs
        if branch.confirmed_gain - self.confirmed_gain >= min_gain and self._objective.is_improvement(
            get_totals(branch.best_cost), get_totals(self.best_cost), False
        ):
            self.best, self.best_cost = branch.best, branch.best_cost
            self._reset_merged_best()

    def run_stage(self, stage: "Stage", max_runs: int, confirm: bool = True) -> Scoring:
        """Run `stage` with at most `max_runs` of the remaining runs, and confirm its result."""
        reserved = max(0, self.remaining_runs - max_runs)
        self.remaining_runs -= reserved
        yield from stage(self)
        if confirm:
            yield from self.confirm_merged_best()
        self.remaining_runs += reserved

    def confirm_merged_best(self, accept_ties: bool = False, is_final: bool = False) -> Scoring:
        """Score `merged_best` as a whole, and revert it to `best` unless it is an improvement."""
        if self.remaining_runs and self.merged_best.differences(self.best):
            yield from self._score_candidate(self.merged_best, accept_ties, is_final)
        self._reset_merged_best()

    def _reset_merged_best(self) -> None:
        if self.best_cost.resources.occupancy > max(
            self.baseline.resources.occupancy, self.best.budget.waves
        ):
            self.best = self.best.update_budget()
        self.merged_best, self._merged_cost = self.best, BlockCosts(self.best_cost)

    def _adopt_groups(
        self, cost: "FunctionCost", groups: list[set[int]], accept_ties: bool
    ) -> list[set[int]]:
        if cost.loses_resources_to(self.baseline):
            return []
        excluded = self._objective.find_excluded_blocks(cost)
        adopted = []
        for group, affected in zip(
            groups, extend_with_successors(self.best.analysis.cfg, groups), strict=True
        ):
            if not excluded.isdisjoint(affected):
                continue
            if sum(cost.block_latency[number] - self._min_latency[number] for number in affected) < 0:
                self._min_latency.update((number, cost.block_latency[number]) for number in affected)
            current, combined = self._merged_cost.totals, self._merged_cost.combine(cost, affected)
            if self._objective.is_improvement(combined, current, accept_ties):
                self._merged_cost.adopt(cost, affected)
                adopted.append(group)
        return adopted

    def _score_candidate(
        self, candidate: Assignment, accept_ties: bool, is_final: bool = False
    ) -> Generator[Request, Any, "FunctionCost"]:
        self.remaining_runs -= 1
        if candidate not in self._prefetched:
            self._prefetched[candidate] = yield FinalCandidate(candidate) if is_final else candidate
        cost = self._prefetched.pop(candidate)
        self.last_cost = cost
        is_allowed = not self._objective.find_excluded_blocks(cost) and not cost.loses_resources_to(
            self.baseline
        )
        if is_allowed and self._objective.is_improvement(
            get_totals(cost), get_totals(self.best_cost), accept_ties
        ):
            self.best, self.best_cost = candidate, cost
        return cost


Stage = Callable[[CandidateSelector], Scoring]
"""A part of a search: it has the selector evaluate candidates."""


def _is_same_code(first: Assignment, second: Assignment) -> bool:
    return first.analysis is second.analysis and not first.differences(second)
