"""Removes vector copies: forwards and deletes them within blocks, and coalesces them across blocks."""

from collections.abc import Mapping

from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.regalloc.copy_elimination import eliminate_copies
from renamer.regalloc.spill_promotion import promote_spill_slots
from renamer.regalloc.split import sink_copies, split_at_loops
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, Transform, run_search
from renamer.strategies.coalescing import coalesce_blocks

_MAX_ROUNDS = 3
_MIN_PROGRESS = 0.02
_MIN_COPY_FRACTION = 0.002
"""Of the executed instructions. Fewer copies are not worth an llc run."""


def rename(assignment: Assignment, effort: int = 6, min_frequency: float = 0.0, split: bool = True) -> Search:
    """With `split`, a copy in a loop may be replaced by copies at the loop's boundaries."""
    return run_search(assignment, lambda selector: remove_copies(selector, split), effort, min_frequency)


def remove_copies(
    selector: CandidateSelector, split: bool = True, proposals: Mapping[Transform, Assignment] = {}
) -> Scoring:
    """`proposals` are the results of `propose_removals`, if the caller has had llc score them."""
    start = selector.best
    for transform in (
        _eliminate_copies,
        _coalesce_copies,
        *[_promote_spills, _coalesce_within_loops] * split,
    ):
        if selector.best_cost.copy_fraction > _MIN_COPY_FRACTION:
            proposal = proposals.get(transform) if selector.best is start else None
            yield from selector.evaluate_transform(transform, proposal)


def propose_removals(selector: CandidateSelector) -> dict[Transform, Assignment]:
    """The results on `selector.best` of the transforms that do not split."""
    transforms: list[Transform] = [_eliminate_copies, _coalesce_copies]
    return {transform: transform(selector.best.copy(), selector.blocks) for transform in transforms}


def _eliminate_copies(assignment: Assignment, blocks: list[Block]) -> Assignment:
    return eliminate_copies(assignment, blocks, prove=False)


def _promote_spills(assignment: Assignment, blocks: list[Block]) -> Assignment:
    numbers = {block.number for block in blocks}
    candidate = assignment
    for loop in reversed(assignment.analysis.cfg.loops):
        if not numbers.isdisjoint(loop.blocks):
            candidate = promote_spill_slots(candidate, loop)
    return assignment if candidate is assignment else _eliminate_copies(candidate, blocks)


def _coalesce_copies(assignment: Assignment, blocks: list[Block]) -> Assignment:
    best, candidate = assignment, sink_copies(assignment)
    if candidate.analysis is not assignment.analysis:
        candidate = _eliminate_copies(candidate, blocks)
    for _ in range(_MAX_ROUNDS):
        coalesce_blocks(candidate, candidate.hot_blocks(), lambda _: True)
        if candidate.moves:
            candidate = _eliminate_copies(candidate, blocks)
        if _weigh_copies(candidate) > (1 - _MIN_PROGRESS) * _weigh_copies(best):
            break
        best = candidate.copy()
    return best


def _coalesce_within_loops(assignment: Assignment, blocks: list[Block]) -> Assignment:
    numbers = {block.number for block in blocks if assignment.analysis.get_copies(block)}
    loops = [loop for loop in assignment.analysis.cfg.loops if not numbers.isdisjoint(loop.blocks)]
    if not loops:
        return assignment
    candidate = split_at_loops(assignment, loops)
    coalesce_blocks(candidate, candidate.hot_blocks(), lambda _: True)
    candidate = _eliminate_copies(candidate, candidate.hot_blocks())
    return candidate if _weigh_copies(candidate) < _weigh_copies(assignment) else assignment


def _weigh_copies(assignment: Assignment) -> float:
    """The vector registers that are copied in one call of the function."""
    return sum(
        assignment.analysis.frequency(block) * result.width
        for block in assignment.apply().blocks
        for instruction in block.instructions
        if instruction.opcode == "COPY"
        and (result := instruction.operands[0].register)
        and result.is_vector
        and result != instruction.operands[1].register
    )
