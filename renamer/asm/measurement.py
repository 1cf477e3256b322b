"""Have llc finish a module, and model what it emits."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from renamer.asm.cost.function_cost import FunctionCost
from renamer.asm.cost.listing import Listing, TimedBlock
from renamer.asm.cost.stored import get_or_compute_costs
from renamer.asm.metadata import KernelMetadata, compute_allocated_lds, compute_lds_occupancy, parse_metadata
from renamer.asm.reader import read_assembly
from renamer.asm.resources import ExpressionEvaluator, read_resources
from renamer.llvm import Llc
from renamer.mir import Function, Module
from renamer.support.errors import ToolError
from renamer.support.patterns import compile_lazily
from renamer.support.process import Output
from renamer.target import Target
from renamer.target.timing import Timing

# Hotness makes the assembly printer compute block frequencies, so the last listing is of the final blocks.
FREQUENCY_FLAGS = (
    "-print-machine-bfi",
    "-pass-remarks-with-hotness",
    f"-pass-remarks-output={os.devnull}",
    "-pass-remarks-filter=^$",
)
FREQUENCY_LISTING = compile_lazily(r"^block-frequency-info: (.*)\n((?: - .*\n)*)\n?", re.MULTILINE)
_FREQUENCY = compile_lazily(r"^ - BB(\d+).*, int = (\d+)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class LlcOutput:
    """llc's output. It is parsed only on a cache miss, or when the listings are requested."""

    output: Output
    targets: Mapping[str, Target]
    sources: Mapping[str, Function]

    @cached_property
    def listings(self) -> dict[str, Listing]:
        assembly, targets = read_assembly(self.output.text), self.targets
        printed = dict(FREQUENCY_LISTING.findall(self.output.stderr))
        evaluators = {
            target: ExpressionEvaluator(assembly.symbols, target) for target in set(targets.values())
        }
        listings = {}
        for final in assembly.functions:
            name = final.name if final.name in targets else "\x01" + final.name  # IR's "do not mangle"
            if name not in targets:
                continue
            counts = {int(number): int(count) for number, count in _FREQUENCY.findall(printed.get(name, ""))}
            if any(block.number not in counts for block in final.blocks):
                raise ToolError(f"llc did not print the frequencies of the final blocks of {name}")
            frequencies = {number: count / counts[final.blocks[0].number] for number, count in counts.items()}
            target = targets[name]
            resources = read_resources(final, evaluators[target], target)
            lds_waves = self._compute_lds_waves(final.name, resources.lds, target)
            listings[name] = Listing(final, target, frequencies, resources, self.sources.get(name), lds_waves)
        return listings

    def _compute_lds_waves(self, symbol: str, lds: int, target: Target) -> int | None:
        """None unless LDS granules admit fewer work groups than llc assumes."""
        allocated = compute_allocated_lds(lds, target)
        if not lds or target.lds_bytes // allocated == target.lds_bytes // lds:
            return None
        size = self._metadata.get(symbol, KernelMetadata()).max_flat_workgroup_size
        return compute_lds_occupancy(allocated, size, target) if size else None

    @cached_property
    def _metadata(self) -> dict[str, KernelMetadata]:
        return parse_metadata(self.output.text)

    def score(self, timing: Timing) -> "Measurement":
        output, sources = self.output, map(str, self.sources.values())
        key: list[str | bytes] = [output.data, output.stderr, repr(self.targets), *sources]
        costs = get_or_compute_costs(
            key, timing, lambda: {name: listing.cost(timing) for name, listing in self.listings.items()}
        )
        warnings = FREQUENCY_LISTING.sub("", output.stderr)
        return Measurement(output.text, costs, timing, warnings, self)


@dataclass(frozen=True, eq=False)
class Measurement:
    assembly: str = field(repr=False)
    functions: dict[str, FunctionCost]
    timing: Timing = field(repr=False)
    warnings: str  # the rest of llc's stderr
    llc_output: LlcOutput = field(repr=False)

    @property
    def listings(self) -> dict[str, Listing]:
        return self.llc_output.listings

    def blocks(self, function: str) -> list[TimedBlock]:
        """A function's final blocks, with each instruction's stall and its origin in the MIR."""
        return self.listings[function].timed_blocks(self.timing)

    def rescored(self, timing: Timing) -> "Measurement":
        return self.llc_output.score(timing)

    def __repr__(self) -> str:
        return f"<Measurement of {len(self.functions)} functions>"


def measure(
    llc: Llc, module: Module, targets: Mapping[str, Target], timing: Timing, verify: bool = False
) -> Measurement:
    """Resume `module` once, and score each function that `targets` names."""
    output = llc.resume(str(module), verify=verify, extra=FREQUENCY_FLAGS)
    sources = {function.name: function for function in module.functions if function.blocks}
    return LlcOutput(output, targets, sources).score(timing)


def measure_direct(llc: Llc, ir: str, targets: Mapping[str, Target], timing: Timing) -> Measurement:
    """As `measure`, for a direct compile. There is no MIR, so costs are not split by block."""
    return LlcOutput(llc.compile(ir, extra=FREQUENCY_FLAGS), targets, {}).score(timing)
