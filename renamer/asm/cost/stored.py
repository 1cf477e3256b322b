"""Costs in the cache, so that unedited code is not modelled again after each edit to a strategy."""

from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from renamer.asm.cost.function_cost import FunctionCost
from renamer.support.cache import get_or_compute_object
from renamer.target.timing import Timing

Costs = dict[str, FunctionCost]

_MODEL_PACKAGES = ("asm", "support", "target", "mir")


def get_or_compute_costs(
    key_parts: Iterable[str | bytes], timing: Timing, compute: Callable[[], Costs]
) -> Costs:
    key = ["costs", timing.rules_text, repr((timing.memory_scale, timing.waves)), *key_parts]
    decode = partial(msgspec.json.decode, type=Costs)
    return get_or_compute_object(_MODEL_PACKAGES, key, compute, msgspec.json.encode, decode)
