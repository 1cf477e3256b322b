"""A worker's result for one function, in a form that is cheap to transfer and to keep."""

import copyreg
import pickle
import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

from renamer.analysis import Analysis
from renamer.driver.change_summary import ChangeSummary, summarize_changes
from renamer.driver.slicing import replace_ir
from renamer.mir import Function, Operand, Register, get_register, parse_operand
from renamer.mir.editor import Edit
from renamer.regalloc import Assignment
from renamer.target import Budget

# Operands and registers are interned, and stay so in the process that unpickles them.
copyreg.pickle(Operand, lambda operand: (parse_operand, (operand.text, operand.is_def)))
copyreg.pickle(Register, lambda register: (get_register, (register.name,)))


class _StoredStep(NamedTuple):
    function: Function | None
    """None for the input function."""
    budget: Budget
    edits: tuple[Edit, ...]
    registers: dict[int, int]
    """By web number."""
    orderings: dict[int, tuple[list[int], frozenset[int]]]
    """The order and the barriers, by block number."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredAssignment:
    """An `Assignment` without its analyses, which only `restore` computes again."""

    function: Function
    """The result of `apply`."""
    summary: ChangeSummary
    _history: bytes
    _identity: Assignment | None = None

    @classmethod
    def create(cls, assignment: Assignment) -> "StoredAssignment":
        history = zlib.compress(pickle.dumps(list(map(_store_step, assignment.history))), 1)
        return cls(replace_ir(assignment.apply(), None), summarize_changes(assignment), history)

    def attach(self, identity: Assignment) -> "StoredAssignment":
        """Bind it to the module that `identity`, an assignment of the input function, is from."""
        return replace(self, function=replace_ir(self.function, identity.function.ir), _identity=identity)

    def restore(self) -> Assignment:
        identity, parent = self._identity, None
        assert identity is not None
        for step in pickle.loads(zlib.decompress(self._history)):
            analysis = identity.analysis
            if step.function:
                analysis = Analysis(replace_ir(step.function, identity.function.ir), identity.target)
            restored = _restore_step(Assignment(analysis, step.budget, identity.timing), step)
            restored.parent, restored.edits, parent = parent, step.edits, restored
        return restored


def _store_step(step: Assignment) -> _StoredStep:
    blocks = [step.analysis.blocks[number] for number in step.reordered_blocks]
    return _StoredStep(
        replace_ir(step.function, None) if step.parent else None,
        step.budget,
        tuple(step.edits),
        {web.number: register for web, register in step.moves},
        {block.number: (list(step.order(block)), step.barriers(block)) for block in blocks},
    )


def _restore_step(start: Assignment, step: _StoredStep) -> Assignment:
    blocks = start.analysis.blocks
    restored = start.reallocate(
        {blocks[number]: order for number, (order, _) in step.orderings.items()},
        lambda _: {start.webs[number]: register for number, register in step.registers.items()},
    )
    assert restored is not None
    for number, (order, barriers) in step.orderings.items():
        restored.reorder(blocks[number], order, barriers=barriers)
    return restored
