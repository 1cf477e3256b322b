"""What `run` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from renamer.driver.change_summary import ChangeSummary, summarize_changes
from renamer.inputs import Input
from renamer.mir import Module
from renamer.mir.editor import Edit
from renamer.regalloc import Assignment, Move
from renamer.support.notebook import Row, format_html_table, format_speedup
from renamer.support.verdict import Outcome, Verdict, combine_verdicts

if TYPE_CHECKING:
    from renamer.asm import FunctionCost, Measurement
    from renamer.driver.stored_assignment import StoredAssignment


@dataclass(frozen=True)
class FunctionResult:
    name: str
    _assignment: "Assignment | StoredAssignment" = field(repr=False)
    before: "FunctionCost | None" = None
    """Of stock llc's code: the direct compile if the input is IR. None without llc."""
    after: "FunctionCost | None" = None
    is_comparable: bool = True
    """False if the input's calls have lost IPRA: `before` is not the real build, so no gain is claimed."""

    @cached_property
    def assignment(self) -> Assignment:
        """The last pass's. Its `history` leads back to the input."""
        return self._assignment if isinstance(self._assignment, Assignment) else self._assignment.restore()

    @cached_property
    def summary(self) -> ChangeSummary:
        """Unlike `assignment` and `moves`, it needs no analysis of a function that a worker has renamed."""
        source = self._assignment
        return summarize_changes(source) if isinstance(source, Assignment) else source.summary

    @property
    def moves(self) -> list[Move]:
        return [move for step in self.assignment.history for move in step.moves]

    @property
    def edits(self) -> list[Edit]:
        """The instructions that passes inserted, replaced or removed, in order."""
        return self.summary.edits

    @property
    def reordered_blocks(self) -> set[int]:
        return self.summary.reordered_blocks

    @property
    def blocks_processed(self) -> int:
        """The blocks in which something changed."""
        return len(self.summary.changed_blocks)

    @property
    def blocks_skipped(self) -> int:
        return len(self._assignment.function.blocks) - self.blocks_processed

    @property
    def speedup(self) -> float | None:
        return compute_speedup([self], "latency")

    @property
    def throughput_speedup(self) -> float | None:
        return compute_speedup([self], "throughput_cycles")

    def __repr__(self) -> str:
        return (
            f"<FunctionResult {self.name}: {self.summary.move_count} values moved, {len(self.edits)} edits>"
        )


def compute_speedup(functions: list[FunctionResult], figure: str) -> float | None:
    """The `FunctionCost` attribute `figure` before over after, each summed over `functions`."""
    before = sum(getattr(item.before, figure) for item in functions if item.before)
    after = sum(getattr(item.after, figure) for item in functions if item.after)
    return before / after if before and after and all(item.is_comparable for item in functions) else None


@dataclass(frozen=True)
class RunResult:
    input: Input = field(repr=False)
    strategy: str
    module: Module = field(repr=False)
    """The renamed MIR. If the verdict is FAILED, it is only good for finding out why."""
    reference: Module = field(repr=False)
    """What `module` is proved against: the input, unless a function starts from another llc setting."""
    functions: list[FunctionResult]
    outcomes: list[Outcome]
    """One for each check, also for those that did not run."""
    notes: list[str]
    output: bytes | None = field(default=None, repr=False)
    """What `emit` asked for. None if the verdict is FAILED."""
    before: "Measurement | None" = field(default=None, repr=False)
    """The baseline: the input, resumed without an edit."""
    after: "Measurement | None" = field(default=None, repr=False)
    """The resume of `module`. With `is_measured`, only `functions` has confirmed times."""
    is_straight_compile: bool = False
    """Whether all of `output` is the direct compile, in place of the resume."""
    is_measured: bool = False
    """Whether latencies are times from the user's command, in place of modelled cycles."""
    noise: float = 0.0
    """The relative uncertainty of a measured time."""

    @property
    def verdict(self) -> Verdict:
        return combine_verdicts(outcome.verdict for outcome in self.outcomes)

    @property
    def values_moved(self) -> int:
        return sum(function.summary.move_count for function in self.functions)

    @property
    def speedup(self) -> float | None:
        """Of latency: one wave alone."""
        return compute_speedup(self.functions, "latency")

    @property
    def throughput_speedup(self) -> float | None:
        """Of the cycles per wave on a full SIMD, or at the requested wave count."""
        return compute_speedup(self.functions, "throughput_cycles")

    def to_rows(self) -> list[Row]:
        """One row for each function, as `pandas.DataFrame` takes them. Without llc, costs are None."""
        return [
            {
                "function": function.name,
                "values_moved": function.summary.move_count,
                "edits": len(function.edits),
                "throughput_speedup": function.throughput_speedup,
                "speedup": function.speedup,
                **{
                    f"{name}_{side}": getattr(cost.resources, name) if cost else None
                    for name in ("vgprs", "agprs", "scratch", "occupancy")
                    for side, cost in (("before", function.before), ("after", function.after))
                },
            }
            for function in self.functions
        ]

    def __repr__(self) -> str:
        speedup = format_speedup(self.speedup, "measured" if self.is_measured else "modelled")
        return f"<RunResult {self.strategy} on {self.input.name}: {self.verdict.value}, {speedup}>"

    def _repr_html_(self) -> str:
        checks = [
            {"check": item.name, "verdict": item.verdict.value, "detail": item.detail}
            for item in self.outcomes
        ]
        return format_html_table(repr(self)[1:-1], self.to_rows()) + format_html_table("Checks", checks)
