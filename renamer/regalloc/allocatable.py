"""The registers that a web may be assigned, ignoring interference with other webs."""

from collections.abc import Iterator

from renamer.analysis import Analysis, Web
from renamer.analysis.unmodelled_hazards import is_asm_sensitive
from renamer.mir import AGPR_BASE, format_assembly_name
from renamer.support.bit_sets import build_bit_set
from renamer.target import Budget, reserved_registers
from renamer.target.budget import get_callee_saved

_EVEN_REGISTERS = int("01" * AGPR_BASE, 2)
_MAX_DIRECT_VGPRS = 256
"""gfx1250 reaches higher VGPRs only through `s_set_vgpr_msb`."""


class AllocatableRegisters:
    def __init__(self, analysis: Analysis, budget: Budget) -> None:
        self.budget = budget
        self._function, self._target = analysis.function, analysis.target
        self._frozen = analysis.frozen
        self.reserved = sum(1 << number for number in reserved_registers(analysis.function))
        highest = max((web.home + web.width for web in analysis.webs if not web.is_agpr), default=0)
        vgprs = min(budget.vgprs, max(_MAX_DIRECT_VGPRS, highest))
        self._in_budget = (1 << vgprs) - 1 | (1 << budget.agprs) - 1 << AGPR_BASE
        self._preserved = _compute_preserved_registers(analysis)
        self.usable = self._in_budget & ~self._preserved & ~sum(1 << number for number in self._frozen)
        """The bit set of registers that a move may assign."""
        self._starts: dict[tuple[int, ...], int] = {}

    def is_in_budget(self, register: int) -> bool:
        return bool(self._in_budget >> register & 1)

    def get_starts(self, web: Web) -> int:
        """The bit set of allowed lowest registers for `web`. It always includes `web.home`."""
        if web.pin:
            return 1 << web.home
        key = (web.is_agpr, web.width, web.alignment, web.home % web.alignment, web.limit, web.clobbered)
        if key not in self._starts:
            usable = self.usable & ~web.clobbered & _get_bank_mask(web) & (1 << web.limit) - 1
            starts = -1 if web.alignment == 1 else _EVEN_REGISTERS << web.home % 2
            for offset in range(web.width):
                starts &= usable >> offset
            self._starts[key] = starts
        return self._starts[key] | 1 << web.home

    def allows(self, web: Web, register: int) -> bool:
        return register >= 0 and self.get_starts(web) >> register & 1 == 1

    def find_violations(self, web: Web, register: int) -> Iterator[str]:
        """Yield the reasons why `register` is not in `get_starts(web)`."""
        if web.pin:
            yield f"it is pinned: {web.pin}"
        if register < 0 or not _get_bank_mask(web) >> register & 1:
            yield f"it must stay in the {'AGPRs' if web.is_agpr else 'VGPRs'}"
        if (register - web.home) % web.alignment:
            yield "its tuples must start at even registers"
        for number in range(register, register + web.width):
            name = format_assembly_name(number)
            if number in self._frozen:
                yield f"{name} {self._frozen[number]}"
            if not self.is_in_budget(number):
                counts = f"{self.budget.vgprs} VGPRs and {self.budget.agprs} AGPRs"
                yield f"{name} is over the budget of {counts} for {self.budget.waves} waves"
            if number >= web.limit:
                yield f"one of its instructions cannot encode {name}"
            if web.clobbered >> number & 1 and is_asm_sensitive(self._function, self._target, web, number):
                yield f"{name} would form a hazard with inline asm, which llc does not pad"
            elif web.clobbered >> number & 1:
                yield f"it is live across a call that clobbers {name}"
            if self._preserved >> number & 1 and self._function.is_entry:
                yield f"{name} is callee-saved, and llc crashes on saving it in an entry function with no IR"
            elif self._preserved >> number & 1:
                yield f"callers may rely on {name}, which this function preserves"


def _get_bank_mask(web: Web) -> int:
    return (1 << 256) - 1 << AGPR_BASE if web.is_agpr else (1 << AGPR_BASE) - 1


def _compute_preserved_registers(analysis: Analysis) -> int:
    function = analysis.function
    if function.has_entry_convention:
        return 0
    written = _compute_written_registers(analysis)
    if not function.is_entry:
        return ~written
    # If the input writes one, llc cannot finish it anyway.
    saved = build_bit_set(get_callee_saved(function, analysis.target))
    return 0 if saved & written else saved


def _compute_written_registers(analysis: Analysis) -> int:
    written = 0
    for step in analysis.steps.all:
        for access in step.defs:
            if access.register.unit_mask & step.kills and not access.register.half:
                written |= (1 << access.register.width) - 1 << access.register.number
    return written
