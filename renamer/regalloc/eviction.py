"""Register allocation by eviction: a local search that repairs an existing assignment."""

from collections import deque
from collections.abc import Mapping
from functools import cache, reduce
from operator import or_

from renamer.analysis import Web
from renamer.mir import VECTOR_REGISTER_COUNT
from renamer.regalloc.live_reg_matrix import Span, iterate_bits

_MAX_VISITS, _VISITS_PER_WEB = 1_000_000, 400
"""The interference edges to visit before the search fails. Successes rarely need more for each web."""
_PINNED_WEIGHT = 1 << 40


def allocate_by_eviction(
    spans: Mapping[Web, list[Span]],
    starts: Mapping[Web, int],
    preferred: Mapping[Web, int],
    is_thorough: bool = False,
) -> dict[Web, int] | None:
    """A register from the bit set `starts` for each web, such that no `spans` interfere; or None.

    A web takes the register whose occupants weigh least, and evicts them. Each eviction raises the evicting
    web's weight, so the search does not cycle. With `is_thorough`, a small function may take as long as a
    large one.
    """
    slots = {web: _compute_slot_masks(web, web_spans) for web, web_spans in spans.items()}
    extents = {web: reduce(or_, masks) for web, masks in slots.items()}

    by_file = [[item for item in extents.items() if item[0].is_agpr == is_agpr] for is_agpr in (False, True)]

    @cache
    def get_conflicts(web: Web) -> list[tuple[Web, int]]:
        """Each other web, with each distance from its register at which `web` would interfere."""
        extent = extents[web]
        return [
            (other, distance)
            for other, other_extent in by_file[web.is_agpr]
            if extent & other_extent and other is not web
            for distance in (
                _compute_distances(slots[web], slots[other]) if web.width + other.width > 2 else (0,)
            )
        ]

    registers: dict[Web, int] = {}
    weights = {web: _PINNED_WEIGHT if web.pin else web.width for web in spans}
    occupied = [0] * VECTOR_REGISTER_COUNT
    unassigned: deque[Web] = deque()
    for web in sorted(spans, key=lambda web: (-weights[web], -extents[web].bit_count())):
        register = preferred[web]
        masks = list(enumerate(slots[web], register))
        if starts[web] >> register & 1 and not any(occupied[number] & mask for number, mask in masks):
            registers[web] = register
            for number, mask in masks:
                occupied[number] |= mask
        else:
            unassigned.append(web)

    visit_count = 0
    max_visits = _MAX_VISITS if is_thorough else min(_MAX_VISITS, _VISITS_PER_WEB * len(spans))
    while unassigned and visit_count < max_visits:
        web = unassigned.popleft()
        costs, conflicts = dict.fromkeys(iterate_bits(starts[web]), 0), get_conflicts(web)
        visit_count += len(conflicts) + len(costs)
        for other, distance in conflicts:
            if other in registers and (register := registers[other] + distance) in costs:
                costs[register] += weights[other]
        best = registers[web] = min(costs, key=costs.__getitem__)
        if costs[best] >= _PINNED_WEIGHT:
            return None
        for other, distance in conflicts if costs[best] else ():
            if registers.get(other) == best - distance:
                del registers[other]
                unassigned.append(other)
        weights[web] += 1
    return None if unassigned else registers


def _compute_slot_masks(web: Web, spans: list[Span]) -> list[int]:
    """For each register of `web`, the bit set of slots in which it is live."""
    masks = [0] * web.width
    for start, end, shape in spans:
        for offset in iterate_bits(shape):
            masks[offset] |= (1 << end) - (1 << start)
    return masks


def _compute_distances(first: list[int], second: list[int]) -> set[int]:
    return {
        other_offset - offset
        for offset, mask in enumerate(first)
        for other_offset, other_mask in enumerate(second)
        if mask & other_mask
    }
