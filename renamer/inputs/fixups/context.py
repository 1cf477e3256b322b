"""State and helpers that the MIR fixups share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from renamer.inputs.notes import NoteKind
from renamer.llvm import DEFAULT_TRIPLE, NEWEST_MAJOR
from renamer.mir import Function, Instruction, Module
from renamer.support.diagnostics import Diagnostic


@dataclass(eq=False, repr=False)
class FixupContext:
    mcpu: str = ""
    major: int = NEWEST_MAJOR
    ir: str | None = None
    mattr: str = ""
    triple: str = DEFAULT_TRIPLE
    notes: list[Diagnostic] = field(default_factory=list)
    unsafe: list[Diagnostic] = field(default_factory=list)

    def record_fixup(self, message: str) -> None:
        self.notes.append(Diagnostic(NoteKind.FIXUP, f"MIR fixup: {message}"))

    def record_unsafe(self, message: str) -> None:
        self.unsafe.append(Diagnostic(NoteKind.UNSAFE_RESUME, message))


def map_functions(module: Module, change: Callable[[Function], Function]) -> Module:
    changed = [new for function in module.functions if (new := change(function)) is not function]
    return module.with_functions(changed) if changed else module


def map_instructions(module: Module, marker: str, change: Callable[[Instruction], Instruction]) -> Module:
    """Apply `change` to the instructions whose text holds `marker`, sharing all that stays the same."""

    def change_function(function: Function) -> Function:
        blocks = list(function.blocks)
        for position, block in enumerate(function.blocks):
            changed = {
                index: new
                for index, old in enumerate(block.instructions)
                if marker in old.text and (new := change(old)) is not old
            }
            if changed:
                instructions = [changed.get(index, old) for index, old in enumerate(block.instructions)]
                blocks[position] = block.with_instructions(instructions)
        return function if blocks == function.blocks else function.with_blocks(blocks)

    return map_functions(module, change_function)
