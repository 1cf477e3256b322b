"""Machine basic blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from renamer.mir.instructions import Instruction
from renamer.mir.operands import OperandKind
from renamer.mir.registers import BOTH_HALVES, Register, get_physical_register
from renamer.support.patterns import compile_lazily

_EVEN_BITS = 0x5555_5555_5555_5555


class LiveIn(NamedTuple):
    register: Register
    lane_mask: int | None = None
    """Two bits for each 32-bit register: hi16, and above it lo16. None means all of it."""

    @property
    def unit_mask(self) -> int:
        """The live vector register units, in the numbering of `Register.unit_mask`."""
        if self.lane_mask is None or self.register.half:
            return self.register.unit_mask
        low_first = (self.lane_mask & _EVEN_BITS) << 1 | self.lane_mask >> 1 & _EVEN_BITS
        return self.register.unit_mask & low_first << 2 * self.register.number

    @classmethod
    def from_units(cls, number: int, units: int) -> "LiveIn":
        """Register `number`, or one half of it, as the lowest two bits of `units` select."""
        return cls(get_physical_register(number, 1, (units & BOTH_HALVES) % BOTH_HALVES))

    def __str__(self) -> str:
        mask = "" if self.lane_mask is None else f":0x{self.lane_mask:016X}"
        return self.register.name + mask


class Successor(NamedTuple):
    number: int
    weight: int | None = None
    """The branch probability's numerator, where the file gives one."""


_LIVEINS_LINE = compile_lazily(r"^([ \t]*)liveins[ \t]*:[^\r\n;]*", re.MULTILINE)
_NO_FALLTHROUGH = (
    *("S_BRANCH", "G_BR_", "G_BRINDIRECT", "S_ENDPGM", "S_SETPC_B64", "S_SET_PC_I64", "S_CODE_END"),
    *("SI_RETURN", "SI_TCRETURN", "SI_CS_CHAIN_TC", "SI_WHOLE_WAVE_FUNC_RETURN"),
)


@dataclass(eq=False)
class Block:
    number: int
    header: str
    """The label with its `successors:` and `liveins:` lines, as written."""
    name: str = ""
    """The IR block's name, where the label has one."""
    line: int = 0
    listed_successors: tuple[Successor, ...] | None = None
    """None where `successors:` is left out; `Function.successors` then infers them."""
    liveins: tuple[LiveIn, ...] = ()
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"bb.{self.number}"

    def bundles(self) -> Iterator[range]:
        """The instruction indices of each bundle. A lone instruction counts as a bundle of one."""
        start = 0
        for index, instruction in enumerate(self.instructions):
            if index and not instruction.in_bundle:
                yield range(start, index)
                start = index
        if self.instructions:
            yield range(start, len(self.instructions))

    def infer_successors(self, next_block: int | None) -> tuple[Successor, ...]:
        """As llc infers them: the blocks that operands name, then the next one if control can reach it."""
        numbers = [
            operand.value
            for instruction in self.instructions
            if instruction.opcode not in ("PHI", "G_PHI")
            for operand in instruction.operands
            if operand.kind is OperandKind.BLOCK
        ]
        last = next(
            (instruction.opcode for instruction in reversed(self.instructions) if not instruction.is_debug),
            "",
        )
        if not f"{last}_".startswith(_NO_FALLTHROUGH):
            numbers.append(next_block)
        return tuple(Successor(number) for number in dict.fromkeys(numbers) if number is not None)

    def with_instructions(self, instructions: Sequence[Instruction]) -> "Block":
        fields = self.number, self.header, self.name, self.line, self.listed_successors, self.liveins
        return Block(*fields, list(instructions))

    def with_liveins(self, liveins: Sequence[LiveIn]) -> "Block":
        if tuple(liveins) == self.liveins:
            return self
        listed = f"liveins: {', '.join(map(str, liveins))}".rstrip()
        # A block may have several `liveins:` lines; the first takes the whole list.
        texts = iter([listed])
        header, count = _LIVEINS_LINE.subn(lambda line: line[1] + next(texts, ""), self.header)
        if not count:
            header += f"    {listed}\n"
        return replace(self, header=header, liveins=tuple(liveins))

    def __str__(self) -> str:
        return self.header + "".join([line.leading + line.text + line.trailing for line in self.instructions])

    def __repr__(self) -> str:
        return f"<Block {self.label}: {len(self.instructions)} instructions>"
