"""Which MIR instruction each instruction of the final assembly came from.

llc merges, splits, duplicates and renumbers blocks, but registers are already physical, so most
instructions can be recognised by them. The final CFG is traversed together with the MIR's: a final block is
compared only with the MIR blocks that can come next, and with those that alone hold one of its
instructions. Nothing is added to llc's input, so the map cannot change what llc emits.
"""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from renamer.asm.flow import Flow
from renamer.asm.instructions import AsmInstruction
from renamer.asm.reader import AsmBlock, AsmFunction
from renamer.mir import Bank, Block, Function, Instruction, Register
from renamer.mir.registers import SGPR_BASE, VCC
from renamer.target.instruction_classes import InstructionClass, classify_opcode

_MAX_CANDIDATES = 32
_MOVE, _COMPARE = "mo", "cm"

_MatchKey = str
"""An opcode's family, the first register written (or -1), and the first of each register read.

They are joined by colons, since a string caches its hash and a tuple does not.
"""


class Origin(NamedTuple):
    block: int
    instruction: int | None  # its index in the MIR block; None for what llc added, such as a wait


@dataclass(eq=False)
class _MirBlockKeys:
    """A MIR block, or the remainder that a final block did not match."""

    block: Block
    keys: Counter[_MatchKey]
    size: int


def match_blocks(final: AsmFunction, flow: Flow, function: Function) -> dict[int, list[Block]]:
    """For each reachable final block, the MIR blocks that it was made from."""
    if len(function.blocks) == 1:
        return dict.fromkeys(flow.order, function.blocks)
    names = {block.number: block.name for block in final.blocks}
    keys = {
        block.number: Counter(chain.from_iterable(map(_get_asm_keys, block.instructions)))
        for block in final.blocks
    }
    matcher = _BlockMatcher(function, set().union(*keys.values()))
    following: dict[int, list[_MirBlockKeys]] = {}
    owners = {}
    for number in flow.order:
        expected = [source for predecessor in flow.forward[number] for source in following[predecessor]]
        owners[number], following[number] = matcher.match(
            keys[number], names[number], expected or matcher.get_entry_candidates()
        )
    return owners


def match_instructions(block: AsmBlock, owners: Sequence[Block]) -> list[Origin]:
    """Equal instructions pair up in order. Those that llc rewrote then pair up by their result."""
    by_key: dict[_MatchKey, deque[Origin]] = {}
    for owner in owners:
        for index, mir_instruction in enumerate(owner.instructions):
            for key in _get_mir_keys(mir_instruction):
                by_key.setdefault(key, deque()).append(Origin(owner.number, index))
    found: list[Origin | None] = []
    for instruction in block.instructions:
        halves = [by_key[key].popleft() for key in _get_asm_keys(instruction) if by_key.get(key)]
        found.append(halves[0] if halves else None)

    by_result: dict[int, list[Origin]] = {}
    for key, unpaired in by_key.items():
        if unpaired and (result := int(key.split(":")[1])) >= 0:
            by_result.setdefault(result, []).extend(unpaired)
    owner_indices = {owner.number: index for index, owner in enumerate(owners)}
    for origins in by_result.values():
        origins.sort(key=lambda origin: (owner_indices[origin.block], origin.instruction), reverse=True)
    for index, instruction in enumerate(block.instructions):
        if found[index] is None and instruction.writes and by_result.get(instruction.writes[0]):
            found[index] = by_result[instruction.writes[0]].pop()

    # A wait or a nop belongs to the block of the instruction that it delays.
    number = next((origin.block for origin in reversed(found) if origin), owners[-1].number)
    backwards = []
    for origin in reversed(found):
        number = origin.block if origin else number
        backwards.append(origin or Origin(number, None))
    return backwards[::-1]


class _BlockMatcher:
    def __init__(self, function: Function, emitted: set[_MatchKey]) -> None:
        self._successors = function.successors()
        self._sources = {block.number: _collect_block_keys(block, emitted) for block in function.blocks}
        self._entry = self._sources[function.blocks[0].number]
        self._matched_blocks: set[int] = set()
        self._unique_owner: dict[_MatchKey, _MirBlockKeys | None] = {}
        for source in self._sources.values():
            for key in source.keys:
                self._unique_owner[key] = None if key in self._unique_owner else source

    def get_entry_candidates(self) -> list[_MirBlockKeys]:
        return [
            self._entry,
            *(self._get_next_candidates(self._entry) if _may_be_removed(self._entry) else ()),
        ]

    def match(
        self, pending: Counter[_MatchKey], name: str, expected: list[_MirBlockKeys]
    ) -> tuple[list[Block], list[_MirBlockKeys]]:
        """The MIR blocks in a final block, and those that can come after it."""
        expected = _limit_candidates(expected)
        anchors = filter(None, map(self._unique_owner.get, pending))
        candidates = list(dict.fromkeys(expected + _limit_candidates(anchors)))
        unmatched = pending.total()
        owners: deque[Block] = deque()
        taken = set()
        following: list[_MirBlockKeys] = []
        while candidates:
            scores = [self._score_match(source, pending, name) for source in candidates]
            best, common_count = candidates[scores.index(best_score := max(scores))], best_score[0]
            if owners and not _is_merged(best, common_count):
                break
            after = self._get_next_candidates(best)
            if owners and best in expected and self._sources[owners[0].number] in after:
                owners.appendleft(best.block)
            else:
                owners.append(best.block)
            taken.add(best.block)
            self._matched_blocks.add(best.block.number)
            remainder = (
                best.keys - Counter({key: pending[key] for key in best.keys})
                if common_count < best.size
                else None
            )
            split_off = [_MirBlockKeys(best.block, remainder, remainder.total())] if remainder else []
            # A block with no matching key does not show which successor llc chose.
            following = _limit_candidates(after + split_off + (following if common_count else expected))
            unmatched -= common_count
            if not unmatched:
                break
            for key, count in best.keys.items():
                pending[key] = max(0, pending[key] - count)
            candidates = _limit_candidates(
                source for source in after + candidates if source.block not in taken
            )
        return list(owners), following

    def _score_match(
        self, source: _MirBlockKeys, pending: Counter[_MatchKey], name: str
    ) -> tuple[int, bool, bool, int]:
        block = source.block
        return (
            _count_common_keys(source.keys, pending),
            block.name == name,
            block.number not in self._matched_blocks,
            -source.size,
        )

    def _get_next_candidates(self, source: _MirBlockKeys) -> list[_MirBlockKeys]:
        """Its successors, and theirs wherever llc may have removed one."""
        found: list[_MirBlockKeys] = []
        worklist = deque([source])
        while worklist and len(found) < _MAX_CANDIDATES:
            for successor in self._successors[worklist.popleft().block.number]:
                candidate = self._sources[successor.number]
                if candidate not in found:
                    found.append(candidate)
                    if _may_be_removed(candidate):
                        worklist.append(candidate)
        return found


def _collect_block_keys(block: Block, emitted: set[_MatchKey]) -> _MirBlockKeys:
    """Only keys in `emitted` count: instructions that llc removed or rewrote cannot be matched."""
    keys = Counter(filter(emitted.__contains__, chain.from_iterable(map(_get_mir_keys, block.instructions))))
    return _MirBlockKeys(block, keys, keys.total())


def _limit_candidates(sources: Iterable[_MirBlockKeys]) -> list[_MirBlockKeys]:
    return list(dict.fromkeys(sources))[:_MAX_CANDIDATES]


def _count_common_keys(first: Counter[_MatchKey], second: Counter[_MatchKey]) -> int:
    common = first.keys() & second.keys()
    return sum(map(min, map(first.__getitem__, common), map(second.__getitem__, common))) if common else 0


def _may_be_removed(source: _MirBlockKeys) -> bool:
    return source.size <= 2 or all(key.startswith(f"{_MOVE}:") for key in source.keys)


def _is_merged(source: _MirBlockKeys, common_count: int) -> bool:
    """A few equal instructions may be a coincidence."""
    return common_count > 0 and (2 * common_count >= source.size or _may_be_removed(source))


@cache
def _get_opcode_family(name: str) -> str:
    """The part common to an opcode and its mnemonic, or "" if it has no registers to match."""
    kind = classify_opcode(name)
    if kind in (
        InstructionClass.NONE,
        InstructionClass.WAIT,
        InstructionClass.NOP,
        InstructionClass.BRANCH,
        InstructionClass.CONTROL,
    ):
        return ""
    if kind not in (InstructionClass.VALU, InstructionClass.SALU):
        return InstructionClass.VECTOR_LOAD.value if "atomic" in name.lower() else kind.value
    if "saveexec" in name.lower():
        return _MOVE  # llc folds a copy of EXEC into it
    words = [word for word in name.lower().split("_")[1:] if word not in ("dual", "pk")]
    return _MOVE if not words or words[0] == "accvgpr" else words[0][:2]


def _make_key(family: str, defs: Sequence[int], uses: Iterable[int]) -> _MatchKey:
    # A comparison loses its result when llc makes it write EXEC.
    result = defs[0] if defs and defs[0] < VCC and family != _COMPARE else -1
    # llc adds scalar sources when it lowers a stack access or folds a copy of EXEC.
    limit = SGPR_BASE if family.startswith("vector") or (family == _MOVE and result >= SGPR_BASE) else VCC
    return f"{family}:{result}:{sorted({use for use in uses if use < limit and use != result})}"


@lru_cache(maxsize=1 << 16)
def _get_asm_keys(instruction: AsmInstruction) -> tuple[_MatchKey, ...]:
    return tuple(
        _make_key(family, [registers.start for registers in defs], [registers.start for registers in uses])
        for mnemonic, defs, uses in instruction.operations
        if (family := _get_opcode_family(mnemonic))
    )


_keys_by_text: dict[str, tuple[_MatchKey, ...]] = {}


def _get_mir_keys(instruction: Instruction) -> tuple[_MatchKey, ...]:
    keys = _keys_by_text.get(instruction.text)  # hashing a whole instruction costs more than its keys
    if keys is None:
        if len(_keys_by_text) >= 1 << 16:
            _keys_by_text.clear()
        keys = _keys_by_text[instruction.text] = _compute_mir_keys(instruction)
    return keys


def _compute_mir_keys(instruction: Instruction) -> tuple[_MatchKey, ...]:
    """One key for each instruction that llc may expand it to."""
    opcode = instruction.opcode
    family = _get_opcode_family(opcode)
    if not family:
        return ()
    defs: list[int] = []
    uses: list[int] = []
    width = 0
    for operand in instruction.operands:
        if operand.register and not operand.is_implicit:
            (defs if operand.is_def else uses).append(_get_register_number(operand.register))
            width = width or operand.register.width
    if opcode == "COPY" and defs == uses:
        return ()
    if width > 1 and (
        opcode == "COPY" or opcode.startswith(("SI_SPILL", "V_MOV_B64_PS", "S_MOV_B64_IMM", "AV_MOV"))
    ):
        return tuple(
            _make_key(family, [start + offset for start in defs], [start + offset for start in uses])
            for offset in range(width)
        )
    return (_make_key(family, defs, uses),)


def _get_register_number(register: Register) -> int:
    if register.unit_mask:
        return register.numbers.start
    return SGPR_BASE + register.index if register.bank is Bank.SGPR else VCC
