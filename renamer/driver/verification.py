"""The checks that `run` makes on a result, and the record of how each went."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from renamer.check import check_modules
from renamer.driver.slicing import strip_debug_info
from renamer.inputs import Input
from renamer.inputs.calls import find_call_sites, find_mask_violations
from renamer.llvm import LlcRejected, VerifierFailed
from renamer.mir import Module
from renamer.support.errors import InputError
from renamer.support.verdict import Outcome, Verdict
from renamer.target.hazards import get_hazard_rule_names

if TYPE_CHECKING:
    from renamer.asm import Measurement
    from renamer.driver.evaluator import Evaluator

CALL_MASKS = "call masks"
RESUME = "llc resume"
HAZARDS = "hazards"
_Result = TypeVar("_Result")


@dataclass(eq=False, repr=False)
class Verifier:
    input: Input
    evaluator: "Evaluator | None"
    function: str | None
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """A check that is made again replaces its earlier outcome."""
    reference: Module | None = None
    """What results are proved equal to, in place of the input."""
    use_machine_verifier: bool = True
    operand_count: int = 0
    """The operands that the last proof covered."""

    def get_failures(self) -> list[str]:
        return [name for name, outcome in self.outcomes.items() if outcome.verdict is Verdict.FAILED]

    def record(self, outcome: Outcome) -> None:
        self.outcomes[outcome.name] = outcome

    def prove(self, module: Module) -> None:
        result = check_modules(self.reference or self.input.module, module, self.input.targets, self.function)
        self.operand_count = result.operands
        self.record(result.outcome)

    def validate(self, module: Module) -> None:
        from renamer.emulate import validate_modules

        self.record(
            validate_modules(
                self.reference or self.input.module, module, self.input.targets, self.function
            ).outcome
        )

    def check_hazards(self, measurement: "Measurement | None") -> None:
        """Compare the hardware hazards in `measurement` with those in the baseline."""
        if self.evaluator is None or measurement is None:
            reason = "no llc" if self.evaluator is None else "there is no final assembly"
            self.record(Outcome(HAZARDS, Verdict.NOT_CHECKED, reason))
            return
        baseline, costs = self.evaluator.baseline.functions, measurement.functions
        added = [hazard for name, cost in costs.items() for hazard in cost.find_new_hazards(baseline[name])]
        if added:
            detail = f"'{added[0].instruction}' adds an instance of {added[0].rule}"
        else:
            rules = {rule for name in costs for rule in get_hazard_rule_names(self.input.targets[name])}
            before, after = (sum(len(cost.hazards) for cost in side.values()) for side in (baseline, costs))
            detail = (
                f"{len(rules)} rules for this GPU; {before:,} instances before, {after:,} after, none added"
            )
        self.record(Outcome(HAZARDS, Verdict.FAILED if added else Verdict.PASSED, detail))

    def check_call_masks(self, module: Module) -> dict[str, str]:
        """Check each callee's final code against its callers' masks. Return the violations by callee."""
        call_count = sum(call.has_custom_mask for call in find_call_sites(module))
        self.outcomes.pop(CALL_MASKS, None)
        if not call_count or self.get_failures():
            return {}
        if self.evaluator is None:
            self.record(Outcome(CALL_MASKS, Verdict.NOT_CHECKED, "no llc"))
            return {}
        violations = find_mask_violations(self.evaluator.llc, module)
        detail = "; ".join(violations.values()) or f"no callee clobbers what {call_count:,} call(s) preserve"
        self.record(Outcome(CALL_MASKS, Verdict.FAILED if violations else Verdict.PASSED, detail))
        return violations

    def resume(self, module: Module) -> "Measurement | None":
        def resume_module(evaluator: "Evaluator", candidate: Module, verify: bool) -> "Measurement":
            if verify and (selected := self._select_functions(candidate)) is not candidate:
                evaluator.llc.resume(str(selected), verify=True)
                verify = False
            return evaluator.resume(candidate, verify)

        return self._verify_with_llc(RESUME, module, resume_module)

    def run_passes(self, module: Module, passes: str, names: Collection[str] = ()) -> None:
        """With `names`, llc gets a slice with only those functions, unless there is debug information."""
        if names and self.evaluator and not self.evaluator.slicer.has_debug_info:
            module = self.evaluator.slicer.extract(names).with_functions(module.functions)
        self._verify_with_llc(
            f"llc -run-pass={passes}",
            module,
            lambda evaluator, candidate, verify: evaluator.llc.run_passes(
                str(self._select_functions(candidate)), passes, verify
            ),
        )

    def _select_functions(self, module: Module) -> Module:
        """The part of `module` that llc's verifier checks: `function`, with its callers and callees."""
        evaluator = self.evaluator
        if self.function is None or evaluator is None or evaluator.is_slice:
            return module
        selected = evaluator.slicer.extract([self.function])
        if len(selected.functions) == len(module.functions):
            return module
        return strip_debug_info(selected.with_functions(module.functions))

    def _verify_with_llc(
        self, name: str, module: Module, action: Callable[["Evaluator", Module, bool], _Result]
    ) -> _Result | None:
        self.outcomes.pop(name, None)
        functions = self._select_functions(module).functions
        count = sum(len(block.instructions) for function in functions for block in function.blocks)
        if self.evaluator is None or not count or self.get_failures():
            reason = (
                "no llc"
                if self.evaluator is None
                else "an earlier check failed"
                if count
                else "no instructions"
            )
            self.record(Outcome(name, Verdict.NOT_CHECKED, reason))
            return None
        evaluator = self.evaluator
        detail = f"llc {evaluator.llc.toolchain.version} verified {count:,} instructions"
        try:
            try:
                result = action(evaluator, module, self.use_machine_verifier)
            except VerifierFailed as error:
                if not error.errors <= _find_verifier_errors(
                    lambda: action(evaluator, self.input.module, True)
                ):
                    raise
                result = action(evaluator, module, False)
                function, cause = min(error.errors)
                detail += f", until it stopped at an error that the baseline has too: {cause}, in {function}"
        except LlcRejected as error:
            convert_to_input_error(self.input, lambda: action(evaluator, self.input.module, False))
            self.record(Outcome(name, Verdict.FAILED, str(error)))
            return None
        self.record(Outcome(name, Verdict.PASSED, detail))
        return result


def _find_verifier_errors(action: Callable[[], object]) -> frozenset[tuple[str, str]]:
    try:
        action()
    except VerifierFailed as error:
        return error.errors
    return frozenset()


def convert_to_input_error(loaded: Input, action: Callable[[], _Result]) -> _Result:
    """If llc rejects the unedited module, that is bad input and no failed check."""
    try:
        return action()
    except LlcRejected as error:
        raise InputError(f"before any renaming, {error}", loaded.name) from None
