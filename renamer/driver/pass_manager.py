"""Runs a pipeline of passes, and after each one verifies the module and undoes what a guard rejects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from renamer.analysis import Analysis
from renamer.check import CheckResult
from renamer.driver import guards
from renamer.driver.llc_schedules import LlcSchedule, LlcSchedules
from renamer.driver.pass_runner import run_pass
from renamer.driver.plugins import PassCrashed
from renamer.driver.registry import Pass
from renamer.driver.slicing import replace_ir
from renamer.driver.timeout import NO_DEADLINE, Deadline, StrategyTimedOut
from renamer.driver.verification import RESUME, Verifier
from renamer.mir import Function
from renamer.regalloc import Assignment
from renamer.support.garbage_collection import reduce_gc_frequency
from renamer.support.verdict import Outcome, Verdict
from renamer.target.timing import Timing

if TYPE_CHECKING:
    from renamer.asm import FunctionCost, Measurement
    from renamer.driver.batches import BatchResult
    from renamer.driver.stored_assignment import StoredAssignment

_MAX_BUDGET_RETRIES = 3


class PassManager:
    def __init__(
        self,
        verifier: Verifier,
        functions: Iterable[Function],
        timing: Timing | None,
        deadline: Deadline = NO_DEADLINE,
        progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> None:
        self.verifier = verifier
        self._deadline, self._progress = deadline, progress
        self._scored_count = 0
        self.module = verifier.input.module
        self.assignments = {
            function.name: Assignment(
                Analysis(function.clone(), verifier.input.targets[function.name]), timing=timing
            )
            for function in functions
        }
        """Each function's latest version, unless it is in `stored`."""
        self.stored: dict[str, StoredAssignment] = {}
        """The functions that `adopt` has changed."""
        self._stored_starts: dict[str, LlcSchedule] = {}
        self._inputs = {function.name: function for function in self.module.functions}
        self.llc_schedules = LlcSchedules(verifier.input)
        for assignment in self.assignments.values():
            assignment.llc_schedule_source = self.llc_schedules.create_assignments
        self.measurement: Measurement | None = None
        """llc's code for `module`. None without llc, or after a failed check."""
        self.notes: list[str] = []
        self.has_searched = False
        """Whether a pass has had candidates scored."""

    @reduce_gc_frequency()
    def run(self, passes: Sequence[Pass]) -> None:
        """Stops at the first pass that crashes or fails a check."""
        for index, pass_ in enumerate(passes):
            inputs = {
                name: item.update_budget() if index else item for name, item in self.assignments.items()
            }
            try:
                self._run_guarded(pass_, inputs)
            except PassCrashed as crash:
                self.verifier.record(Outcome("strategy", Verdict.FAILED, str(crash), crash.crash))
                break
            except StrategyTimedOut as error:
                self.verifier.record(Outcome("strategy", Verdict.FAILED, f"{pass_.name} {error}"))
                break
            for name in self.verifier.get_failures():
                outcome = self.verifier.outcomes[name]
                self.verifier.record(replace(outcome, detail=f"after {pass_.name}: {outcome.detail}"))
            if self.verifier.get_failures():
                break

    def update(self, assignments: Mapping[str, Assignment]) -> None:
        """Replace these functions, and verify the module."""
        self.assignments |= assignments
        self.stored = {name: item for name, item in self.stored.items() if name not in assignments}
        self._build_modules()
        self.verifier.prove(self.module)
        self.measurement = self.verifier.resume(self.module)

    def adopt(self, results: Sequence["BatchResult"]) -> None:
        """Take the proved results of all batches in place of `run`, and have llc verify the whole module."""
        self.stored = {
            name: item.attach(self.assignments[name])
            for result in results
            for name, item in result.changed.items()
        }
        self._stored_starts = {
            name: start._replace(function=replace_ir(start.function, self.module.ir))
            for result in results
            for name, start in result.starts.items()
        }
        self.has_searched = any(result.has_searched for result in results)
        self.notes = [note for result in results for note in result.notes]
        self._build_modules()
        self.verifier.outcomes.clear()
        self.verifier.record(CheckResult((), sum(result.operand_count for result in results)).outcome)
        failures = next((result.failures for result in results if result.failures), [])
        for outcome in failures:
            self.verifier.record(outcome)
        self.measurement = None if RESUME in self.verifier.outcomes else self.verifier.resume(self.module)
        while regressed := [
            name for name, costs in self._get_costs().items() if self._regresses(name, costs)
        ]:
            groups = self.verifier.evaluator.slicer.groups if self.verifier.evaluator else {}
            reverted = [name for name in self.stored if not set(groups[name]).isdisjoint(regressed)]
            self.notes += [
                f"{name} is left as it was: in the whole module, it would lose resources or gain a hazard"
                for name in reverted
            ]
            if not self.revert(reverted):
                break

    def undo_debug_regressions(self) -> None:
        """Candidates are scored without debug information, with which llc may schedule them otherwise."""
        if self.has_searched and self.verifier.evaluator and self.measurement:
            changed = set(self.get_changed())
            functions = [function for function in self.module.functions if function.name in changed]
            names = self.verifier.evaluator.find_debug_regressions(functions, self.measurement)
            self.notes += [
                f"{name} is left as it was: with debug information, it is slower" for name in names
            ]
            self.revert(names)

    def get_changed(self) -> list[str]:
        """The names of the functions that differ from the input."""
        return [
            name for name, item in self.assignments.items() if name in self.stored or not item.is_identity
        ]

    def find_starts(self) -> dict[str, LlcSchedule]:
        """The schedule from which each function is derived, unless that is the input."""
        return {
            name: start
            for name, item in self.assignments.items()
            if (
                start := self._stored_starts.get(name)
                if name in self.stored
                else self.llc_schedules.find_start(item)
            )
        }

    def revert(self, names: Iterable[str]) -> bool:
        """Undo every pass in these functions, and return whether any had changed."""
        changed = sorted({*names} & {*self.get_changed()})
        if changed:
            self.update({name: self.assignments[name].history[0].reset() for name in changed})
        return bool(changed)

    def _build_modules(self) -> None:
        original = self.verifier.input.module
        self.module = original.with_functions(
            self.stored[name].function if name in self.stored else item.apply()
            for name, item in self.assignments.items()
        )
        self.verifier.reference = original.with_functions(
            item.function for item in self.find_starts().values()
        )

    def _regresses(self, name: str, costs: tuple["FunctionCost", "FunctionCost"]) -> bool:
        return self._loses_resources(name, costs) or bool(costs[1].find_new_hazards(costs[0]))

    def _run_guarded(self, pass_: Pass, inputs: dict[str, Assignment]) -> None:
        self._attempt(pass_, inputs)
        for _ in range(_MAX_BUDGET_RETRIES):
            retries = {
                name: inputs[name].reset(guards.reduce_budget(self.assignments[name], *costs))
                for name, costs in self._get_costs().items()
                if self._is_changed(name, inputs) and self._loses_resources(name, costs)
            }
            if not retries:
                break
            self._attempt(pass_, retries)
        if pass_.robust_options is not None:
            self._replace_sensitive_results(pass_, inputs)
        while undone := self._undo_resource_regressions(inputs) or self._undo_hazards(inputs):
            self.update(undone)

    def _attempt(self, pass_: Pass, inputs: dict[str, Assignment]) -> None:
        evaluator = self.verifier.evaluator
        has_searched = False

        def score(
            verify: bool, candidates: Sequence[Assignment], is_final: bool
        ) -> Sequence["FunctionCost | None"]:
            nonlocal has_searched
            has_searched = self.has_searched = True
            # A search does not say how many candidates remain.
            self._progress(self._scored_count, self._scored_count + len(candidates))
            self._scored_count += len(candidates)
            if evaluator is None:
                return [None] * len(candidates)
            is_lone = len(candidates) == 1 and not verify and not candidates[0].is_identity
            if is_lone and (cost := evaluator.score_and_verify(candidates[0], is_final)):
                return [cost]
            return evaluator.score(candidates, self._get_reference if verify else None)

        with self._deadline.enforce():
            results = run_pass(pass_, inputs, partial(score, False))
        self.update(results)
        if has_searched and evaluator and self.verifier.get_failures():
            # Candidates are scored unverified, for speed. Now `check` and llc's verifier must rule some out.
            with self._deadline.enforce():
                fresh = {name: item.reset() for name, item in inputs.items()}
                results = run_pass(pass_, fresh, partial(score, True))
            self.update(results)

    def _undo_resource_regressions(self, inputs: dict[str, Assignment]) -> dict[str, Assignment]:
        regressed = [name for name, costs in self._get_costs().items() if self._loses_resources(name, costs)]
        changed = [name for name in inputs if self._is_changed(name, inputs)]
        # A function that the pass did not change has regressed through its callees.
        reverted = [name for name in regressed if name in changed] or changed if regressed else []
        self.notes += [
            f"{name} is left as it was: renaming would cost occupancy or scratch" for name in reverted
        ]
        return {name: inputs[name].reset() for name in reverted}

    def _replace_sensitive_results(self, pass_: Pass, inputs: dict[str, Assignment]) -> None:
        scales = remaining = self._find_sensitive_functions(inputs)
        if scales and pass_.robust_options:
            retry = pass_._replace(run=partial(pass_.run, **pass_.robust_options))
            self._attempt(retry, {name: inputs[name].reset() for name in scales})
            remaining = self._find_sensitive_functions(inputs)
        self.notes += [
            f"{name} is {'left as it was' if name in remaining else 'not rescheduled'}: at {scale:g} times"
            " the modelled memory latency, its best result would be slower"
            for name, scale in scales.items()
        ]
        if remaining:
            self.update({name: inputs[name].reset() for name in remaining})

    def _find_sensitive_functions(self, inputs: dict[str, Assignment]) -> dict[str, float]:
        if self.verifier.evaluator is None or self.measurement is None:
            return {}
        changed = [name for name in inputs if self._is_changed(name, inputs)]
        return self.verifier.evaluator.find_sensitive_functions(changed, self.measurement)

    def _undo_hazards(self, inputs: dict[str, Assignment]) -> dict[str, Assignment]:
        undone = {}
        for name, (baseline, cost) in self._get_costs().items():
            if self._is_changed(name, inputs) and (hazards := cost.find_new_hazards(baseline)):
                undone[name], note = guards.undo_hazards(inputs[name], self.assignments[name], hazards)
                self.notes.append(f"{name}: {note}")
        return undone

    def _loses_resources(self, name: str, costs: tuple["FunctionCost", "FunctionCost"]) -> bool:
        loaded = self.verifier.input
        if name not in self.assignments:
            return costs[1].loses_resources_to(costs[0])
        return guards.loses_resources(*costs, self.assignments[name].function, loaded.targets[name])

    def _get_reference(self, assignment: Assignment) -> Function:
        """The function that `assignment` must be proved equal to."""
        start = self.llc_schedules.find_start(assignment)
        return start.function if start else self._inputs[assignment.function.name]

    def _is_changed(self, name: str, inputs: dict[str, Assignment]) -> bool:
        if name not in inputs:
            return False
        result = self.assignments[name]
        return result.analysis is not inputs[name].analysis or bool(result.get_changed_blocks())

    def _get_costs(self) -> dict[str, tuple["FunctionCost", "FunctionCost"]]:
        """Each function's baseline cost and its present cost."""
        if self.verifier.evaluator is None or self.measurement is None:
            return {}
        baseline = self.verifier.evaluator.baseline.functions
        return {name: (baseline[name], cost) for name, cost in self.measurement.functions.items()}
