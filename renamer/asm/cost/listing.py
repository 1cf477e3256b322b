"""A function's final assembly with its block frequencies, and its cost under a timing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

from renamer.asm.cost.block_summary import (
    COLUMN_COUNT,
    COUNTER_COLUMNS,
    DEMAND_COLUMNS,
    BlockSummary,
    summarize_block,
)
from renamer.asm.cost.counts import Counts
from renamer.asm.cost.decoder import create_decoder
from renamer.asm.cost.function_cost import FunctionCost, sum_columns
from renamer.asm.flow import Flow, compute_flow, compute_mean_stalls
from renamer.asm.hazards import Hazard, scan_hazards
from renamer.asm.instructions import AsmInstruction
from renamer.asm.origins import Origin, match_blocks, match_instructions
from renamer.asm.reader import AsmBlock, AsmFunction
from renamer.asm.resources import Resources
from renamer.mir import Block, Function
from renamer.target import Target
from renamer.target.throughput import UnitDemand
from renamer.target.timing import Timing


class TimedInstruction(NamedTuple):
    instruction: AsmInstruction
    stall: float  # mean cycles before it issues
    issue: int
    origin: Origin | None  # None if there is no MIR


class TimedBlock(NamedTuple):
    """A block of the final assembly. Its cycles are for one execution."""

    number: int
    name: str
    frequency: float
    instructions: list[TimedInstruction]

    @property
    def latency(self) -> float:
        return sum(timed.stall + timed.issue for timed in self.instructions)


class _PartialCost(NamedTuple):
    """The cost of some instructions. The lists have the columns of `BlockSummary`."""

    latency: float
    issue_cycles: float
    weight: float
    static: list[Any]
    weighted: list[Any]


@dataclass(eq=False)
class Listing:
    """The input of a cost model: a function's final assembly, independent of any timing."""

    final: AsmFunction
    target: Target
    frequencies: Mapping[int, float]  # by final block
    resources: Resources
    source: Function | None = None
    lds_waves: int | None = None  # a limit on the waves per SIMD that llc's occupancy ignores

    def cost(self, timing: Timing) -> FunctionCost:
        summaries, stalls = self._simulate(timing)
        parts = []
        by_owner: dict[int, list[_PartialCost]] = (
            {block.number: [] for block in self.source.blocks} if self.source else {}
        )
        for block in self.final.blocks:
            summary = summaries[block.number]
            weight = self.frequencies[block.number] if block.number in stalls else 0.0
            latency = sum(stalls.get(block.number, ())) + sum(summary.issues)
            parts.append(_weigh(weight, latency, summary.issue_bound, summary.totals))
            owners = self._owners.get(block.number, [])
            if len(owners) == 1:
                by_owner[owners[0].number].append(parts[-1])
            elif owners:
                for number, part in _split_by_owner(block, owners, summary, stalls[block.number], weight):
                    by_owner[number].append(part)
        total = _sum_costs(parts)
        blocks = [(number, _sum_costs(owned)) for number, owned in by_owner.items()]
        clause_lengths = [length for summary in summaries.values() for length in summary.clause_lengths]
        occupancy = max(1, self.resources.occupancy)
        return FunctionCost(
            name=self.final.name,
            latency=total.latency,
            issue_cycles=total.issue_cycles,
            waves=timing.waves or min(occupancy, self.lds_waves or occupancy),
            demand=UnitDemand(*total.weighted[DEMAND_COLUMNS]),
            resources=self.resources,
            counts=Counts(*total.static[COUNTER_COLUMNS])._replace(clause_lengths=tuple(clause_lengths)),
            weighted_counts=Counts(*total.weighted[COUNTER_COLUMNS]),
            block_latency={number: part.latency for number, part in blocks},
            block_issue={number: part.issue_cycles for number, part in blocks},
            block_demand={number: UnitDemand(*part.weighted[DEMAND_COLUMNS]) for number, part in blocks},
            block_counts={number: Counts(*part.static[COUNTER_COLUMNS]) for number, part in blocks},
            block_weighted_counts={
                number: Counts(*part.weighted[COUNTER_COLUMNS]) for number, part in blocks
            },
            block_weight={number: part.weight for number, part in blocks},
            hazards=self.hazards,
        )

    @cached_property
    def hazards(self) -> tuple[Hazard, ...]:
        found = scan_hazards(self.final, self.target)
        numbers = {hazard.block for hazard in found} & self._owners.keys() if found else set()
        origins = {
            block.number: match_instructions(block, self._owners[block.number])
            for block in self.final.blocks
            if block.number in numbers
        }
        return tuple(
            replace(hazard, mir_block=origins[hazard.block][hazard.index].block)
            if hazard.block in origins
            else hazard
            for hazard in found
        )

    def timed_blocks(self, timing: Timing) -> list[TimedBlock]:
        summaries, stalls = self._simulate(timing)
        timed = []
        for block in self.final.blocks:
            if block.number not in stalls:
                continue
            owners = self._owners.get(block.number)
            origins = match_instructions(block, owners) if owners else [None] * len(block.instructions)
            issues = summaries[block.number].issues
            instructions = list(
                map(TimedInstruction, block.instructions, stalls[block.number], issues, origins)
            )
            timed.append(TimedBlock(block.number, block.name, self.frequencies[block.number], instructions))
        return timed

    def _simulate(self, timing: Timing) -> tuple[dict[int, BlockSummary], dict[int, Sequence[float]]]:
        """The summary of each block, and the mean stalls of each reachable block."""
        decode, blocks = create_decoder(timing, self.target), self.final.blocks
        spill_vgprs = frozenset(
            register
            for block in blocks
            for instruction in block.instructions
            if instruction.mnemonic == "v_writelane_b32"
            for register in instruction.writes
        )
        summaries = {
            block.number: summarize_block(tuple(block.instructions), decode, spill_vgprs) for block in blocks
        }
        simulators = {number: summary.simulate for number, summary in summaries.items()}
        return summaries, compute_mean_stalls(self._flow, simulators)

    @cached_property
    def _flow(self) -> Flow:
        return compute_flow(self.final.successors(), self.frequencies)

    @cached_property
    def _owners(self) -> dict[int, list[Block]]:
        return match_blocks(self.final, self._flow, self.source) if self.source else {}


def _weigh(weight: float, latency: float, issue_cycles: float, totals: list[int]) -> _PartialCost:
    weighted = [weight * total for total in totals]
    return _PartialCost(weight * latency, weight * issue_cycles, weight, totals, weighted)


def _split_by_owner(
    block: AsmBlock, owners: list[Block], summary: BlockSummary, stalls: Sequence[float], weight: float
) -> Iterator[tuple[int, _PartialCost]]:
    """Divide the cost of a final block between the MIR blocks that llc merged into it."""
    numbers = [origin.block for origin in match_instructions(block, owners)]
    bound_per_issue_cycle = summary.issue_bound / (sum(summary.issues) or 1)
    for owner in dict.fromkeys(owner.number for owner in owners):
        selected = [number == owner for number in numbers]
        issue = sum(compress(summary.issues, selected))
        latency = issue + sum(compress(stalls, selected))
        yield owner, _weigh(weight, latency, issue * bound_per_issue_cycle, summary.sum_rows(selected))


def _sum_costs(parts: Sequence[_PartialCost]) -> _PartialCost:
    if len(parts) == 1:
        return parts[0]
    return _PartialCost(
        sum([part.latency for part in parts], 0.0),
        sum([part.issue_cycles for part in parts], 0.0),
        sum([part.weight for part in parts], 0.0),
        sum_columns([part.static for part in parts], COLUMN_COUNT),
        sum_columns([part.weighted for part in parts], COLUMN_COUNT),
    )
