"""Models each function's final assembly once, whichever module or slice it is compiled in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from renamer.asm import FunctionCost, Measurement
from renamer.asm.measurement import FREQUENCY_LISTING, LlcOutput
from renamer.driver.splicing import remove_functions, split_functions
from renamer.inputs.direct_compile import split_metadata
from renamer.mir import Function
from renamer.support.cache import compute_digest
from renamer.support.patterns import compile_lazily
from renamer.support.process import Output
from renamer.target import Target
from renamer.target.timing import Timing

_DEBUG_LINE = compile_lazily(r"\n(?:\t\.(?:loc|file|cfi_)|\.Ltmp|\.Lfunc_begin|\s*;DEBUG_).*")
_FUNCTION_NUMBER = compile_lazily(r"(BB|JTI|func_end|post_getpc|post_addpc)\d+")
_COMMENT_PADDING = compile_lazily(r"  +;")


@dataclass(eq=False, repr=False)
class CostMemo:
    targets: Mapping[str, Target]
    timing: Timing
    linked_functions: Collection[str]
    """Callers and callees, whose resources depend on each other. They are modelled each time."""
    costs: dict[bytes, FunctionCost] = field(default_factory=dict)
    """By the digest of a function's assembly and block frequencies."""

    def measure(self, output: Output, sources: Mapping[str, Function], names: Collection[str]) -> Measurement:
        """Score the functions `names` in llc's `output`."""
        assembly = output.text
        keys = {name: key for name, key in self._compute_keys(output).items() if name in names}
        costs = {name: self.costs[key] for name, key in keys.items() if key in self.costs}
        if unknown := {name: self.targets[name] for name in names if name not in costs}:
            # Line numbers are kept, since hazards have them.
            rest = replace(output, data=remove_functions(assembly, lambda name: name not in unknown).encode())
            unknown_sources = {name: sources[name] for name in unknown if name in sources}
            costs |= measure_output(rest, unknown, unknown_sources, self.timing).functions
        # A direct compile has no MIR blocks, and the line of a hazard differs between modules.
        self.costs.update(
            (key, costs[name]) for name, key in keys.items() if sources and not costs[name].hazards
        )
        ordered = {name: costs[name] for name in names if name in costs}
        warnings = FREQUENCY_LISTING.sub("", output.stderr)
        whole = LlcOutput(output, {name: self.targets[name] for name in names}, sources)
        return Measurement(assembly, ordered, self.timing, warnings, whole)

    def select(self, *measurements: Measurement) -> dict[bytes, FunctionCost]:
        """The entries of `costs` for the code in `measurements`."""
        keys = (key for item in measurements for key in self._compute_keys(item.llc_output.output).values())
        return {key: self.costs[key] for key in keys if key in self.costs}

    def _compute_keys(self, output: Output) -> dict[str, bytes]:
        frequencies = dict(FREQUENCY_LISTING.findall(output.stderr))
        return {
            name: compute_digest([normalize_function(text), frequencies.get(name, "")])
            for name, text in split_functions(output.text).items()
            if name not in self.linked_functions
        }


class OutputSlicer:
    """Reduces llc's output to what the cost of some functions depends on. They must have no calls."""

    def __init__(self, output: Output) -> None:
        self._functions, self._metadata = split_functions(output.text), split_metadata(output.text)
        self._frequencies = {match[1]: match[0] for match in FREQUENCY_LISTING.finditer(output.stderr)}

    def extract(self, names: Collection[str]) -> Output | None:
        """None unless each of `names` is a kernel with an entry in the metadata."""
        if not all(name in self._functions and name in self._metadata for name in names):
            return None
        code, entries, frequencies = (
            "".join(parts[name] for name in names)
            for parts in (self._functions, self._metadata, self._frequencies)
        )
        metadata = f"\t.amdgpu_metadata\n---\namdhsa.kernels:\n{entries}...\n\t.end_amdgpu_metadata\n"
        return Output((code + metadata).encode(), frequencies)


def measure_output(
    output: Output, targets: Mapping[str, Target], sources: Mapping[str, Function], timing: Timing
) -> Measurement:
    return LlcOutput(output, targets, sources).score(timing)


def normalize_function(assembly: str) -> str:
    """One function's `assembly` without debug information, and without its position in the module."""
    return _COMMENT_PADDING.sub(" ;", _FUNCTION_NUMBER.sub(r"\1", _DEBUG_LINE.sub("", assembly)))
