"""Reduces a MIR module to some of its functions, for which llc then generates the same code."""

import re
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

from renamer.inputs.calls import find_call_sites
from renamer.inputs.ir_text import FIXED_SCOPES, number_sync_scopes
from renamer.mir import EmbeddedIR, Function, Instruction, Module
from renamer.support.patterns import compile_lazily

if TYPE_CHECKING:
    from renamer.driver.ir_slicing import IRSlicer

_ENTRY_BLOCK = compile_lazily(r'^  define .*\n(?:  (?:"[^"]*"|[\w.$-]+):.*\n)?', re.MULTILINE)
_DEBUG_FIELD = compile_lazily(r"(debug-info-\w+: +)'[^']+'")


class ModuleSlicer:
    """Slices have no debug information in their IR. `strip_debug_info` removes it from their functions."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions = {function.name: function for function in module.functions}
        self._positions = {name: index for index, name in enumerate(self._functions)}
        document = module.ir.document if module.ir else None
        # Only the layout of IR that llc has printed is known.
        self._can_slice = document is None or "\n  ; ModuleID" in document
        self.has_debug_info = self._can_slice and "!DICompileUnit" in (document or "")
        self._references: dict[str, set[int]] = {}

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """For each function, all those that calls or references connect it to, itself included."""
        names = list(self._functions)
        if not self._can_slice or len(names) == 1:
            return dict.fromkeys(names, names)
        callees = [name for name, function in self._functions.items() if not function.is_entry]
        links = [[name, *self._ir.get_functions(self._find_references(name))] for name in names]
        # An indirect or external call is sized for the largest function in the module.
        links += [
            [caller, callee] if callee in callees else [caller, *callees] for caller, callee in self._calls
        ]
        groups = {name: [name] for name in names}
        for link in links:
            linked = {id(groups[name]): groups[name] for name in link if name in groups}
            if len(linked) > 1:
                merged = [name for group in linked.values() for name in group]
                merged.sort(key=self._positions.__getitem__)
                groups.update(dict.fromkeys(merged, merged))
        return groups

    @cached_property
    def linked_functions(self) -> set[str]:
        """The callers, and the functions that they may call."""
        callees = {name for name, function in self._functions.items() if not function.is_entry}
        return {caller for caller, _ in self._calls} | callees if self._calls else set()

    def can_clone(self, name: str) -> bool:
        """Whether a copy of the function under another name compiles to the same code."""
        is_alone = len(self.groups[name]) == 1 and name not in self.linked_functions
        return self._can_slice and is_alone and self._functions[name].is_entry

    def extract(self, names: Iterable[str]) -> Module:
        """The module with only the groups of the functions `names`."""
        groups = {id(self.groups[name]): self.groups[name] for name in names}
        kept = {member for group in groups.values() for member in group}
        if not self._can_slice or (len(kept) == len(self._functions) and not self.has_debug_info):
            return self._module
        functions = [self._functions[name] for name in sorted(kept, key=self._positions.__getitem__)]
        if self._module.ir is None:
            return Module([*functions], self._module.path)
        text = self._ir.format_slice(set().union(*map(self._find_references, kept)), indent="  ")
        text = _ENTRY_BLOCK.sub(lambda start: start[0] + self._scope_fences, text, count=1)
        ir = EmbeddedIR(f"--- |\n  ; ModuleID = 'slice'\n{text}...\n")
        return Module([ir, *(replace_ir(function, ir) for function in functions)], self._module.path)

    @cached_property
    def _calls(self) -> set[tuple[str, str | None]]:
        return {(call.caller.name, call.callee) for call in find_call_sites(self._module)}

    @cached_property
    def _scope_fences(self) -> str:
        """llc numbers scopes by first appearance, and ATOMIC_FENCE has the whole module's numbers."""
        scopes = number_sync_scopes(self._module.ir.document if self._module.ir else "")
        return "".join(
            f'    fence syncscope("{name}") acquire\n' for name in scopes if name not in FIXED_SCOPES
        )

    @cached_property
    def _ir(self) -> "IRSlicer":
        from renamer.driver.ir_slicing import IRSlicer

        document = self._module.ir.document if self._module.ir else ""
        return IRSlicer(document.partition("\n")[2].replace("\r\n", "\n"))

    def _find_references(self, name: str) -> set[int]:
        if name not in self._references:
            self._references[name] = self._ir.find_references(name, str(self._functions[name]))
        return self._references[name]


def count_instructions(functions: Iterable[Function]) -> int:
    """Without debug instructions, so that `-g` changes no decision."""
    return sum(not item.is_debug for function in functions for item in function.instructions())


def replace_ir(function: Function, ir: EmbeddedIR | None) -> Function:
    changed = copy(function)  # keeps the parsed YAML
    changed.ir = ir
    return changed


def strip_debug_info(module: Module) -> Module:
    """`module` without debug instructions, locations and variables in its functions."""
    return module.with_functions(map(_strip_function, module.functions))


def _strip_function(function: Function) -> Function:
    stripped = function.with_blocks(
        [
            block.with_instructions(
                [_strip_location(item) for item in block.instructions if item.is_bundled or not item.is_debug]
            )
            for block in function.blocks
        ]
    )
    stripped.header = _DEBUG_FIELD.sub(r"\1''", function.header)
    return stripped


def _strip_location(instruction: Instruction) -> Instruction:
    if not instruction.annotations:
        return instruction
    return instruction.replace(
        annotations=[item for item in instruction.annotations if not item.text.startswith("debug-")]
    )
