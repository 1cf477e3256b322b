"""Symbolic execution of straight-line code, to find the value that each instruction reads.

A value is an integer. A unit denotes its contents on entry, and `get_result_value(position)` the first result
of the instruction at that position of BEFORE. The two low bits mark a value that is dead according to the
liveness flags.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count, repeat

from renamer.check.effects import Effect, EffectKind
from renamer.check.units import UNIT_STRIDE

FLAGGED = 1
"""A `killed` or `dead` flag has ended the value."""
UNLISTED = 2
"""A block's `liveins` omit it."""
MARKS = FLAGGED | UNLISTED
UNDEFINED = -UNIT_STRIDE
FIRST_RESULT = 1 << 26
_RESULT_BITS = 14


def get_result_value(position: int) -> int:
    return FIRST_RESULT + (position << _RESULT_BITS)


def get_producer(value: int) -> tuple[int, int]:
    """Return the defining instruction's position, and the index among its written and preserved units."""
    position, offset = divmod(value - FIRST_RESULT, 1 << _RESULT_BITS)
    return position, offset // UNIT_STRIDE


@dataclass(eq=False, repr=False)
class Trace:
    values: dict[int, int] = field(default_factory=dict)
    """By unit, for the units that have changed."""
    reads: list[tuple[int, ...]] = field(default_factory=list)
    """By instruction."""
    preserved_values: dict[int, int] = field(default_factory=dict)
    """For each def that the hardware does not write, the previous value."""

    def run(self, effects: Iterable[Effect], names: Iterable[int]) -> "Trace":
        """`names` gives the position that each instruction's results are named after."""
        values, record = self.values, self.reads.append
        get_value = values.get
        for effect, name in zip(effects, names, strict=True):
            _, kind, reads, writes, kills, deads, preserved, clobbers, _, _, _, _, _ = effect
            found = tuple(map(get_value, reads, reads))
            record(found)
            for unit in kills:
                values[unit] = get_value(unit, unit) | FLAGGED
            first = FIRST_RESULT + (name << _RESULT_BITS)
            if preserved:
                for unit, value in zip(preserved, count(first + UNIT_STRIDE * len(writes), UNIT_STRIDE)):
                    self.preserved_values[value] = get_value(unit, unit) & ~MARKS
                    values[unit] = value
            if clobbers:
                values.update(zip(clobbers, repeat(UNDEFINED)))
            if kind is _COMPUTE:
                for unit in writes:
                    values[unit] = first
                    first += UNIT_STRIDE
            elif kind is EffectKind.COPY:
                values.update(zip(writes, found, strict=False))
            elif kind is EffectKind.UNDEF:
                values.update(zip(writes, repeat(UNDEFINED)))
            for unit in deads:
                values[unit] = get_value(unit, unit) | FLAGGED
        return self


_COMPUTE = EffectKind.COMPUTE
