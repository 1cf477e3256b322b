"""What a search minimises, and the cost of a combination of blocks from several candidates."""

import math
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from renamer.analysis import Cfg
from renamer.mir import Block
from renamer.target.throughput import UnitDemand, compute_throughput_cycles

if TYPE_CHECKING:
    from renamer.asm import FunctionCost

_TOLERANCE = 1e-9
_LATENCY_WEIGHT = 0.25
"""A gain of 1% in throughput is worth about 3% in latency."""


class Totals(NamedTuple):
    latency: float
    issue_cycles: float
    demand: UnitDemand
    waves: int

    @property
    def throughput_cycles(self) -> float:
        return compute_throughput_cycles(self.latency, self.demand, self.waves)


def get_totals(cost: "FunctionCost") -> Totals:
    return Totals(cost.latency, cost.issue_cycles, cost.demand, cost.waves)


class BlockCosts:
    """The cost of a function in which each block may come from another candidate."""

    def __init__(self, cost: "FunctionCost") -> None:
        self.totals = get_totals(cost)
        self.waves = cost.waves
        self._sources = dict.fromkeys(cost.block_latency, cost)

    def combine(self, cost: "FunctionCost", blocks: Iterable[int]) -> Totals:
        """The totals if `blocks` came from the candidate with `cost`."""
        latency, issue_cycles, demand, waves = self.totals
        for number in blocks:
            old = self._sources[number]
            latency += cost.block_latency[number] - old.block_latency[number]
            issue_cycles += cost.block_issue[number] - old.block_issue[number]
            columns = zip(demand, cost.block_demand[number], old.block_demand[number], strict=True)
            demand = UnitDemand(*(total + added - removed for total, added, removed in columns))
        return Totals(latency, issue_cycles, demand, waves)

    def adopt(self, cost: "FunctionCost", blocks: Collection[int]) -> None:
        self.totals = self.combine(cost, blocks)
        self._sources.update(dict.fromkeys(blocks, cost))


class Objective:
    """A weighted geometric mean of throughput and latency, neither of which may exceed that of `baseline`.

    With `follows_waves` it is throughput alone. If `baseline` is measured, it is the measured time alone.
    """

    def __init__(self, baseline: "FunctionCost", issue_growth: float, follows_waves: bool) -> None:
        self._baseline = baseline
        self._latency_weight = 1 if baseline.is_measured else 0 if follows_waves else _LATENCY_WEIGHT
        self._max_issue = math.inf if baseline.is_measured else baseline.issue_cycles * (1 + issue_growth)
        self._max_latency = baseline.latency if self._latency_weight else math.inf
        self._max_throughput = math.inf if baseline.is_measured else baseline.throughput_cycles

    def compute_score(self, totals: Totals) -> float:
        weight = self._latency_weight
        return math.pow(totals.latency, weight) * math.pow(totals.throughput_cycles, 1 - weight)

    def compute_gain(self, totals: Totals) -> float:
        return 1 - self.compute_score(totals) / (self.compute_score(get_totals(self._baseline)) or 1.0)

    def is_improvement(self, new: Totals, old: Totals, accept_ties: bool) -> bool:
        slack = 1 + _TOLERANCE
        return (
            new.latency < math.inf
            and new.latency <= self._max_latency * slack
            and new.issue_cycles <= self._max_issue * slack
            and new.throughput_cycles <= self._max_throughput * slack
            and self.compute_score(new)
            <= self.compute_score(old) * (slack if accept_ties else 1 - _TOLERANCE)
        )

    def find_excluded_blocks(self, cost: "FunctionCost") -> set[int]:
        """The blocks that gain a hazard, and those whose frequency llc estimates differently."""
        hazards = cost.find_new_hazards(self._baseline)
        return cost.reweighted_blocks(self._baseline) | {hazard.mir_block or 0 for hazard in hazards}

    def compare_blocks(
        self, current: BlockCosts, cost: "FunctionCost", cfg: Cfg, blocks: list[Block]
    ) -> dict[int, float]:
        """For each of `blocks`, the change in score if it alone came from the candidate with `cost`."""
        score, excluded = self.compute_score(current.totals), self.find_excluded_blocks(cost)
        changes = {}
        for block, affected in zip(
            blocks, extend_with_successors(cfg, [{block.number} for block in blocks]), strict=True
        ):
            is_allowed = cost.latency < math.inf and excluded.isdisjoint(affected)
            changes[block.number] = (
                self.compute_score(current.combine(cost, affected)) - score if is_allowed else math.inf
            )
        return changes


def extend_with_successors(cfg: Cfg, groups: list[set[int]]) -> list[set[int]]:
    """Each group with its unchanged successors, which may wait for a load that the group issues."""
    owner = {number: index for index, group in enumerate(groups) for number in group}
    affected = [set(group) for group in groups]
    for number in cfg.order:
        for successor in cfg.successors[number]:
            if number in owner and successor not in owner:
                owner[successor] = owner[number]
                affected[owner[number]].add(successor)
    return affected
