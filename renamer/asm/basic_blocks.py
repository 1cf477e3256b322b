"""Basic blocks of assembly that has no block comments from llc: hand-written or disassembled code."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from renamer.asm.instructions import AsmInstruction
from renamer.asm.reader import AsmBlock, AsmFunction
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.target.instruction_classes import InstructionClass

_LABEL = compile_lazily(r"\s*(?:[0-9a-f]+ (?=<))?<?([\w.$]+)>?:(?!:)")
_ADDRESS = compile_lazily(r"// ([0-9A-F]{8,16}):")
_LONG_BRANCH_LABEL = compile_lazily(r"\.LBB\d+_\d+")
_DIRECT_BRANCHES = ("s_branch", "s_cbranch")
_OFFSET_RANGE = 1 << 16
_PC_OFFSET = compile_lazily(
    r"s_add(?:_co)?_u32 .*, (?:lit\()?(-?\w+)\)?|s_add_pc_i64 (?:lit\w*\()?(-?\w+)\)?"
)
_MAX_LONG_BRANCH_LENGTH = 6
_LOOP_ALIGNMENT = 64


def split_basic_blocks(function: AsmFunction, text_lines: Sequence[str]) -> AsmFunction:
    """`function` with a block at each branch target and after each branch.

    A block that is a branch target is named by its label, or by its address if branches have numeric offsets.
    `text_lines` are the lines of the file that `function` was read from.
    """
    instructions = [instruction for block in function.blocks for instruction in block.instructions]
    lines = [line for block in function.blocks for line in block.lines]
    if not instructions:
        return function
    resolver = _TargetResolver(lines, text_lines)
    names = {0: ""}
    targets = {}
    for index, instruction in enumerate(instructions):
        if instruction.kind is InstructionClass.BRANCH and index + 1 < len(instructions):
            names.setdefault(index + 1, "")
        if operand := _get_target_operand(instruction):
            targets[index], name = resolver.resolve(operand, index)
            names[targets[index]] = name
        elif instruction.kind is InstructionClass.BRANCH and (
            resolved := resolver.resolve_long_branch(instructions, index)
        ):
            targets[index], names[resolved[0]] = resolved
    starts = sorted(names)
    numbers = {start: number for number, start in enumerate(starts)}
    for index, target in targets.items():
        instructions[index] = replace(instructions[index], target=numbers[target])
    blocks = [
        AsmBlock(numbers[start], names[start], instructions[start:stop], lines[start:stop])
        for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]
    loop_tops = {target for index, target in targets.items() if target <= index}
    for block, following in zip(blocks, starts[1:], strict=False):
        if resolver.is_aligned(following):
            _remove_alignment_padding(block, following in loop_tops)
    return replace(function, blocks=blocks)


def _remove_alignment_padding(block: AsmBlock, precedes_loop: bool) -> None:
    """A disassembly shows `.p2align` as nops: before a loop, and after the jump that skips argument loads."""
    if precedes_loop or all(instruction.text == "s_nop 0" for instruction in block.instructions):
        while block.instructions and block.instructions[-1].text == "s_nop 0":
            del block.instructions[-1], block.lines[-1]


def _get_target_operand(instruction: AsmInstruction) -> str | None:
    if instruction.mnemonic.startswith(_DIRECT_BRANCHES):
        return instruction.operand_text
    label = _LONG_BRANCH_LABEL.search(instruction.text)
    return label[0] if label else None


class _TargetResolver:
    def __init__(self, lines: list[int], text_lines: Sequence[str]) -> None:
        """`lines` has the line number of each of the function's instructions."""
        self._lines = lines
        self._text_lines = text_lines
        self._labels: dict[str, list[int]] = {}  # the instruction index of each definition
        self._indices_by_address: dict[int, int] = {}
        first, last = lines[0], lines[-1]
        while first > 1 and not self._is_instruction(first - 1):
            first -= 1
        while last < len(text_lines) and not self._is_instruction(last + 1):
            last += 1
        for line in range(first, last + 1):
            index, position = bisect_left(lines, line), 0
            while label := _LABEL.match(text_lines[line - 1], position):
                self._labels.setdefault(label[1], []).append(index)
                position = label.end()
            if (address := self._get_address(line)) is not None:
                self._indices_by_address[address] = index

    def resolve(self, operand: str, index: int) -> tuple[int, str]:
        """The index and name of the instruction to which the branch at `index` jumps."""
        line = self._lines[index]
        address = self._get_address(line)
        if address is not None and re.fullmatch(r"\d{1,5}", operand):
            address += 4 + 4 * ((int(operand) + _OFFSET_RANGE // 2) % _OFFSET_RANGE - _OFFSET_RANGE // 2)
            if address in self._indices_by_address:
                return self._indices_by_address[address], hex(address)
        elif re.fullmatch(r"\d+[bf]", operand):  # the nearest numeric label, backward or forward
            is_forward = operand[-1] == "f"
            candidates = [
                start for start in self._labels.get(operand[:-1], ()) if (start > index) == is_forward
            ]
            if candidates:
                return candidates[0 if is_forward else -1], operand[:-1]
        elif operand in self._labels and not operand.isdigit():
            return self._labels[operand][0], operand
        raise InputError(
            f"branch target '{operand}' is not a label or an address in this function", line=line
        )

    def resolve_long_branch(
        self, instructions: Sequence[AsmInstruction], index: int
    ) -> tuple[int, str] | None:
        """As `resolve`, for a disassembled jump that adds a literal to the PC. None for any other branch."""
        mnemonic = instructions[index].mnemonic
        if not (self._indices_by_address and mnemonic.startswith(("s_setpc", "s_add_pc"))):
            return None
        window = range(index, max(-1, index - _MAX_LONG_BRANCH_LENGTH), -1)
        bases = (
            other for other in window if instructions[other].mnemonic.startswith(("s_getpc", "s_add_pc"))
        )
        base = next(bases, None)
        if base is None or base + 1 == len(instructions):
            return None
        literals = (_PC_OFFSET.fullmatch(instruction.text) for instruction in instructions[base : index + 1])
        literal, pc = next(filter(None, literals), None), self._get_address(self._lines[base + 1])
        if (
            literal is None
            or pc is None
            or not re.fullmatch(r"0x[0-9a-f]+|-?[1-9]\d*", literal[1] or literal[2])
        ):
            return None
        address = (pc + int(literal[1] or literal[2], 0)) % (1 << 32)
        target = self._indices_by_address.get(address)  # None for a tail call
        return None if target is None else (target, hex(address))

    def is_aligned(self, index: int) -> bool:
        address = self._get_address(self._lines[index])
        return address is not None and address % _LOOP_ALIGNMENT == 0

    def _get_address(self, line: int) -> int | None:
        address = _ADDRESS.search(self._text_lines[line - 1])
        return int(address[1], 16) if address else None

    def _is_instruction(self, line: int) -> bool:
        return re.match(r"\s*[a-z]+_\w+(\s|$)", self._text_lines[line - 1]) is not None
