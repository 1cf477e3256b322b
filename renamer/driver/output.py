"""The bytes that `--emit` asks for, which are never worse than llc's direct compile."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from renamer.driver.pass_manager import PassManager
from renamer.driver.splicing import remove_functions, restore_spill_counts, splice_functions
from renamer.inputs.direct_compile import Difference, compare_with_direct_compile
from renamer.support.errors import InputError, ToolError

if TYPE_CHECKING:
    from renamer.asm import FunctionCost, Measurement
    from renamer.driver.benchmark import ConfirmedTimes
    from renamer.driver.evaluator import Evaluator

EMIT_KINDS = ("mir", "asm", "obj", "hsaco")


@dataclass(eq=False, repr=False)
class Emitter:
    manager: PassManager
    emit: str
    direct_costs: Mapping[str, "FunctionCost"] = field(default_factory=dict)
    """The direct compile's cost of each function, if the baseline differs from it."""
    fallbacks: dict[str, str] = field(default_factory=dict)
    """Why each of these functions is emitted as the direct compile has it."""
    notes: list[str] = field(default_factory=list)
    times: "ConfirmedTimes | None" = None
    """With --measure, those of the code without renamer and of the output."""
    _spliced_output: bytes | None = None

    @property
    def is_direct_compile(self) -> bool:
        return bool(self.fallbacks) and self._spliced_output is None

    def reconcile_with_direct_compile(self) -> None:
        """Given IR, revert the functions that must fall back. MIR has no fallback: raise InputError."""
        evaluator, final = self.manager.verifier.evaluator, self.manager.measurement
        if evaluator is None or final is None or (ir := evaluator.input.ir) is None:
            return
        assemblies = evaluator.direct_output.text, evaluator.baseline.assembly
        if assemblies[0] == assemblies[1]:
            return
        from renamer.driver.fallback import find_resource_regressions

        equal = evaluator.find_exact_resumes()
        differences = compare_with_direct_compile(
            *(remove_functions(assembly, equal.__contains__) for assembly in assemblies)
        )
        direct = evaluator.model_direct_compile()
        regressions = find_resource_regressions(direct.functions, final.functions)
        if not differences and not regressions:
            return
        if self.emit == "mir" and regressions:
            name, cause = next(iter(regressions.items()))
            raise InputError(
                f"no MIR is written, since llc resumes {name} to worse code: {cause}. --emit asm, obj and"
                " hsaco use the direct compile's code for such a function",
                evaluator.input.name,
            )
        direct = evaluator.compile_direct(ir) if evaluator.benchmark else direct
        self.direct_costs = direct.functions
        if self.emit != "mir":
            self._fall_back(evaluator, direct, differences)
        self.notes += [
            f"{name} is the direct compile's code: {cause}" for name, cause in self.fallbacks.items()
        ]
        kept = [difference for difference in differences if difference.function not in self.fallbacks]
        if kept and not self.is_direct_compile:
            self.notes.append(f"the baseline differs ({kept[0]}); speed-ups are over the direct compile")

    def confirm_measured_gain(self, keep_regressions: bool) -> None:
        """With --measure, time the output with fresh samples, and revert it unless it is faster."""
        manager, evaluator = self.manager, self.manager.verifier.evaluator
        if evaluator is None or evaluator.benchmark is None or manager.measurement is None:
            return
        llc, ir = evaluator.llc, evaluator.input.ir
        baseline = llc.resume(str(evaluator.input.module), "hsaco").data
        stock = llc.compile(ir, "hsaco").data if ir and self.direct_costs else baseline
        output = stock if self.fallbacks else llc.resume(str(manager.module), "hsaco").data
        times = self.times = evaluator.benchmark.confirm(stock, output)
        if output == stock or times.after < times.before or keep_regressions:
            return
        if manager.revert(manager.assignments):
            self.notes.append(f"every change is undone: {times.describe()}")
        self.times = times._replace(after=times.before)
        if stock != baseline and self.emit != "mir":
            self.fallbacks = dict.fromkeys(self.direct_costs, times.describe())
            self.notes.append(f"the output is the direct compile's code: {times.describe()}")
        elif stock != baseline:
            self.times = evaluator.benchmark.confirm(stock, baseline)
            if self.times.after > self.times.before:
                raise InputError(
                    "no MIR is written, since llc resumes it to slower code than the direct compile's:"
                    f" {self.times.describe()}. --emit asm, obj and hsaco use the direct compile's code",
                    evaluator.input.name,
                )

    def get_costs(self, name: str) -> tuple["FunctionCost | None", "FunctionCost | None"]:
        """Return the cost of the function without renamer, and its cost in the output."""
        evaluator, final = self.manager.verifier.evaluator, self.manager.measurement
        before = (self.direct_costs or evaluator.baseline.functions).get(name) if evaluator else None
        after = before if name in self.fallbacks else final.functions.get(name) if final else None
        if self.times and before and after:
            return before.with_time(self.times.before), after.with_time(self.times.after)
        return before, after

    def build_output(self) -> bytes:
        evaluator, final = self.manager.verifier.evaluator, self.manager.measurement
        if self.emit == "mir" or evaluator is None:
            return str(self.manager.module).encode()
        if self.fallbacks and evaluator.input.ir:
            return self._spliced_output or evaluator.llc.compile(evaluator.input.ir, self.emit).data
        if final:
            assembly = _fix_metadata(evaluator, final)
            if self.emit == "asm":
                return assembly.encode()
            # A --measure command has timed llc's own code object.
            if assembly != final.assembly and not evaluator.benchmark:
                try:
                    return self._assemble(evaluator, assembly)
                except ToolError as error:
                    self.notes.append(f"the spill counts in the kernel metadata are too low: {error}")
        return evaluator.llc.resume(str(self.manager.module), self.emit).data

    def _assemble(self, evaluator: "Evaluator", assembly: str) -> bytes:
        wave_size = next(iter(evaluator.input.targets.values())).wave_size
        return evaluator.llc.assemble(assembly, self.emit, wave_size)

    def _fall_back(
        self, evaluator: "Evaluator", direct: "Measurement", differences: Sequence[Difference]
    ) -> None:
        from renamer.driver.fallback import find_fallbacks, propagate_fallbacks

        manager = self.manager
        # Reverting a callee changes its callers' resources, so the choice is repeated until it is stable.
        while final := manager.measurement:
            causes = find_fallbacks(differences, direct.functions, final.functions) | self.fallbacks
            if not causes:
                return
            self.fallbacks = propagate_fallbacks(
                causes, evaluator.llc, evaluator.input, manager.module, direct.functions, final.functions
            )
            if not manager.revert(self.fallbacks):
                self._splice(evaluator, direct, final)
                return

    def _splice(self, evaluator: "Evaluator", direct: "Measurement", final: "Measurement") -> None:
        resumed = [name for name in final.functions if name not in self.fallbacks]
        changed = self.manager.get_changed()
        # A --measure command has timed whole code objects, and a spliced one is not among them.
        can_splice = changed and not evaluator.benchmark
        if can_splice and (
            assembly := splice_functions(direct.assembly, _fix_metadata(evaluator, final), resumed)
        ):
            with suppress(ToolError):
                self._spliced_output = self._assemble(evaluator, assembly)
        if self._spliced_output is None:
            cause = "another function falls back, and " + (
                "the two assembly files cannot be combined" if changed else "this one is unchanged"
            )
            self.fallbacks |= dict.fromkeys(resumed, cause)
            self.manager.revert(changed)


def _fix_metadata(evaluator: "Evaluator", final: "Measurement") -> str:
    """The assembly of `final`, with the spill counts of the direct compile if there is one."""
    if evaluator.input.ir is None:
        return final.assembly
    return restore_spill_counts(final.assembly, evaluator.baseline.assembly, evaluator.direct_output.text)
