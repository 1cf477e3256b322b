"""Moves webs into given VGPR banks, with few other moves and few new false dependences."""

from collections.abc import Callable, Mapping

from renamer.analysis import Web
from renamer.mir import AGPR_BASE
from renamer.regalloc.assignment import Assignment
from renamer.regalloc.eviction import allocate_by_eviction
from renamer.regalloc.live_reg_matrix import LiveRegMatrix, Span, iterate_bits
from renamer.target.register_banks import BANK_COUNT, get_bank

BANK_MASKS = [
    sum(1 << register for register in range(bank, AGPR_BASE, BANK_COUNT)) for bank in range(BANK_COUNT)
]
"""The VGPRs of each bank, as a bit set."""
_MARGINS = (4, 16, 64, 256)
"""In slots."""
_MAX_EVICTION_ROUNDS = 3


def assign_banks(assignment: Assignment, banks: Mapping[Web, int], may_evict: Callable[[Web], bool]) -> None:
    """Move as many webs as possible so that they start in their `banks`, which lists the most valuable first.

    Where no register of a bank is free, the webs that `may_evict` accepts make room.
    """
    matrix = assignment.copy_matrix()
    for web in sorted(_find_misplaced(assignment, banks), key=lambda web: -web.width):
        if free := assignment.legal_starts(web) & BANK_MASKS[banks[web]]:
            spans = assignment.get_spans(web)
            matrix.toggle(spans, assignment.register_of(web))
            assignment.move(web, _choose_start(matrix, spans, free))
            matrix.toggle(spans, assignment.register_of(web))
    count = len(banks)
    for _ in range(_MAX_EVICTION_ROUNDS):
        misplaced = sorted(_find_misplaced(assignment, banks), key=lambda web: web.width > 1)
        if not misplaced[:count]:
            break
        if not _move_by_eviction(assignment, banks, set(misplaced[:count]), may_evict):
            count = min(count, len(misplaced)) // 2


def _find_misplaced(assignment: Assignment, banks: Mapping[Web, int]) -> list[Web]:
    return [web for web, bank in banks.items() if get_bank(assignment.register_of(web)) != bank]


def _choose_start(matrix: LiveRegMatrix, spans: list[Span], free: int) -> int:
    """The lowest of the starts in `free` that are unused for longest before and after `spans`."""
    first, last = spans[0], spans[-1]
    for margin in _MARGINS:
        before = Span(max(0, first.start - margin), first.start, first.shape)
        for span in (before, Span(last.end, last.end + margin, last.shape)):
            free = free & ~matrix.compute_blocked_starts([span]) or free
    return next(iterate_bits(free))


def _move_by_eviction(
    assignment: Assignment, banks: Mapping[Web, int], moving: set[Web], may_evict: Callable[[Web], bool]
) -> bool:
    """Move all of `moving` into their banks, or nothing. A web that is in its bank stays in it."""
    current = {web: assignment.register_of(web) for web in assignment.webs}
    starts = {}
    for web, register in current.items():
        is_bound = web in moving or banks.get(web) == get_bank(register)
        allowed = assignment.allocatable.get_starts(web) if web in moving or may_evict(web) else 1 << register
        starts[web] = allowed & BANK_MASKS[banks[web]] if is_bound else allowed
    spans = {web: assignment.get_spans(web) for web in current}
    if not all(starts.values()):
        return False
    has_tuples = any(web.width >= BANK_COUNT for web in moving)  # their placement needs many evictions
    registers = allocate_by_eviction(spans, starts, current, is_thorough=has_tuples)
    if registers is None and has_tuples:
        preferred = current | _pack_tuples(assignment, banks, starts)
        registers = allocate_by_eviction(spans, starts, preferred, is_thorough=True)
    return registers is not None and assignment.try_move_all(registers)


def _pack_tuples(
    assignment: Assignment, banks: Mapping[Web, int], starts: Mapping[Web, int]
) -> dict[Web, int]:
    """First fit, one bank after another: adjacent tuples of one bank need no gap between them."""
    matrix, registers = LiveRegMatrix([0] * assignment.analysis.steps.slot_count), {}
    tuples = [web for web in banks if web.width >= BANK_COUNT]
    for web in sorted(tuples, key=lambda web: (banks[web], web.is_local, web.number)):
        spans = assignment.get_spans(web)
        if free := starts[web] & ~matrix.compute_blocked_starts(spans):
            registers[web] = next(iterate_bits(free))
            matrix.toggle(spans, registers[web])
    return registers
