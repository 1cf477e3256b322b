"""How many candidates the default search gets for each function of a large module."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from renamer.driver.registry import Pass, StrategySpec
from renamer.regalloc import Assignment

if TYPE_CHECKING:
    from renamer.asm import Measurement

LARGE_MODULE_INSTRUCTIONS = 10_000
MIN_GAIN = 0.012
_EFFORT_PER_GAIN = 5e5
"""A candidate costs time in proportion to the function's size, so effort is this, times gain, over size."""
_MIN_EFFORT, _MAX_EFFORT = 4, 128
_MAX_SCORED_INSTRUCTIONS = 24_000
"""Over all candidates of one function. The largest get one candidate and its confirmation."""


def is_adaptive(strategy: StrategySpec) -> bool:
    """Whether `strategy` is `search` alone, with no `effort` from the user."""
    return [spec.name for spec in strategy.passes] == ["search"] and "effort" in strategy.get_unset_options()


def compute_efforts(baseline: "Measurement") -> dict[str, int]:
    from renamer.bottlenecks.gain_estimate import estimate_gains

    efforts = {}
    for name, gain in estimate_gains(baseline).items():
        size = max(1, baseline.functions[name].counts.instructions)
        effort = max(_MIN_EFFORT, round(_EFFORT_PER_GAIN * gain / size))
        limit = min(_MAX_EFFORT, max(2, _MAX_SCORED_INSTRUCTIONS // size))
        efforts[name] = min(effort, limit) if gain >= MIN_GAIN else 0
    return efforts


def apply_efforts(search: Pass, efforts: Mapping[str, int]) -> Pass:
    def run(assignment: Assignment) -> object:
        effort = efforts[assignment.function.name]
        return search.run(assignment, effort=effort) if effort else None

    return search._replace(run=run)
