"""Starting points for a search: each function as llc compiles it under its other scheduler settings."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from renamer.analysis import Analysis
from renamer.driver.slicing import replace_ir
from renamer.inputs import Input, load
from renamer.inputs.calls import find_call_sites
from renamer.llvm.settings import LLC_SETTINGS
from renamer.mir import Function, Module, parse
from renamer.regalloc import Assignment
from renamer.support.errors import RenamerError
from renamer.support.patterns import compile_lazily
from renamer.target import register_budget

_MODULE_NUMBER = compile_lazily(r"(![0-9]+|ATOMIC_FENCE \d+, \d+)")
"""What a function's text takes from the numbering of the whole module: metadata and fence scopes."""


class LlcSchedule(NamedTuple):
    flags: tuple[str, ...]
    function: Function


class LlcSchedules:
    """Compiles the input's IR once under each setting, on first use."""

    def __init__(self, loaded: Input) -> None:
        self._input = loaded
        self._created: dict[Analysis, LlcSchedule] = {}
        self.is_slice = False
        """Whether the input's IR and MIR are slices of a larger module."""

    def create_assignments(self, identity: Assignment) -> list[Assignment]:
        """An assignment for each distinct version of the function, derived from `identity`."""
        versions = {str(identity.function)}
        assignments = []
        for flags, module in self._modules[1:]:
            function = self._renumber(module.function(identity.function.name), identity.function)
            if (
                function
                and str(function) not in versions
                and function.successors() == identity.function.successors()
            ):
                versions.add(str(function))
                derived = identity.derive(function.clone()).reset(register_budget(function, identity.target))
                self._created[derived.analysis] = LlcSchedule(flags, function)
                assignments.append(derived)
        return assignments

    def find_start(self, assignment: Assignment) -> LlcSchedule | None:
        """The schedule from which `assignment` is derived. It replaces the input in the proof."""
        return next(filter(None, (self._created.get(step.analysis) for step in assignment.history)), None)

    def _renumber(self, function: Function, original: Function) -> Function | None:
        """`function`, compiled from a slice, with the numbers of the module that `original` is from.

        The slice's own version of `original` shows which numbers correspond.
        """
        if not self.is_slice:
            return function
        sliced, whole, parts = (
            _MODULE_NUMBER.split(str(item))
            for item in (self._modules[0][1].function(original.name), original, function)
        )
        if sliced[::2] != whole[::2]:
            return None
        numbers = dict(zip(sliced[1::2], whole[1::2], strict=True))
        if [numbers[part] for part in sliced[1::2]] != whole[1::2] or not numbers.keys() >= {*parts[1::2]}:
            return None
        parts[1::2] = [numbers[part] for part in parts[1::2]]
        return replace_ir(parse("".join(parts), function.path).functions[0], original.ir)

    @cached_property
    def _modules(self) -> list[tuple[tuple[str, ...], Module]]:
        """The module under the default setting, and then under each other one that works."""
        loaded = self._input
        # The register masks of calls describe the callees of one compile.
        if (
            loaded.ir is None
            or loaded.llc is None
            or loaded.module.ir is None
            or any(find_call_sites(loaded.module))
        ):
            return []
        modules = [] if self.is_slice else [(LLC_SETTINGS[0], loaded.module)]
        for flags in LLC_SETTINGS[len(modules) :]:
            with suppress(RenamerError):  # an llc may lack a setting, or crash under it
                other = load(
                    loaded.ir.encode(),
                    mcpu=loaded.mcpu,
                    mattr=loaded.mattr,
                    llc=loaded.llc.toolchain.llc,
                    llc_flags=(*loaded.llc.flags, *flags),
                )
                other.require_renamable()
                if not flags or (modules and _get_ir_text(other.module) == _get_ir_text(modules[0][1])):
                    modules.append((flags, other.module))
        return modules


def _get_ir_text(module: Module) -> str | None:
    return module.ir.document if module.ir else None
