"""How many registers a function can use without losing occupancy or gaining scratch."""

from dataclasses import dataclass
from typing import NamedTuple

from renamer.mir import AGPR_BASE, Function
from renamer.target.late_passes import compute_late_demand
from renamer.target.occupancy import (
    compute_member_occupancies,
    compute_occupancy_limit,
    count_allocatable_registers,
)
from renamer.target.processors import AGPR_OFFSET_GRANULE, Target, align_up, get_member_targets
from renamer.target.register_info import (
    RegisterUsage,
    compute_register_usage,
    get_whole_wave_registers,
    preserved_by_mask,
    reserved_registers,
)


@dataclass(frozen=True)
class Budget:
    vgprs: int
    """A renamer may use the VGPRs below this, except `reserved_registers`, and `agprs` AGPRs as well."""
    agprs: int
    waves: int
    """The occupancy that the budget keeps."""
    limited_by: str
    """Why the unedited function does not reach a higher one."""
    headroom: int
    """The registers left for later passes. They are already subtracted."""
    max_waves: int
    """What the function could reach if vector registers were no limit."""


class _BankUsage(NamedTuple):
    """The VGPRs or the AGPRs of one function, by index within the bank."""

    cap: int
    """llc reserves the registers from here up."""
    used: frozenset[int]
    """Those that hold ordinary values."""
    reserved: frozenset[int]
    shifted: frozenset[int]
    """Those of the reserved that are in use. Each will move down to the lowest unused register."""
    claimed: int
    """How many wholly unused registers later passes take."""
    possible: int
    """How many more they may take."""
    preserved: frozenset[int] | None
    """Those that every call preserves, if there are calls. llc counts the others as used."""

    def is_allocatable(self, index: int) -> bool:
        return index not in self.reserved and (self.preserved is None or index in self.preserved)

    def get_final_count(self) -> int:
        """The count in llc's output for the unedited function."""
        unused = [index for index in range(self.cap) if index not in self.used and self.is_allocatable(index)]
        # Moving the highest down first leaves the lowest of all the candidates occupied.
        candidates = sorted([*unused, *self.shifted])
        return max([*self.used, *candidates[: len(self.shifted) + self.claimed]], default=-1) + 1

    def compute_budget(self, limit: int) -> tuple[int, int]:
        """The registers for a renamer, and the headroom, if the final count is to stay within `limit`."""
        limit = min(limit, self.cap)
        needed = sum(index >= limit for index in self.shifted) + self.claimed
        # Values may stay where they are, unless the limit is so low that they must be packed anyway.
        occupied = self.used if self.get_final_count() <= limit else frozenset()
        unused = [index for index in range(limit) if index not in occupied and self.is_allocatable(index)]
        taken = unused[-needed:] if needed else []
        end = min(taken, default=limit)
        while end - 1 in self.reserved:
            end -= 1
        in_use = min(end, max(self.used, default=-1) + 1)
        budget = max(end - self.possible, in_use)
        return budget, len(taken) + end - budget


def register_budget(function: Function, target: Target, waves: int | None = None) -> Budget:
    """The budget at the occupancy that llc achieves for the unedited function, or else at `waves`.

    A generic target's budget keeps the occupancy of each member, unless `waves` is lower.
    Callees are not analysed. They can only lower the occupancy, which leaves the budget safe.
    """
    usage = compute_register_usage(function)
    vgprs, agprs = _compute_bank_usage(function, target, usage)
    counts = vgprs.get_final_count(), agprs.get_final_count()
    limit = compute_occupancy_limit(function, target, usage)
    achieved = min(target.compute_occupancy(*counts), limit.waves)
    limited_by = limit.cause if achieved == limit.waves else "AGPRs" if counts[1] > counts[0] else "VGPRs"

    waves = achieved if waves is None else max(1, min(waves, target.max_waves))
    total = target.get_max_registers(waves)
    if target.cpu.endswith("-generic") and waves >= achieved:
        occupancies = compute_member_occupancies(function, target, *counts)
        total = min(
            total,
            *(member.get_max_registers(occupancies[member.cpu]) for member in get_member_targets(target)),
        )
    if target.dynamic_vgprs:  # the code allocates its own blocks, so their count is fixed
        total = min(total, align_up(max(counts[0], 1), target.granule))
    vgpr_limit, agpr_limit = _split_register_file(total, target, vgprs.cap, counts[1])
    if not function.is_entry:
        saved = get_callee_saved(function, target) - usage.written
        vgpr_limit = min(vgpr_limit, _get_callable_limit(vgprs, saved))
        agpr_limit = min(agpr_limit, _get_callable_limit(agprs, _get_agpr_indices(saved)))
    vgpr_budget, vgpr_headroom = vgprs.compute_budget(vgpr_limit)
    agpr_budget, agpr_headroom = agprs.compute_budget(agpr_limit)
    return Budget(vgpr_budget, agpr_budget, waves, limited_by, vgpr_headroom + agpr_headroom, limit.waves)


def _compute_bank_usage(
    function: Function, target: Target, usage: RegisterUsage
) -> tuple[_BankUsage, _BankUsage]:
    vgpr_cap, agpr_cap = count_allocatable_registers(function, target, usage)
    demand = compute_late_demand(function, target, has_calls=bool(usage.call_masks))
    whole_wave = get_whole_wave_registers(function)
    for_agpr_copy = reserved_registers(function) - whole_wave
    if target.has_agprs and not target.unified_file and not for_agpr_copy:
        for_agpr_copy = frozenset({vgpr_cap - 1})  # llc's default
    reserved = whole_wave | for_agpr_copy
    used = usage.vectors - whole_wave
    shifted = whole_wave & usage.vectors | (for_agpr_copy if demand.agpr_copy else frozenset())
    masks = [preserved_by_mask(mask) for mask in usage.call_masks]
    preserved = frozenset.intersection(*masks) if masks else None
    vgprs = _BankUsage(
        vgpr_cap,
        frozenset(number for number in used if number < AGPR_BASE),
        reserved,
        frozenset(number for number in shifted if number < AGPR_BASE),
        demand.unused_vgprs,
        demand.possible_vgprs,
        preserved,
    )
    preserved_agprs = None if preserved is None else _get_agpr_indices(preserved)
    agprs = _BankUsage(
        agpr_cap,
        _get_agpr_indices(used),
        _get_agpr_indices(reserved),
        frozenset(),
        demand.unused_agprs,
        0,
        preserved_agprs,
    )
    return vgprs, agprs


def _get_agpr_indices(numbers: frozenset[int]) -> frozenset[int]:
    return frozenset(number - AGPR_BASE for number in numbers if number >= AGPR_BASE)


def _split_register_file(total: int, target: Target, vgpr_cap: int, agpr_count: int) -> tuple[int, int]:
    """In a unified file the spare registers go to VGPRs first, since loads and arithmetic need those."""
    if not agpr_count:
        return total, 0
    if not target.unified_file:
        return total, total
    vgprs = min(vgpr_cap, max(0, total - align_up(agpr_count, AGPR_OFFSET_GRANULE)))
    return vgprs, total - align_up(vgprs, AGPR_OFFSET_GRANULE)


def get_callee_saved(function: Function, target: Target) -> frozenset[int]:
    """The registers that the function would have to save before writing them."""
    if function.calling_convention == "amdgpu_gfx_whole_wave":
        return preserved_by_mask("amdgpu_allvectorregs")
    if function.calling_convention == "amdgpu_cs_chain_preserve":
        return preserved_by_mask("csr_amdgpu_cs_chainpreserve")
    return preserved_by_mask("csr_amdgpu_gfx90ainsts" if target.unified_file else "csr_amdgpu")


def _get_callable_limit(bank: _BankUsage, unsaved: frozenset[int]) -> int:
    """A higher register raises each caller's count, and a new callee-saved one costs scratch."""
    return min((bank.get_final_count(), *unsaved))
