"""The pipelines with which `search` generates candidates after its first batch."""

from collections.abc import Iterator
from itertools import count
from random import Random

from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.sched.scheduler import SchedulingPolicy, schedule_block
from renamer.sched.scoreboard import RegisterPolicy
from renamer.strategies.coalescing import coalesce
from renamer.strategies.lru import rename_block
from renamer.strategies.pipelines import BlockPass, CandidatePipeline, MayMove, StartPoint
from renamer.target.register_banks import BANK_COUNT

_RANDOM_BATCH_SIZE = 3


def generate_batches() -> Iterator[list[CandidatePipeline]]:
    """An infinite sequence, by descending marginal gain."""
    original, packed, merged_best = StartPoint
    by_height = _create_scheduling_pass(SchedulingPolicy())
    by_deadline = _create_scheduling_pass(SchedulingPolicy(by_deadline=True))
    eager = _create_scheduling_pass(SchedulingPolicy(by_deadline=True, eager=True))
    yield [
        CandidatePipeline(original, [rename_block, by_height]),
        CandidatePipeline(original, [coalesce, by_deadline], is_cross_block=True),
        CandidatePipeline(original, [eager]),
        CandidatePipeline(packed, [by_height]),
        CandidatePipeline(original, [_rename_within_banks, by_deadline]),
    ]
    yield [
        CandidatePipeline(merged_best, [coalesce], is_cross_block=True),
        CandidatePipeline(packed, [coalesce, by_deadline], is_cross_block=True),
        CandidatePipeline(merged_best, [by_deadline], is_cross_block=True),
    ]
    for first_seed in count(0, _RANDOM_BATCH_SIZE):
        yield list(map(_create_random_pipeline, range(first_seed, first_seed + _RANDOM_BATCH_SIZE)))


def _create_random_pipeline(seed: int) -> CandidatePipeline:
    random = Random(seed)
    passes = [_create_perturbation_pass(random, (0.5, 0.15, 0.3)[seed % 3])]
    if seed % 4:
        passes += [coalesce, _create_scheduling_pass(_create_random_policy(random))]
    return CandidatePipeline(StartPoint.MERGED_BEST, passes, is_cross_block=seed % 4 == 3)


def _create_scheduling_pass(policy: SchedulingPolicy) -> BlockPass:
    return lambda assignment, block, may_move: schedule_block(
        assignment, block, policy, may_move, keep_order=True
    )


def _create_random_policy(random: Random) -> SchedulingPolicy:
    by_deadline, eager, fills_stalls, best_fit, is_narrow = (random.random() < 0.5 for _ in range(5))
    return SchedulingPolicy(
        by_deadline=by_deadline,
        eager=eager and by_deadline,
        fills_stalls=fills_stalls,
        window=48 if is_narrow else SchedulingPolicy.window,
        registers=RegisterPolicy(best_fit=best_fit),
    )


def _rename_within_banks(assignment: Assignment, block: Block, may_move: MayMove) -> None:
    rename_block(assignment, block, may_move, BANK_COUNT if assignment.target.has_vopd else 1)


def _create_perturbation_pass(random: Random, probability: float) -> BlockPass:
    """Random moves reach changes in llc's schedule and VOPD pairing that no estimate predicts."""

    def move_random_webs(assignment: Assignment, block: Block, may_move: MayMove) -> None:
        for web in assignment.webs_in(block):
            if random.random() < probability and may_move(web) and (free := assignment.free_registers(web)):
                assignment.move(web, random.choice(free))

    return move_random_webs
