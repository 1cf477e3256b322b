"""The default pass: scores many renamings by llc's output, and keeps the best for each block.

The modules of the optional stages are imported on first use, since most functions need few of them.
"""

from collections.abc import Generator, Iterable
from functools import partial
from typing import Any, NamedTuple

from renamer.analysis import Web
from renamer.regalloc import Assignment
from renamer.search.requests import Request, Scoring, Search
from renamer.search.selector import CandidateSelector, compute_run_budget
from renamer.strategies.compact import raise_occupancy
from renamer.strategies.exploration import Explorer

_MIN_COPY_FRACTION = 0.01
_HIGH_COPY_FRACTION = 0.03
"""From here on, removing copies is likely to pay, which would outdate the other stages' candidates."""
_MIN_COPY_GAIN = 0.002
_MIN_GAIN = 0.0005
"""A smaller gain does not justify a change, nor the llc run and the proof that it takes."""
_MIN_GAIN_TO_REFINE = 0.02


def rename(
    assignment: Assignment,
    effort: int = 48,
    min_frequency: float = 0.0,
    tuples: bool = True,
    cross_block: bool = True,
    issue_growth: float = 0.01,
) -> Search:
    """`effort` bounds the candidates, so that a result repeats on any machine.

    `issue_growth` is the fraction by which issue cycles may grow in exchange for lower latency.
    """
    baseline = yield assignment
    if baseline is None:
        from renamer.strategies import guided

        guided.rename(assignment, min_frequency, tuples=tuples, cross_block=cross_block)
        return assignment
    run_count = compute_run_budget(assignment, effort)
    selector = CandidateSelector(assignment, baseline, run_count, issue_growth, min_frequency)
    is_unrestricted = tuples and cross_block
    bank_runs = run_count // 8 if is_unrestricted and assignment.target.generation >= 10 else 0
    prefetch = partial(_prefetch_first_candidates, selector, tuples, cross_block, bool(bank_runs))
    first = None
    if is_unrestricted and run_count // 6 and baseline.copy_fraction >= _MIN_COPY_FRACTION:
        from renamer.strategies.copies import propose_removals, remove_copies

        removals = propose_removals(selector) if baseline.copy_fraction < _HIGH_COPY_FRACTION else {}
        first = (yield from prefetch(removals.values())) if removals else None
        branch = selector.fork(run_count // 6)
        yield from remove_copies(branch, split=False, proposals=removals)
        # Any change outdates the candidates that have been scored, so it must be worth another run.
        selector.join(branch, _MIN_COPY_GAIN if removals else 0)
    if is_unrestricted:
        yield from selector.run_stage(raise_occupancy, run_count // 12)
    if first is None or selector.best is not assignment:
        first = yield from prefetch(())

    available, start_gain = selector.remaining_runs, selector.score_gain
    yield from selector.run_stage(
        lambda _: first.explorer.run(first.renamings), available - run_count // 6 - bank_runs, confirm=False
    )
    if has_gained := selector.score_gain - start_gain >= _MIN_GAIN_TO_REFINE:
        yield from selector.confirm_merged_best()
        yield from selector.run_stage(
            _revert_unprofitable_moves, min(run_count // 6, (available - selector.remaining_runs) // 2)
        )
    if bank_runs:
        from renamer.strategies.bank_renaming import rename_for_banks, rename_if_promising

        stage = partial(rename_if_promising, proposals=first.bank_renamings)
        yield from selector.run_stage(rename_for_banks if has_gained else stage, bank_runs, confirm=False)
    if (
        max(selector.score_gain, selector.confirmed_gain) < _MIN_GAIN
        and selector.best_cost.waves == baseline.waves
    ):
        return assignment
    if _is_worth_confirming(selector):
        yield from selector.confirm_merged_best(accept_ties=True, is_final=True)
    return selector.best


def _is_worth_confirming(selector: CandidateSelector) -> bool:
    """Whether `merged_best` is faster than the best whole candidate, or has under half of its moves."""
    has_fewer_moves = 2 * len(selector.merged_best.moves) < len(selector.best.moves)
    return has_fewer_moves or selector.score_gain - selector.confirmed_gain >= _MIN_GAIN / 2


class _FirstCandidates(NamedTuple):
    explorer: Explorer
    renamings: list[Assignment]
    bank_renamings: list[Assignment]


def _prefetch_first_candidates(
    selector: CandidateSelector,
    tuples: bool,
    cross_block: bool,
    with_banks: bool,
    others: Iterable[Assignment],
) -> Generator[Request, Any, _FirstCandidates]:
    """One llc run scores the first candidates of every stage. Most functions need no others."""
    explorer, bank_renamings = Explorer(selector, tuples, cross_block), []
    renamings = explorer.generate_batch()
    if with_banks:
        from renamer.strategies.bank_renaming import propose_renamings

        bank_renamings = propose_renamings(selector)
    yield from selector.prefetch_costs([*others, *renamings, *bank_renamings])
    return _FirstCandidates(explorer, renamings, bank_renamings)


def _revert_unprofitable_moves(selector: CandidateSelector) -> Scoring:
    """Revert half of each block's moves, then a quarter, and so on, where the cost does not rise."""
    for part_count in (2, 4, 8, 16):
        for part in range(part_count):
            if not selector.can_evaluate:
                break
            candidate = selector.merged_best.copy()
            by_block: dict[int, list[Web]] = {}
            for web, _ in candidate.moves:
                by_block.setdefault(web.blocks[0], []).append(web)
            for webs in by_block.values():
                chosen = webs[len(webs) * part // part_count : len(webs) * (part + 1) // part_count]
                for web in chosen + chosen[::-1]:
                    if candidate.can_move(web, web.home):
                        candidate.move(web, web.home)
            yield from selector.evaluate_candidate(candidate, accept_ties=True)
    yield from selector.confirm_merged_best(accept_ties=True)
