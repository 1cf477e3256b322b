"""`--measure`: the user's benchmark as a cost model, with a significance test for its noise."""

import math
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from renamer.asm import CostModel, Measurement
from renamer.asm.cost.listing import Listing
from renamer.support.cache import compute_digest
from renamer.support.errors import ToolError
from renamer.support.patterns import compile_lazily
from renamer.support.process import run_process

_NUMBER = compile_lazily(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# The thresholds are standard scores for a one-sided test at 5% and at 0.1%.
_SCREENING_SAMPLE_COUNT, _SCREENING_THRESHOLD = 5, 1.64
_CONFIRMATION_SAMPLE_COUNT, _CONFIRMATION_THRESHOLD = 12, 3.09


class ConfirmedTimes(NamedTuple):
    """Median times. They are equal unless the difference is significant."""

    before: float
    after: float
    noise: float
    """The relative half-width of a confidence interval for either median."""

    def describe(self) -> str:
        if self.before == self.after:
            return f"the measured difference is within the benchmark's noise of {self.noise:.1%}"
        return f"the measured speed-up is {self.before / self.after:.3f}x"


@dataclass
class Benchmark:
    command: Sequence[str]
    """Its last line of output has the time. The code object's path replaces `{}`, or else comes last."""
    _samples: dict[bytes, list[float]] = field(default_factory=dict)

    def estimate_time(self, code_object: bytes) -> float:
        """A time for ranking candidates. Within noise of the first code object timed, it is that one's.

        The best of many such times is biased, so only `confirm` gives figures to report.
        """
        digest = compute_digest([code_object])
        if digest not in self._samples:
            self._samples[digest] = [self._run(code_object) for _ in range(_SCREENING_SAMPLE_COUNT)]
        reference, samples = next(iter(self._samples.values())), self._samples[digest]
        is_different = _is_significant(reference, samples, _SCREENING_THRESHOLD)
        return statistics.median(samples if is_different else reference)

    def confirm(self, before: bytes, after: bytes) -> ConfirmedTimes:
        """Time two code objects with fresh samples, in the order ABBA so that drift affects both alike."""
        samples: dict[bytes, list[float]] = {before: [], after: []}
        for index in range(_CONFIRMATION_SAMPLE_COUNT):
            for code_object in reversed(samples) if index % 2 else samples:
                samples[code_object].append(self._run(code_object))
        is_different = _is_significant(samples[before], samples[after], _CONFIRMATION_THRESHOLD)
        spread = max(statistics.stdev(times) / statistics.median(times) for times in samples.values())
        return ConfirmedTimes(
            statistics.median(samples[before]),
            statistics.median(samples[after if is_different else before]),
            # The standard error of a median is sqrt(pi / 2) times that of a mean.
            _CONFIRMATION_THRESHOLD * spread * math.sqrt(math.pi / 2 / _CONFIRMATION_SAMPLE_COUNT),
        )

    def _run(self, code_object: bytes) -> float:
        with tempfile.TemporaryDirectory(prefix="renamer-") as directory:
            path = Path(directory, "kernel.hsaco")
            path.write_bytes(code_object)
            argv = [word.replace("{}", str(path)) for word in self.command]
            printed = run_process([*argv, str(path)] if argv == list(self.command) else argv).text
        last_line = printed.strip().rpartition("\n")[2]
        numbers = _NUMBER.findall(last_line)
        if len(numbers) != 1 or not 0 < float(numbers[0]) < math.inf:
            raise ToolError(
                f"{self.command[0]} must end with a line with one positive number, not '{last_line[:200]}'"
            )
        return float(numbers[0])


@dataclass(frozen=True)
class MeasuredModel(CostModel):
    """The cost of each function in `code_object` is the time of the whole, in the benchmark's unit."""

    benchmark: Benchmark
    code_object: bytes

    def estimate_cycles(self, listing: Listing) -> float:
        return self.benchmark.estimate_time(self.code_object)

    def rescore(self, measurement: Measurement) -> Measurement:
        """`measurement` is of the assembly of `code_object`."""
        costs = {
            name: measurement.functions[name].with_time(self.estimate_cycles(listing))
            for name, listing in measurement.listings.items()
        }
        return replace(measurement, functions=costs)


def _is_significant(first: Sequence[float], second: Sequence[float], threshold: float) -> bool:
    """The Mann-Whitney test, by its normal approximation. Ranks are insensitive to outliers."""
    pair_count = len(first) * len(second)
    excess = sum((left > right) - (left < right) for left in first for right in second) / 2
    return abs(excess) > threshold * math.sqrt(pair_count * (len(first) + len(second) + 1) / 12)
