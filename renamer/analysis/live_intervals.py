"""Live intervals: the slots in which each 32-bit register holds a value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from renamer.analysis.cfg import Cfg
from renamer.analysis.exec_mask import BlockExecStates
from renamer.analysis.liveness import LiveUnits, compute_live_out, get_livein_units, split_exec_regions
from renamer.analysis.slot_indexes import OperandRef, SlotIndexes, StepOperands, get_read_slot, get_write_slot
from renamer.mir import BOTH_HALVES, Block, Function
from renamer.mir.registers import REGISTER_COUNT

_UNIT_MASKS = [BOTH_HALVES << 2 * number for number in range(REGISTER_COUNT)]


class Segment:
    """A contiguous live range of one 32-bit register, within one block.

    A def starts a new segment only if nothing of the register is live above it. So a tied def, a write
    to one half and a write under a narrowed EXEC all extend the existing segment.
    """

    __slots__ = ("accesses", "block", "is_tied", "parent", "register", "slots")

    def __init__(self, register: int, block: int, last_slot: int) -> None:
        self.register = register
        self.block = block
        self.slots = [last_slot]
        """Its read (even) and write (odd) slots, last first, including a block's entry and exit."""
        self.accesses: Sequence[OperandRef] = ()
        """The operands that start at this register."""
        self.is_tied = False
        self.parent: Segment | None = None

    @property
    def start(self) -> int:
        return self.slots[-1]

    @property
    def end(self) -> int:
        """The first slot after it."""
        return self.slots[0] + 1

    def find_root(self) -> "Segment":
        """The union-find representative of the segments that must move together."""
        segment = self
        while segment.parent:
            segment.parent = segment.parent.parent or segment.parent
            segment = segment.parent
        return segment

    def join(self, other: "Segment") -> None:
        root = self.find_root() if self.parent else self
        other_root = other.find_root() if other.parent else other
        if root is not other_root:
            other_root.parent = root


class DebugUse(NamedTuple):
    block: int
    access: OperandRef
    segments: list[Segment]
    """Empty if any part of the register is dead there."""


@dataclass(eq=False, repr=False)
class LiveIntervals:
    segments: list[Segment] = field(default_factory=list)
    at_entry: dict[int, dict[int, Segment]] = field(default_factory=dict)
    """By block, then by register."""
    live_in: dict[int, int] = field(default_factory=dict)
    """By block, the live halves, in the numbering of `Register.unit_mask`."""
    debug_uses: list[DebugUse] = field(default_factory=list)


@lru_cache(maxsize=1 << 10)
def list_unit_registers(units: int) -> tuple[int, ...]:
    """The registers that have a unit in the bit set `units`."""
    registers = []
    while units:
        registers.append(((units & -units).bit_length() - 1) >> 1)
        units &= ~_UNIT_MASKS[registers[-1]]
    return tuple(registers)


def compute_live_intervals(
    function: Function, cfg: Cfg, steps: SlotIndexes, states: dict[int, BlockExecStates]
) -> LiveIntervals:
    live_out = compute_live_out(function, cfg, steps, states)
    intervals = LiveIntervals()
    at_exit = {}
    for block in function.blocks:
        scan = _BackwardScan(block, intervals, live_out[block.number])
        at_exit[block.number] = scan.record_live(get_read_slot(steps.of_block[block.number].stop))
        scan.run(steps, states[block.number])
    for number, exit_segments in at_exit.items():
        for successor in cfg.successors[number]:
            for register, segment in intervals.at_entry[successor].items():
                exit_segments[register].join(segment)
    return intervals


class _BackwardScan:
    def __init__(self, block: Block, intervals: LiveIntervals, live: LiveUnits) -> None:
        self.block = block
        self.intervals = intervals
        self.active, self.inactive = live
        self.open: dict[int, Segment] = {}

    def run(self, steps: SlotIndexes, states: BlockExecStates) -> None:
        number = self.block.number
        unscanned = len(self.block.instructions)
        for position, region in enumerate(reversed(list(split_exec_regions(self.block, steps, states)))):
            for step_number in reversed(region.steps):
                step = steps.all[step_number]
                if step.indices.stop != unscanned:
                    self._record_debug_uses(range(step.indices.stop, unscanned))
                unscanned = step.indices.start
                if position and step_number == region.steps[-1]:
                    live = LiveUnits(self.active, self.inactive)
                    self.active, self.inactive = live.cross_exec_write(region.has_masked_lanes)
                self._scan_step(step, get_read_slot(step_number))
        self._record_debug_uses(range(unscanned))
        self.active |= get_livein_units(self.block)
        self.intervals.at_entry[number] = self.record_live(get_write_slot(steps.of_block[number].start - 1))
        self.intervals.live_in[number] = self.active | self.inactive

    def record_live(self, slot: int) -> dict[int, Segment]:
        self._record_slot(list_unit_registers(self.active | self.inactive), slot)
        return dict(self.open)

    def _record_slot(self, registers: Iterable[int], slot: int) -> None:
        segments, block = self.open, self.block.number
        for register in registers:
            if register in segments:
                segments[register].slots.append(slot)
            else:
                segment = segments[register] = Segment(register, block, slot)
                self.intervals.segments.append(segment)

    def _scan_step(self, step: StepOperands, read_slot: int) -> None:
        _, defs, uses, reads, kills, tied, early_clobbered = step
        segments = self.open
        for access in defs:
            self._record_operand(access, read_slot + 1)
        self.active &= ~kills
        retained = self.active | self.inactive | tied | early_clobbered
        for access in defs:
            for register in access.register.numbers:
                if not retained & _UNIT_MASKS[register]:
                    segments.pop(register, None)
                elif early_clobbered & _UNIT_MASKS[register]:
                    segments[register].slots.append(read_slot)
                if tied & _UNIT_MASKS[register]:
                    segments[register].is_tied = True
        used = 0
        for access in uses:
            self._record_operand(access, read_slot)
            used |= access.register.unit_mask
        self.active |= reads
        # Undef reads and early clobbers hold a register for this step alone.
        if transient := (used | tied | early_clobbered) & ~self.active:
            live = self.active | self.inactive
            for register in list_unit_registers(transient):
                if not live & _UNIT_MASKS[register]:
                    segments.pop(register, None)

    def _record_operand(self, access: OperandRef, slot: int) -> None:
        numbers = access.register.numbers
        self._record_slot(numbers, slot)
        first = self.open[numbers.start]
        if isinstance(first.accesses, list):
            first.accesses.append(access)
        else:  # most segments of a function with many blocks have none
            first.accesses = [access]
        for register in numbers[1:] if len(numbers) > 1 else ():
            first.join(self.open[register])

    def _record_debug_uses(self, indices: range) -> None:
        live = self.active | self.inactive
        for index in indices:
            for position, operand in enumerate(self.block.instructions[index].operands):
                if (register := operand.register) and register.is_vector:
                    is_live = not register.unit_mask & ~live
                    segments = [self.open[number] for number in register.numbers] if is_live else []
                    access = OperandRef(index, position, register)
                    self.intervals.debug_uses.append(DebugUse(self.block.number, access, segments))
