"""Inline asm: its flag words, operand groups and text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from renamer.mir.instructions import Instruction
from renamer.mir.operands import Operand
from renamer.support.patterns import compile_lazily

_FIRST_GROUP_INDEX = 2
_SIDE_EFFECTS, _MAY_LOAD, _MAY_STORE = 1, 8, 16
_TIED_BIT = 1 << 31
_BANK_SIZES = {"v": 1024, "a": 256, "s": 106}
_ESCAPE = compile_lazily(r"\\([0-9A-Fa-f]{2})")
_COMMENT_OR_LABEL = compile_lazily(
    r"/\*(?s:.*?)\*/|(?:;|//|^\s*#).*|^\s*(?:[\w.$]|\$\{:\w+\})+:", re.MULTILINE
)
_PLACEHOLDER = compile_lazily(r"\$(?:(\d{1,4})|\{(\d{1,4})(?::\w)?\})")
_REGISTER = compile_lazily(r"\b([vas])(?:(?<=a)cc)?(?:(\d{1,4})\b|\[\s*(\d{1,4})\s*(?::\s*(\d{1,4})\s*)?\])")


class InlineAsm(NamedTuple):
    statements: tuple[str, ...]
    """In lower case, without comments and labels, and with immediate operands substituted."""
    has_memory_effects: bool
    """Whether it is flagged `sideeffect`, `mayload` or `maystore`."""
    allocatable_operands: frozenset[int]
    """The indices of the operands whose constraint is a register class or a tie, not a physical register."""
    ties: tuple[tuple[int, int], ...]
    """Pairs of a def index and a use index."""
    named_registers: frozenset[str]
    """The 32-bit registers that the text spells out, named as in `Register.parts`."""


def is_inline_asm(instruction: Instruction) -> bool:
    return instruction.opcode.startswith("INLINEASM")


def parse_inline_asm(instruction: Instruction) -> InlineAsm:
    return _parse_operands(instruction.operands)


@lru_cache(maxsize=1 << 12)
def _parse_operands(operands: tuple[Operand, ...]) -> InlineAsm:
    groups: list[range] = []
    allocatable: set[int] = set()
    ties: list[tuple[int, int]] = []
    index = _FIRST_GROUP_INDEX
    # A flag word holds the size of its group, and in its upper half a register class or a tied group.
    while index < len(operands) and (flag := operands[index].value) is not None:
        group = range(index + 1, min(index + 1 + (flag >> 3 & 0x1FFF), len(operands)))
        constraint = flag >> 16 & 0x7FFF
        if flag >> 16:
            allocatable.update(group)
        if flag & _TIED_BIT and constraint < len(groups):
            ties += zip(groups[constraint], group, strict=False)
        groups.append(group)
        index = group.stop
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), operands[0].text if operands else "")
    values = [operands[group.start].value if group else None for group in groups]
    return InlineAsm(
        _split_statements(text.removeprefix("&").strip('"'), values),
        any((operand.value or 0) & (_SIDE_EFFECTS | _MAY_LOAD | _MAY_STORE) for operand in operands[1:2]),
        frozenset(allocatable),
        tuple(ties),
        frozenset(_find_named_registers(text)),
    )


def _split_statements(text: str, values: Sequence[int | None]) -> tuple[str, ...]:
    def substitute(match: re.Match[str]) -> str:
        index = int(match[1] or match[2])
        return match[0] if index >= len(values) or values[index] is None else str(values[index])

    lines = _PLACEHOLDER.sub(substitute, _COMMENT_OR_LABEL.sub("", text)).lower().splitlines()
    return tuple(filter(None, map(str.strip, lines)))


def _find_named_registers(text: str) -> Iterator[str]:
    for bank, single, first, last in _REGISTER.findall(text):
        end = min(int(single or last or first) + 1, _BANK_SIZES[bank])
        yield from (f"{bank}gpr{index}" for index in range(int(single or first), end))
