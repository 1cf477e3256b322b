"""Scores a candidate again without its VOPD hazards, if they rule out a gain."""

from collections import defaultdict
from collections.abc import Collection

from renamer.regalloc import Assignment
from renamer.search.requests import Scoring
from renamer.search.selector import CandidateSelector

_MAX_ROUNDS = 4
_MIN_LATENCY_GAIN = 0.01
_MIN_VALU_GAIN = 0.002
"""Both are fractions of the whole function's."""


def evaluate_with_repair(selector: CandidateSelector, candidate: Assignment) -> Scoring:
    """As `evaluate_candidate`, and again with barriers in the pairs that add `vopd_source_parity`.

    llc may then form other hazards, so the last round separates every pair that could be one.
    """
    for remaining_rounds in reversed(range(_MAX_ROUNDS + 1)):
        run_count = selector.remaining_runs
        yield from selector.evaluate_candidate(candidate)
        if selector.remaining_runs == run_count or not remaining_rounds:
            return
        hazards = defaultdict(list)
        for hazard in selector.last_cost.find_new_hazards(selector.baseline):
            if hazard.rule == "vopd_source_parity" and hazard.mir_block is not None:
                hazards[hazard.mir_block].append(hazard.instruction)
        if not hazards or not _is_promising(selector, candidate, hazards):
            return
        from renamer.sched.vopd_fusion import separate_pairs, separate_possible_hazards

        previous, candidate = candidate, candidate.copy()
        is_last = remaining_rounds == 1 or selector.remaining_runs <= 2
        for number, instructions in hazards.items():
            block = candidate.analysis.blocks[number]
            separate_pairs(candidate, block, instructions)
            if is_last or candidate.barriers(block) == previous.barriers(block):
                separate_possible_hazards(candidate, block)
        if not candidate.differences(previous):
            return


def _is_promising(selector: CandidateSelector, candidate: Assignment, numbers: Collection[int]) -> bool:
    """Whether the blocks `numbers`, and those rejected with them, gain enough in `selector.last_cost`."""
    best, cost = selector.best_cost, selector.last_cost
    groups = selector.merged_best.differences(candidate)
    rejected = [number for group in groups if not group.isdisjoint(numbers) for number in group]
    latency_gain = sum(max(0, best.block_latency[number] - cost.block_latency[number]) for number in rejected)
    valu_gain = sum(
        max(0, best.block_demand[number].valu - cost.block_demand[number].valu) for number in rejected
    )
    return latency_gain > _MIN_LATENCY_GAIN * best.latency or valu_gain > _MIN_VALU_GAIN * best.demand.valu
