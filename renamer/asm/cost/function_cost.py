"""The modelled cost of one function."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from renamer.asm.cost.counts import COUNTER_NAMES, Counts
from renamer.asm.hazards import Hazard
from renamer.asm.resources import Resources
from renamer.target.throughput import UnitDemand, compute_throughput_cycles

_WEIGHT_TOLERANCE = 0.005


@dataclass(frozen=True)
class FunctionCost:
    """Cycles are modelled, for one call of the function, without its callees.

    The `block_` fields are by MIR block number, and are empty if there is no MIR. Each adds up to the
    function's figure.
    """

    name: str
    latency: float  # one wave alone
    issue_cycles: float  # what remains when other waves hide every stall
    waves: int  # per SIMD, for `throughput_cycles`
    demand: UnitDemand
    resources: Resources
    counts: Counts[int]
    weighted_counts: Counts[float]
    block_latency: dict[int, float] = field(repr=False)
    block_issue: dict[int, float] = field(repr=False)
    block_demand: dict[int, UnitDemand] = field(repr=False)
    block_counts: dict[int, Counts[int]] = field(repr=False)
    block_weighted_counts: dict[int, Counts[float]] = field(repr=False)
    block_weight: dict[int, float] = field(repr=False)  # the frequency of the final blocks that contain it
    hazards: tuple[Hazard, ...] = field(repr=False)
    is_measured: bool = False  # whether `latency` is a time from the user's benchmark

    @property
    def throughput_cycles(self) -> float:
        """Cycles per wave when `waves` waves share a SIMD. A measured time stands for both figures."""
        if self.is_measured:
            return self.latency
        return compute_throughput_cycles(self.latency, self.demand, self.waves)

    @property
    def busiest_unit(self) -> str:
        """The name of a field of `UnitDemand`."""
        return self.demand.busiest_unit

    @property
    def copy_fraction(self) -> float:
        """The fraction of the executed instructions that are copies, AGPR moves or spills."""
        counts = self.weighted_counts
        return (counts.copies + counts.agpr_moves + counts.spills) / (counts.instructions or 1)

    def with_time(self, time: float) -> "FunctionCost":
        """The cost with a `time` from the user's benchmark in place of the modelled cycles."""
        return replace(self, latency=time, is_measured=True)

    def find_new_hazards(self, baseline: "FunctionCost") -> list[Hazard]:
        """The instances of each rule in each MIR block that has more of them than it has in `baseline`."""
        key = attrgetter("rule", "mir_block")
        added = Counter(map(key, self.hazards)) - Counter(map(key, baseline.hazards))
        return [hazard for hazard in self.hazards if key(hazard) in added]

    def loses_resources_to(self, baseline: "FunctionCost") -> bool:
        ours, theirs = self.resources, baseline.resources
        return ours.occupancy < theirs.occupancy or ours.scratch > theirs.scratch

    def reweighted_blocks(self, baseline: "FunctionCost") -> set[int]:
        """The MIR blocks whose frequency, as llc estimates it, differs from that in `baseline`."""
        weights = baseline.block_weight
        return {
            number
            for number, weight in self.block_weight.items()
            if weight and weights.get(number) and abs(weight / weights[number] - 1) > _WEIGHT_TOLERANCE
        }

    def weighted_like(self, baseline: "FunctionCost") -> "FunctionCost":
        """The cost with the block frequencies of `baseline`.

        llc estimates new probabilities when it duplicates a tail or removes a branch. A loop then appears
        to run more or less often, which is not an effect of the change.
        """
        if not (changed := self.reweighted_blocks(baseline)):
            return self
        latency, issue = dict(self.block_latency), dict(self.block_issue)
        demand, counts = dict(self.block_demand), dict(self.block_weighted_counts)
        for number in changed:
            scale = baseline.block_weight[number] / self.block_weight[number]
            latency[number] *= scale
            issue[number] *= scale
            demand[number] = UnitDemand(*(scale * cycles for cycles in demand[number]))
            counts[number] = Counts._make([*(scale * count for count in counts[number][:-1]), ()])
        return replace(
            self,
            latency=sum(latency.values()),
            issue_cycles=sum(issue.values()),
            demand=sum_demands(demand.values()),
            weighted_counts=Counts(*sum_columns((row[:-1] for row in counts.values()), len(COUNTER_NAMES))),
            block_latency=latency,
            block_issue=issue,
            block_demand=demand,
            block_weighted_counts=counts,
        )

    def __repr__(self) -> str:
        cycles = f"throughput {self.throughput_cycles:.6g}, latency {self.latency:.6g}"
        return f"<FunctionCost of {self.name}: {cycles}>"


def sum_demands(demands: Iterable[UnitDemand]) -> UnitDemand:
    return UnitDemand(*sum_columns(demands, len(UnitDemand._fields)))


def sum_columns(rows: Iterable[Sequence[float]], column_count: int) -> list[Any]:
    return list(map(sum, zip(*rows, strict=True))) or [0] * column_count
