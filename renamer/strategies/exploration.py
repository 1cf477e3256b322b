"""Evaluates the candidate pipelines in batches, for as long as they pay."""

from collections.abc import Iterator
from functools import cached_property

from renamer.regalloc import Assignment
from renamer.regalloc.packing import pack_under_pressure
from renamer.search.repair import evaluate_with_repair
from renamer.search.requests import Scoring
from renamer.search.selector import CandidateSelector
from renamer.strategies.lru import rename_block
from renamer.strategies.pipelines import CandidatePipeline, StartPoint, create_move_filter

_MIN_PROGRESS = 0.01
"""The gain that resets the count of batches without progress."""
_RUNS_PER_STALL, _THOROUGH_RUNS_PER_STALL = 32, 12
"""One batch may go without progress for each this many runs in the budget."""
_GAIN_PER_EXTRA_STALL, _MAX_STALL_FACTOR = 0.04, 4
_LATENCY_WEIGHT = 0.25


def explore_candidates(selector: CandidateSelector) -> Scoring:
    """The stage for passes that favour gain over time: it tolerates more batches without progress."""
    explorer = Explorer(selector, tuples=True, cross_block=True)
    yield from explorer.run(explorer.generate_batch(), _THOROUGH_RUNS_PER_STALL)
    yield from selector.confirm_merged_best()


def _generate_batches() -> Iterator[list[CandidatePipeline]]:
    """The first batch finds most of the gain, and needs neither the scheduler nor its import."""
    starts = StartPoint.ORIGINAL, StartPoint.PACKED
    yield [CandidatePipeline(start, [rename_block], is_cross_block=True) for start in starts]
    from renamer.strategies.candidates import generate_batches

    yield from generate_batches()


class Explorer:
    def __init__(self, selector: CandidateSelector, tuples: bool, cross_block: bool) -> None:
        self._selector, self._original = selector, selector.merged_best
        self._tuples, self._cross_block = tuples, cross_block
        self._batches = _generate_batches()

    def generate_batch(self) -> list[Assignment]:
        """The next candidates, which do not depend on each other's costs."""
        if self._selector.merged_best.analysis is not self._original.analysis:  # it has gained a wave
            return []
        pipelines = next(self._batches)[: max(1, self._selector.remaining_runs - 1)]  # one run confirms
        return [candidate for candidate in map(self._create_candidate, pipelines) if candidate]

    def run(self, batch: list[Assignment], runs_per_stall: int = _RUNS_PER_STALL) -> Scoring:
        """Evaluate `batch` and its successors. The result is not confirmed."""
        selector, run_count = self._selector, self._selector.remaining_runs
        start_gain = progress_gain = self._get_gain()
        stall_count = 0
        while batch:
            yield from selector.prefetch_costs(batch)
            for candidate in batch:
                yield from evaluate_with_repair(selector, candidate)
            gain, stall_count = self._get_gain(), stall_count + 1
            if gain - progress_gain >= _MIN_PROGRESS:
                progress_gain, stall_count = gain, 0
            factor = min(_MAX_STALL_FACTOR, 1 + (gain - start_gain) / _GAIN_PER_EXTRA_STALL)
            max_stall_count = max(1, round(factor * run_count / runs_per_stall))
            if not selector.can_evaluate or stall_count >= max_stall_count:
                break
            batch = self.generate_batch()

    def _get_gain(self) -> float:
        """It includes latency gains that were rejected, since another candidate may obtain them."""
        return max(_LATENCY_WEIGHT * self._selector.gain, self._selector.score_gain)

    @cached_property
    def _packed(self) -> Assignment | None:
        return pack_under_pressure(self._original) if self._tuples and self._cross_block else None

    def _create_candidate(self, pipeline: CandidatePipeline) -> Assignment | None:
        starts = {StartPoint.ORIGINAL: self._original, StartPoint.MERGED_BEST: self._selector.merged_best}
        start = self._packed if pipeline.start is StartPoint.PACKED else starts[pipeline.start]
        if start is None:
            return None
        candidate = start.copy()
        locked_blocks: set[int] = set()
        is_cross_block = self._cross_block and pipeline.is_cross_block
        may_move = create_move_filter(locked_blocks, self._tuples, is_cross_block)
        for block in self._selector.blocks:
            for block_pass in pipeline.passes:
                block_pass(candidate, block, may_move)
            locked_blocks.add(block.number)
        return candidate
