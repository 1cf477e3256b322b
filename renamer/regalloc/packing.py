"""Reallocates all webs to the lowest registers that fit."""

from collections.abc import Iterable, Mapping

from renamer.analysis import Web
from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.regalloc.allocatable import AllocatableRegisters
from renamer.regalloc.eviction import allocate_by_eviction
from renamer.regalloc.live_reg_matrix import LiveRegMatrix

_MAX_PLACEMENTS = 400_000
"""Summed over all attempts at one packing."""
_MAX_ATTEMPTS, _MAX_THOROUGH_ATTEMPTS = 24, 200
_HIGH_PRESSURE_RATIO = 0.75
"""Peak pressure divided by the number of allocatable registers."""


def has_high_pressure(assignment: Assignment) -> bool:
    return assignment.peak_pressure() >= _HIGH_PRESSURE_RATIO * assignment.allocatable.usable.bit_count()


def pack_under_pressure(assignment: Assignment) -> Assignment | None:
    """None at low pressure, where defragmenting the registers does not justify the large diff."""
    if not has_high_pressure(assignment):
        return None
    return pack_registers(assignment, assignment.allocatable, is_thorough=False)


def pack_registers(
    assignment: Assignment, allocatable: AllocatableRegisters, is_thorough: bool = True
) -> Assignment | None:
    """A copy of `assignment` that uses only the `allocatable` registers, or None if none is found."""
    registers = _run_first_fit(
        assignment, allocatable, _MAX_THOROUGH_ATTEMPTS if is_thorough else _MAX_ATTEMPTS
    )
    if registers is None:
        return None
    result = assignment.copy()
    result.move_all(registers)
    return result


def fit_registers(
    assignment: Assignment,
    allocatable: AllocatableRegisters,
    orders: Mapping[Block, Iterable[int]] = {},
    is_thorough: bool = True,
) -> Assignment | None:
    """As `pack_registers`, with new block `orders`. It moves few webs, and finds tighter packings."""
    starts = {web: _get_allowed_starts(assignment, allocatable, web) for web in assignment.webs}
    if not all(starts.values()):
        return None
    current = {web: assignment.register_of(web) for web in starts}
    return assignment.reallocate(
        orders, lambda spans: allocate_by_eviction(spans, starts, current, is_thorough)
    )


def _run_first_fit(
    assignment: Assignment, allocatable: AllocatableRegisters, max_attempts: int
) -> dict[Web, int] | None:
    """First fit, widest and longest first. The webs that do not fit go earlier in the next attempt."""
    starts = {web: _get_allowed_starts(assignment, allocatable, web) for web in assignment.webs}
    if not all(starts.values()):
        return None
    sizes = {web: sum(span.end - span.start for span in assignment.get_spans(web)) for web in starts}
    order = sorted(starts, key=lambda web: (not web.pin, -web.width, -sizes[web]))
    pinned_count = sum(web.pin is not None for web in order)
    for _ in range(min(max_attempts, 1 + _MAX_PLACEMENTS // max(1, len(order), sum(sizes.values()) // 16))):
        matrix = LiveRegMatrix([0] * assignment.analysis.steps.slot_count)
        registers, rank = {}, {}
        for position, web in enumerate(order):
            free = starts[web] & ~matrix.compute_blocked_starts(assignment.get_spans(web))
            rank[web] = position if free else (pinned_count + position) // 2 - 0.5
            if free:
                registers[web] = (free & -free).bit_length() - 1
                matrix.toggle(assignment.get_spans(web), registers[web])
        if len(registers) == len(order):
            return registers
        order.sort(key=rank.__getitem__)
    return None


def _get_allowed_starts(assignment: Assignment, allocatable: AllocatableRegisters, web: Web) -> int:
    home_fits = allocatable.reserved >> web.home & 1 or allocatable.is_in_budget(web.home + web.width - 1)
    starts = assignment.allocatable.get_starts(web) & allocatable.get_starts(web)
    return starts if home_fits else starts & ~(1 << web.home)
