"""The totals of an assignment's history, which reports need."""

from typing import NamedTuple

from renamer.mir.editor import Edit
from renamer.regalloc import Assignment
from renamer.target import Budget


class ChangeSummary(NamedTuple):
    """What all the passes did to one function."""

    budget: Budget
    move_count: int
    edits: list[Edit]
    changed_blocks: set[int]
    reordered_blocks: set[int]


def summarize_changes(assignment: Assignment) -> ChangeSummary:
    history = assignment.history
    edits = [edit for step in history for edit in step.edits]
    return ChangeSummary(
        assignment.budget,
        sum(len(step.moves) for step in history),
        edits,
        {edit.block for edit in edits}.union(*(step.get_changed_blocks() for step in history)),
        set().union(*(step.reordered_blocks for step in history)),
    )
