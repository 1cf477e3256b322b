"""Which moves and edits are legal, and applying them."""

from typing import TYPE_CHECKING

from renamer.support.exports import import_export

if TYPE_CHECKING:
    from renamer.regalloc.assignment import Assignment as Assignment
    from renamer.regalloc.assignment import Move as Move
    from renamer.regalloc.assignment import apply_assignments as apply_assignments
    from renamer.regalloc.dependences import Dependence as Dependence
    from renamer.regalloc.editor import Editor as Editor
    from renamer.regalloc.intervals import LiveInterval as LiveInterval
    from renamer.regalloc.intervals import LiveSegment as LiveSegment
    from renamer.regalloc.intervals import SlotIndex as SlotIndex
    from renamer.regalloc.queries import RegisterPressure as RegisterPressure
    from renamer.regalloc.queries import WaitStates as WaitStates
    from renamer.support.errors import IllegalMove as IllegalMove

# Imported on first use: a pass that only renames needs no dependences.
_EXPORT_MODULES = {
    "Assignment": "assignment",
    "Dependence": "dependences",
    "Editor": "editor",
    "IllegalMove": "assignment",
    "LiveInterval": "intervals",
    "LiveSegment": "intervals",
    "Move": "assignment",
    "RegisterPressure": "queries",
    "SlotIndex": "intervals",
    "WaitStates": "queries",
    "apply_assignments": "assignment",
}
__all__ = list(_EXPORT_MODULES)


def __getattr__(name: str) -> object:
    return import_export(__name__, _EXPORT_MODULES, name)
