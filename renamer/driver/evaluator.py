"""Assignments in; llc's output and its cost out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

from renamer.asm import FunctionCost, Measurement, measure_direct
from renamer.asm.measurement import FREQUENCY_FLAGS
from renamer.check import check_functions
from renamer.driver.cost_memo import CostMemo, measure_output, normalize_function
from renamer.driver.slicing import ModuleSlicer, count_instructions, strip_debug_info
from renamer.driver.splicing import split_functions
from renamer.inputs import Input
from renamer.llvm import Llc, LlcRejected, VerifierFailed
from renamer.mir import Function, Module
from renamer.regalloc import Assignment
from renamer.support.process import Output
from renamer.target.timing import Timing

if TYPE_CHECKING:
    from renamer.driver.benchmark import Benchmark

GetReference = Callable[[Assignment], Function]

_MEMORY_SCALES = (0.5, 2.0)
_MAX_SCALED_SLOWDOWN = 1.02
_MAX_EAGERLY_VERIFIED = 500
"""Up to this many instructions, the verifier adds little to a run, which may then serve for the result."""


@dataclass(eq=False, repr=False)
class Evaluator:
    input: Input
    llc: Llc
    timing: Timing
    benchmark: "Benchmark | None" = None
    """Its times replace the modelled cycles."""
    scope: set[str] | None = None
    """The functions whose cost is modelled, if not all."""
    is_slice: bool = False
    """Whether `input` is a slice, whose assembly nobody sees. llc then gets only the changed functions."""
    sliced_baseline: Output | None = None
    """For a slice, its part of the whole module's baseline, which saves resuming it."""
    rejections: list[str] = field(default_factory=list)
    """llc's diagnostic for each run on candidates that it rejected or crashed on."""
    _verified: dict[str, Output] = field(default_factory=dict)
    """By its text, llc's output for each module that has passed the verifier and may be the result."""

    @cached_property
    def slicer(self) -> ModuleSlicer:
        return ModuleSlicer(self.input.module)

    @cached_property
    def memo(self) -> CostMemo:
        return CostMemo(self.input.targets, self.timing, self.slicer.linked_functions)

    @cached_property
    def baseline(self) -> Measurement:
        """The unedited resume."""
        module = self.input.module
        if self.is_slice:
            return self._measure(strip_debug_info(module), output=self.sliced_baseline)
        return self._apply_benchmark(self._measure(module, output=self.baseline_output), module)

    @cached_property
    def baseline_output(self) -> Output:
        text = str(self.input.module)
        if self._is_small:
            with suppress(VerifierFailed):
                return self._resume_verified(text)
        return self.llc.resume(text, extra=FREQUENCY_FLAGS)

    @cached_property
    def direct_output(self) -> Output:
        """The direct compile of the input, which must be IR."""
        return self.llc.compile(self.input.ir or "", extra=FREQUENCY_FLAGS)

    def compile_references(self) -> None:
        """Run llc for `baseline_output` and `direct_output` now."""
        _ = self.baseline_output, self.input.ir and self.direct_output

    def resume(self, module: Module, verify: bool = False) -> Measurement:
        """Its blocks are weighted as in the baseline."""
        if self.is_slice:
            pairs = zip(module.functions, self.input.module.functions, strict=True)
            changed = [new for new, old in pairs if str(new) != str(old)]
            return (
                self._measure_slice(changed or module.functions, verify)
                if changed or verify
                else self.baseline
            )
        output = self._verified.get(str(module)) if self._verified else None
        return self._apply_benchmark(self._apply_weights(self._measure(module, verify, output)), module)

    def score(
        self, candidates: Sequence[Assignment], get_reference: GetReference | None = None
    ) -> list[FunctionCost]:
        """Each candidate's cost, without debug information. It is infinite if llc rejects the candidate.

        With `get_reference`, llc's verifier runs, and `check` must prove each candidate against it.
        """
        costs = {item: self._unchanged_costs[item.function.name] for item in candidates if item.is_identity}
        versions: dict[str, list[Assignment]] = {}
        for candidate in dict.fromkeys(candidates):
            if candidate not in costs:
                versions.setdefault(candidate.function.name, []).append(candidate)
        if not get_reference and not self.benchmark and any(len(items) > 1 for items in versions.values()):
            cloned = [name for name in versions if self.slicer.can_clone(name)]
            with suppress(LlcRejected):  # then separate runs find the candidate at fault
                costs |= self._score_clones([item for name in cloned for item in versions[name]])
                versions = {name: items for name, items in versions.items() if name not in cloned}
        for row in zip_longest(*versions.values()):
            costs |= self._score_distinct_functions([item for item in row if item], get_reference)
        return [costs[candidate] for candidate in candidates]

    def score_and_verify(self, candidate: Assignment, is_final: bool) -> FunctionCost | None:
        """Score `candidate` with the llc run that verifies a result, if it `is_final` or small; else None."""
        if not is_final and not (self._is_small and self._verified):  # empty if the baseline has errors
            return None
        if self.is_slice or self.benchmark or len(self.input.targets) > 1 or self.slicer.has_debug_info:
            return None
        module = self.input.module.with_functions([candidate.apply()])
        try:
            self._resume_verified(str(module))
        except LlcRejected:
            return None
        return self.resume(module).functions[candidate.function.name]

    def find_debug_regressions(self, functions: list[Function], final: Measurement) -> list[str]:
        """Those of `functions` that are slower than the baseline in `final`, but not as they were scored."""
        if self.benchmark or self.is_slice or not self.slicer.has_debug_info:
            return []
        slower = [
            item for item in functions if self._is_slower(item.name, final.functions, self.baseline.functions)
        ]
        scored = self._measure_slice(slower, verify=False).functions if slower else {}
        return [item.name for item in slower if not self._is_slower(item.name, scored, self._unchanged_costs)]

    def find_sensitive_functions(self, names: list[str], final: Measurement) -> dict[str, float]:
        """Those of `names` that another memory latency makes slower than the baseline, with its scale."""
        sensitive: dict[str, float] = {}
        for scale in _MEMORY_SCALES if names and not self.benchmark else ():
            timing = replace(self.timing, memory_scale=self.timing.memory_scale * scale)
            baseline, costs = (side.rescored(timing).functions for side in (self.baseline, final))
            costs = {name: costs[name].weighted_like(baseline[name]) for name in names}
            sensitive |= {
                name: scale for name in names if self._is_slower(name, costs, baseline, _MAX_SCALED_SLOWDOWN)
            }
        return sensitive

    def compile_direct(self, ir: str) -> Measurement:
        return self._apply_benchmark(measure_direct(self.llc, ir, self.input.targets, self.timing), ir)

    def model_direct_compile(self) -> Measurement:
        """The cost of `direct_output`, which is never a time from the benchmark."""
        return self.memo.measure(self.direct_output, {}, self.scope or self.input.targets)

    def find_exact_resumes(self) -> set[str]:
        """The functions without calls whose code is the same in the baseline and in the direct compile."""
        direct, resumed = (split_functions(item.text) for item in (self.direct_output, self.baseline_output))
        return {
            name
            for name in direct.keys() & resumed.keys() - self.slicer.linked_functions
            if direct[name] == resumed[name]
            or normalize_function(direct[name]) == normalize_function(resumed[name])
        }

    def restrict_scope(self, names: Iterable[str]) -> None:
        """Model only the functions `names`, and those that the choice of fallbacks depends on."""
        self.scope = {member for name in names for member in self.slicer.groups[name]}
        if self.input.ir and len(self.scope) < len(self.input.targets):
            self.scope |= self.input.targets.keys() - self.find_exact_resumes()

    @cached_property
    def _is_small(self) -> bool:
        return count_instructions(self.input.module.functions) <= _MAX_EAGERLY_VERIFIED

    @cached_property
    def _unchanged_costs(self) -> dict[str, FunctionCost]:
        if self.benchmark or not self.slicer.has_debug_info:
            return self.baseline.functions
        functions = [item for item in self.input.module.functions if item.name in self.baseline.functions]
        return self._measure_slice(functions, verify=False).functions

    def _resume_verified(self, text: str) -> Output:
        self._verified[text] = self.llc.resume(text, verify=True, extra=FREQUENCY_FLAGS)
        return self._verified[text]

    def _score_clones(self, candidates: list[Assignment]) -> dict[Assignment, FunctionCost]:
        """Score several versions of a function in one run, which saves llc's start-up for each."""
        if not candidates:
            return {}
        from renamer.driver.cloning import replace_with_clones

        sliced = self.slicer.extract(candidate.function.name for candidate in candidates)
        module = self._strip(replace_with_clones(sliced, [candidate.apply() for candidate in candidates]))
        clones = dict(zip(candidates, module.functions, strict=True))
        output = self.llc.resume(str(module), extra=FREQUENCY_FLAGS)
        targets = {clone.name: candidate.target for candidate, clone in clones.items()}
        sources = {clone.name: clone for clone in module.functions}
        costs, baseline = measure_output(output, targets, sources, self.timing).functions, self.baseline
        return {
            candidate: replace(costs[clone.name], name=name).weighted_like(baseline.functions[name])
            for candidate, clone in clones.items()
            for name in [candidate.function.name]
        }

    def _score_distinct_functions(
        self, candidates: list[Assignment], get_reference: GetReference | None
    ) -> dict[Assignment, FunctionCost]:
        functions, verify = [candidate.apply() for candidate in candidates], get_reference is not None
        try:
            for candidate, function in zip(candidates, functions, strict=True):
                if get_reference and (
                    faults := check_functions(get_reference(candidate), function, candidate.target).faults
                ):
                    raise LlcRejected(f"check rejected a candidate: {faults[0]}")
            if self.benchmark:
                costs = self.resume(self.input.module.with_functions(functions), verify).functions
            else:
                costs = self._measure_slice(functions, verify).functions
        except LlcRejected as error:
            self.rejections.append(str(error))
            costs = {name: _make_infinite_cost(cost) for name, cost in self.baseline.functions.items()}
        return {candidate: costs[candidate.function.name] for candidate in candidates}

    def _measure_slice(self, functions: list[Function], verify: bool) -> Measurement:
        """The cost of `functions` with their callers and callees, without debug information."""
        sliced = self.slicer.extract(function.name for function in functions)
        try:
            return self._apply_weights(self._measure(self._strip(sliced.with_functions(functions)), verify))
        except LlcRejected as error:
            if sliced is self.input.module or isinstance(error, VerifierFailed):
                raise
        # The input may be one that cannot be sliced.
        return self._apply_weights(
            self._measure(self._strip(self.input.module.with_functions(functions)), verify)
        )

    def _is_slower(
        self,
        name: str,
        costs: Mapping[str, FunctionCost],
        baseline: Mapping[str, FunctionCost],
        ratio: float = 1.0,
    ) -> bool:
        figures = ("throughput_cycles",) if self.timing.waves else ("throughput_cycles", "latency")
        return any(getattr(costs[name], item) > ratio * getattr(baseline[name], item) for item in figures)

    def _strip(self, module: Module) -> Module:
        return strip_debug_info(module) if self.is_slice or self.slicer.has_debug_info else module

    def _measure(self, module: Module, verify: bool = False, output: Output | None = None) -> Measurement:
        output = output or self.llc.resume(str(module), verify=verify, extra=FREQUENCY_FLAGS)
        sources = {function.name: function for function in module.functions if function.blocks}
        if self.benchmark or (len(self.input.targets) == 1 and not self.is_slice):
            return measure_output(output, self.input.targets, sources, self.timing)
        names = [item.name for item in module.functions if self.scope is None or item.name in self.scope]
        return self.memo.measure(output, sources, names)

    def _apply_weights(self, measurement: Measurement) -> Measurement:
        baseline = self.baseline.functions
        costs = {name: cost.weighted_like(baseline[name]) for name, cost in measurement.functions.items()}
        return replace(measurement, functions=costs)

    def _apply_benchmark(self, measurement: Measurement, source: Module | str) -> Measurement:
        if self.benchmark is None:
            return measurement
        from renamer.driver.benchmark import MeasuredModel

        linked = (
            self.llc.compile(source, "hsaco")
            if isinstance(source, str)
            else self.llc.resume(str(source), "hsaco")
        )
        return MeasuredModel(self.benchmark, linked.data).rescore(measurement)


def _make_infinite_cost(cost: FunctionCost) -> FunctionCost:
    return replace(cost, latency=math.inf, block_latency=dict.fromkeys(cost.block_latency, math.inf))
