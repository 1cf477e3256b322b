"""A function as a flat list of decoded instructions, and the pairing of two functions."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise

from renamer.check.effects import Decoder
from renamer.check.memory import accesses_memory, is_plain_load
from renamer.check.result import InstructionLocation
from renamer.mir import Function
from renamer.target.wait_counts import find_counted_instructions

ADDED = -1
"""The counterpart of an instruction that exists only in AFTER."""


class Program:
    """An instruction's position is its index in the whole function. Blocks are indexed in layout order."""

    def __init__(self, function: Function, decoder: Decoder) -> None:
        self.function = function
        self.decoder = decoder
        self.instructions = list(function.instructions())
        self.effects = decoder.decode_instructions(self.instructions)
        self._starts = [0, *accumulate(len(block.instructions) for block in function.blocks)]
        self.blocks = [range(start, end) for start, end in pairwise(self._starts)]
        indices = {block.number: index for index, block in enumerate(function.blocks)}
        self.successors = [
            [indices[successor.number] for successor in listed] for listed in function.successors().values()
        ]
        self._block_indices = indices
        self.tracks_liveness = function.properties.get("tracksRegLiveness") is True

    @cached_property
    def value_number_keys(self) -> list[Hashable]:
        """Instructions of one region with equal keys and equal inputs have equal results."""
        value_number_keys: list[Hashable] = []
        fences = stores = 0
        for position, (instruction, effect) in enumerate(zip(self.instructions, self.effects, strict=True)):
            uses_memory = accesses_memory(instruction.opcode)
            is_unique = effect.is_fence or (uses_memory and not is_plain_load(instruction))
            fences += effect.is_fence
            stores += is_unique
            value_number_keys.append(position if is_unique else (effect.shape, fences, stores * uses_memory))
        return value_number_keys

    def get_position(self, block_number: int, index: int) -> int:
        return self._starts[self._block_indices[block_number]] + index

    @cached_property
    def counters(self) -> dict[int, frozenset[str]]:
        """By position, the counters on which a wait with a nonzero count makes the order significant."""
        counted = find_counted_instructions(self.function, self.decoder.target.generation)
        return {
            self.get_position(number, index): counters
            for number, block_counters in counted.items()
            for index, counters in block_counters.items()
        }

    def with_commuted_operands(self, positions: set[int]) -> "Program":
        """Return a view in which the instructions at `positions` list their first two sources in reverse."""
        if not positions:
            return self
        program = copy(self)
        program.effects = [
            effect.commute() if position in positions else effect
            for position, effect in enumerate(self.effects)
        ]
        return program

    def get_operand_order(self, position: int) -> Sequence[int]:
        """Return the operand indices, in an order in which those of counterparts correspond."""
        return self.effects[position].order or range(len(self.instructions[position].operands))

    def get_block_index(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1

    def locate(self, position: int) -> InstructionLocation:
        block = self.function.blocks[self.get_block_index(position)]
        return InstructionLocation(self.function, block, self.instructions[position])

    def describe(self, position: int) -> str:
        location, instruction = self.locate(position), self.instructions[position]
        line = f", line {instruction.line}" if instruction.line else ""
        return f"{instruction.opcode} ({location.block.label}{line})"

    def get_bundles(self, block: int) -> Iterator[range]:
        start = self.blocks[block].start
        for bundle in self.function.blocks[block].bundles():
            yield range(start + bundle.start, start + bundle.stop)

    def get_regions(self, block: int) -> Iterator[range]:
        """Split `block` after each write of EXEC. The last region may be empty."""
        positions = self.blocks[block]
        cuts = [position + 1 for position in positions if self.effects[position].sets_exec]
        return (range(start, end) for start, end in pairwise([positions.start, *cuts, positions.stop]))


@dataclass(eq=False, repr=False)
class Pairing:
    before: Program
    after: Program
    counterparts: list[int]
    """For each instruction of AFTER, the position of its counterpart in BEFORE, or ADDED."""

    def get_pairs(self) -> Iterator[tuple[int, int]]:
        """Yield the positions of each pair, in BEFORE and in AFTER."""
        return ((old, new) for new, old in enumerate(self.counterparts) if old != ADDED)

    @cached_property
    def added(self) -> list[int]:
        """The positions in AFTER that have no counterpart."""
        return [new for new, old in enumerate(self.counterparts) if old == ADDED]

    @cached_property
    def deleted(self) -> list[int]:
        """The positions in BEFORE that have no counterpart."""
        return sorted(set(range(len(self.before.effects))).difference(self.counterparts))

    def get_operand_pairs(self, old: int, new: int) -> list[tuple[int, int]]:
        """Return the indices of the corresponding operands of two counterparts."""
        count = len(self.after.instructions[new].operands)
        return _pair_indices(self.before.effects[old].order, self.after.effects[new].order, count)

    def get_order(self, block: int) -> list[int]:
        positions = self.after.blocks[block]
        return [old for old in self.counterparts[positions.start : positions.stop] if old != ADDED]


@cache
def _pair_indices(
    old_order: Sequence[int] | None, new_order: Sequence[int] | None, count: int
) -> list[tuple[int, int]]:
    return list(zip(old_order or range(count), new_order or range(count), strict=True))
