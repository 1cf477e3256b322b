"""Compare two assembly functions as control flow graphs, ignoring the order of their blocks."""

from renamer.asm import AsmFunction
from renamer.support.patterns import compile_lazily

_INVERSE_BRANCHES = {
    "s_cbranch_scc0": "s_cbranch_scc1",
    "s_cbranch_vccz": "s_cbranch_vccnz",
    "s_cbranch_execz": "s_cbranch_execnz",
}
_EXITS = ("s_endpgm", "s_setpc_b64", "s_set_pc_i64")
_LABEL_NUMBER = compile_lazily(r"(?<=\.L)(?:(BB|JTI)\d+|(tmp|post_getpc|post_addpc)\d+)")


class Listing:
    """A function's instructions in layout order, with labels that do not depend on the other functions."""

    def __init__(self, function: AsmFunction) -> None:
        self.instructions = [instruction for block in function.blocks for instruction in block.instructions]
        self.texts = [_LABEL_NUMBER.sub(r"\1\2", instruction.text) for instruction in self.instructions]
        self._block_starts = {}
        index = 0
        for block in function.blocks:
            self._block_starts[block.number] = index
            index += len(block.instructions)

    def is_equivalent(self, other: "Listing") -> bool:
        """Traverse both graphs from the entry in lockstep, and compare the instructions."""
        if (self.texts, self._block_starts) == (other.texts, other._block_starts):
            return True
        worklist, visited = [(0, 0)], set()
        while worklist:
            index, other_index = worklist.pop()
            pair = self._skip_jumps(index), other._skip_jumps(other_index)
            if pair not in visited:
                visited.add(pair)
                (text, successors), (other_text, other_successors) = (
                    self._decode(pair[0]),
                    other._decode(pair[1]),
                )
                if text != other_text:
                    return False
                worklist += zip(successors, other_successors, strict=True)
        # Code that only an indirect branch reaches has not been compared.
        return all(
            listing._is_covered({pair[side] for pair in visited})
            for side, listing in enumerate((self, other))
        )

    def _skip_jumps(self, index: int) -> int:
        skipped = set()
        while index < len(self.texts) and index not in skipped and self._is_jump(index):
            skipped.add(index)
            index = self._get_target(index)
        return index

    def _decode(self, index: int) -> tuple[str, list[int]]:
        """Return the instruction without its branch target, and its successors, the taken one first."""
        if index == len(self.texts):
            return "", []
        mnemonic = self.instructions[index].mnemonic
        if not mnemonic.startswith(("s_branch", "s_cbranch")):
            return self.texts[index], [] if mnemonic.startswith(_EXITS) else [index + 1]
        successors = [self._get_target(index), *([] if self._is_jump(index) else [index + 1])]
        inverse = _INVERSE_BRANCHES.get(mnemonic)
        return (inverse, successors[::-1]) if inverse else (mnemonic, successors)

    def _get_target(self, index: int) -> int:
        """A branch within inline asm has no target block, and counts as falling through."""
        target = self.instructions[index].target
        return index + 1 if target is None else self._block_starts.get(target, len(self.texts))

    def _is_covered(self, reached: set[int]) -> bool:
        return all(index in reached or self._is_jump(index) for index in range(len(self.texts)))

    def _is_jump(self, index: int) -> bool:
        return self.instructions[index].mnemonic == "s_branch"
