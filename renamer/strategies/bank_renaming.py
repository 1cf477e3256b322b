"""The part of `banks` that only renames, which `search` runs too."""

from collections.abc import Callable

from renamer.analysis import Web
from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.regalloc.bank_solver import BankSolver
from renamer.regalloc.recoloring import assign_banks
from renamer.sched.vopd_fusion import constrain_fusion
from renamer.sched.vopd_pairs import VopdPairs
from renamer.search.repair import evaluate_with_repair
from renamer.search.requests import Scoring
from renamer.search.selector import CandidateSelector
from renamer.target.instruction_classes import InstructionClass

_MIN_GAIN = 0.0005
"""The fraction of the function's VALU cycles that justifies work on a block."""
_MIN_PROPOSAL_GAIN = 0.005


def rename_for_banks(selector: CandidateSelector) -> Scoring:
    """The part that keeps the order and the operands of every instruction."""
    yield from _evaluate_renaming(selector, selector.merged_best, forms_pairs=False)
    if selector.best.moves and _has_matrix_conflicts(selector):
        # Earlier moves fragment the registers, so the tuples may fit only the allocator's own layout.
        yield from _evaluate_renaming(selector, selector.best.reset(), forms_pairs=False)
    yield from _evaluate_renaming(selector, selector.merged_best, forms_pairs=True)
    # Webs that cross blocks tie those blocks into one choice, so the last candidate moves only local webs.
    yield from _evaluate_renaming(selector, selector.merged_best, forms_pairs=True, is_cross_block=False)
    yield from selector.confirm_merged_best()


def propose_renamings(selector: CandidateSelector) -> list[Assignment]:
    """The first candidates of `rename_for_banks`, each from `merged_best`."""
    candidates = (_create_renaming(selector, selector.merged_best, pairs) for pairs in (False, True))
    return [candidate for candidate in candidates if candidate]


def rename_if_promising(selector: CandidateSelector, proposals: list[Assignment]) -> Scoring:
    """Evaluate `proposals`. Continue with `rename_for_banks` if they gain, or if matrix sources conflict."""
    start_gain = selector.score_gain
    for candidate in proposals:
        yield from evaluate_with_repair(selector, candidate)
    if selector.score_gain - start_gain >= _MIN_PROPOSAL_GAIN or _has_matrix_conflicts(selector):
        yield from rename_for_banks(selector)


def _has_matrix_conflicts(selector: CandidateSelector) -> bool:
    cost = selector.best_cost
    return bool(cost.demand.matrix) and cost.weighted_counts.bank_conflicts > _MIN_GAIN * cost.demand.valu


def _evaluate_renaming(
    selector: CandidateSelector, start: Assignment, forms_pairs: bool, is_cross_block: bool = True
) -> Scoring:
    if selector.can_evaluate and (
        candidate := _create_renaming(selector, start, forms_pairs, is_cross_block)
    ):
        yield from evaluate_with_repair(selector, candidate)


def _create_renaming(
    selector: CandidateSelector, start: Assignment, forms_pairs: bool, is_cross_block: bool = True
) -> Assignment | None:
    blocks = select_blocks(selector, with_conflicts=True, with_pairs=forms_pairs)
    if not blocks:
        return None
    candidate, may_move = start.copy(), create_bank_move_filter(start, is_cross_block)
    solver = BankSolver(candidate, may_move, may_evict=lambda _: not forms_pairs)
    for block in blocks:
        solver.constrain_sources(block, InstructionClass.MATRIX)
        if forms_pairs and candidate.target.has_vopd:
            constrain_fusion(candidate, block, solver)
        solver.constrain_sources(block, InstructionClass.VALU)
    assign_banks(candidate, solver.banks, may_move)
    return candidate


def select_blocks(selector: CandidateSelector, with_conflicts: bool, with_pairs: bool) -> list[Block]:
    """The blocks in which enough VALU cycles are lost to bank conflicts or to unpaired components."""
    cost, blocks = selector.best_cost, []
    for block in selector.blocks:
        counts = cost.block_counts[block.number]
        lost_cycles = counts.bank_conflicts * with_conflicts
        if with_pairs and selector.best.target.has_vopd:
            components = VopdPairs(selector.best, block).components.values()
            max_pairs = min(len(components) // 2, sum(component.can_be_first for component in components))
            lost_cycles += max(0, max_pairs - counts.vopd_pairs)
        if lost_cycles * cost.block_weight[block.number] > _MIN_GAIN * cost.demand.valu:
            blocks.append(block)
    return blocks


def create_bank_move_filter(assignment: Assignment, is_cross_block: bool = True) -> Callable[[Web], bool]:
    """A predicate that excludes both sides of each copy that llc now deletes."""
    coalesced = {
        web
        for block in assignment.function.blocks
        for copy in assignment.analysis.get_copies(block)
        if len({assignment.register_of(web) + offset for web, offset in copy}) == 1
        for web, _ in copy
    }
    return lambda web: not web.pin and web not in coalesced and (is_cross_block or web.is_local)
