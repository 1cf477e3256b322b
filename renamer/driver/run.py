"""The main job, once, for the API and every command: run the passes, verify, and have llc finish."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from renamer.driver.output import EMIT_KINDS, Emitter
from renamer.driver.pass_manager import PassManager
from renamer.driver.registry import GivenStrategy, parse_strategy_spec
from renamer.driver.results import FunctionResult, RunResult
from renamer.driver.slicing import count_instructions, replace_ir
from renamer.driver.timeout import Deadline, compute_default_timeout
from renamer.driver.verification import CALL_MASKS, Verifier, convert_to_input_error
from renamer.inputs import Input, NoteKind, Source, load
from renamer.inputs.calls import find_call_sites
from renamer.strategies import NEED_LLC, SEARCHES
from renamer.support.errors import InputError
from renamer.support.files import StrPath
from renamer.support.process import split_command
from renamer.target.timing import Timing, override_waves

if TYPE_CHECKING:
    from renamer.driver.evaluator import Evaluator

DEFAULT_PASSES = "machine-cp,postmisched"


def run(
    source: Source | Input,
    strategy: GivenStrategy | None = None,
    *,
    passes: str | Sequence[GivenStrategy] | None = None,
    options: Mapping[str, object] | None = None,
    emit: str = "mir",
    function: str | None = None,
    mcpu: str | None = None,
    mattr: str = "",
    llc: StrPath | None = None,
    start_before: str | None = None,
    start_after: str | None = None,
    use_llc: bool = True,
    run_pass: str | None = DEFAULT_PASSES,
    validate: bool = False,
    timing: Timing | None = None,
    waves: int | None = None,
    measure: str | Sequence[str] = (),
    keep_regressions: bool = False,
    jobs: int | None = None,
    timeout: float | None = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> RunResult:
    """Run `strategy`, or the pipeline `passes`, on MIR or IR.

    A failed check is a verdict. Bad input raises InputError. With `measure`, a result that is not
    significantly faster is reverted, unless `keep_regressions` is set.

    Built-in passes work on a large module in `jobs` processes, by default one for each core. `timeout`
    limits the passes to that many seconds: 0 is no limit, and None one that grows with the input.
    `progress` is called with the completed and the total steps.
    """
    if emit not in EMIT_KINDS:
        raise InputError(f"cannot emit '{emit}': choose from {', '.join(EMIT_KINDS)}")
    if (jobs is not None and jobs < 1) or not (timeout or 0) >= 0:
        raise InputError(f"expected jobs >= 1 and timeout >= 0, found jobs={jobs} and timeout={timeout}")
    if strategy is not None and passes is not None:
        raise InputError("give a strategy or a list of passes, not both")
    given = passes if strategy is None else strategy
    spec = parse_strategy_spec("search" if given is None else given).with_options(options or {})
    pipeline = spec.load()
    timing = override_waves(timing, waves)
    loaded = (
        source
        if isinstance(source, Input)
        else load(
            source,
            mcpu=mcpu,
            mattr=mattr,
            llc=llc,
            use_llc=use_llc,
            start_before=start_before,
            start_after=start_after,
        )
    )
    loaded.require_renamable()
    whole = loaded
    if function is not None and emit == "mir" and not measure:
        from renamer.driver.batches import isolate_function

        loaded = isolate_function(whole, whole.module.function(function).name)
    functions = loaded.module.functions if function is None else [loaded.module.function(function)]
    functions = [candidate for candidate in functions if candidate.blocks]

    evaluator = _create_evaluator(loaded, timing, split_command(measure)) if use_llc else None
    notes: list[str] = list(loaded.notes)
    needing_llc = [*["--measure"] * bool(measure), *[f"--emit {emit}"] * (emit != "mir")]
    needing_llc += [pass_spec.name for pass_spec in spec.passes if pass_spec.name in NEED_LLC]
    if evaluator is None and needing_llc:
        raise InputError("\n".join([f"{needing_llc[0]} needs llc", *notes]), loaded.name)
    if evaluator is None:
        notes += [
            f"with no llc to score candidates, {pass_spec.name} makes one guided pass: the result is unscored"
            for pass_spec in spec.passes
            if pass_spec.name in SEARCHES
        ]
    if evaluator and functions and function is not None and not measure:
        convert_to_input_error(loaded, lambda: evaluator.restrict_scope([function]))

    verifier = Verifier(loaded, evaluator, function)
    if timeout is None:
        timeout = compute_default_timeout(count_instructions(functions))
    deadline = Deadline(timeout, time.time())
    manager = PassManager(verifier, functions, timing, deadline, progress)
    is_batched = spec.is_built_in and not measure and len(loaded.targets) > 1
    if is_batched:
        from renamer.driver.batches import BatchRunner, run_in_batches

        is_batched = run_in_batches(manager, BatchRunner(spec, timing, deadline), jobs, progress)
    if not is_batched:
        if evaluator and functions:
            convert_to_input_error(loaded, lambda: evaluator.baseline)
        manager.run(pipeline)
    baseline = convert_to_input_error(loaded, lambda: evaluator.baseline) if evaluator and functions else None
    manager.undo_debug_regressions()
    _enforce_call_masks(manager)
    emitter = Emitter(manager, emit)
    emitter.reconcile_with_direct_compile()
    emitter.confirm_measured_gain(keep_regressions)
    verifier.check_hazards(manager.measurement)
    if validate:
        verifier.validate(manager.module)
    if run_pass is not None:
        verifier.run_passes(manager.module, run_pass, manager.get_changed() if is_batched else ())
    output = None if verifier.get_failures() else emitter.build_output()
    module = manager.module
    if loaded is not whole:
        module = whole.module.with_functions(replace_ir(item, whole.module.ir) for item in module.functions)
        output = output and str(module).encode()
    notes += manager.notes + emitter.notes
    notes += [
        f"{name} starts from llc's code under {' '.join(start.flags)}, and is proved against that"
        for name, start in manager.find_starts().items()
    ]
    if evaluator and (rejections := evaluator.rejections):
        notes.append(f"{len(rejections)} candidate run(s) of llc failed and were discarded: {rejections[0]}")

    without_gain = _find_calls_without_ipra(loaded)
    return RunResult(
        input=whole,
        strategy="guided" if given is None and evaluator is None else str(spec),
        module=module,
        reference=verifier.reference or loaded.module,
        functions=[
            FunctionResult(
                name,
                manager.stored.get(name, assignment),
                *emitter.get_costs(name),
                is_comparable=name not in without_gain,
            )
            for name, assignment in manager.assignments.items()
        ],
        outcomes=list(verifier.outcomes.values()),
        notes=notes,
        output=output,
        before=baseline,
        after=manager.measurement,
        is_straight_compile=emitter.is_direct_compile,
        is_measured=bool(measure),
        noise=emitter.times.noise if emitter.times else 0.0,
    )


def _create_evaluator(loaded: Input, timing: Timing, command: Sequence[str]) -> "Evaluator | None":
    if loaded.llc is None:
        return None
    from renamer.driver.evaluator import Evaluator

    if not command:
        return Evaluator(loaded, loaded.llc, timing)
    from renamer.driver.benchmark import Benchmark

    return Evaluator(loaded, loaded.llc, timing, Benchmark(command))


def _enforce_call_masks(manager: PassManager) -> None:
    """Revert each callee for which llc's later passes took a register that a caller relies on."""
    while violations := manager.verifier.check_call_masks(manager.module):
        if not (reverted := [name for name in manager.get_changed() if name in violations]):
            return
        manager.notes += [f"{name} is left as it was: once renamed, {violations[name]}" for name in reverted]
        del manager.verifier.outcomes[CALL_MASKS]
        manager.revert(reverted)


def _find_calls_without_ipra(loaded: Input) -> set[str | None]:
    """Return the callers and callees that may be worse than in a direct compile which is not available."""
    if not loaded.get_notes(NoteKind.IPRA_LOST) or loaded.ir is not None:
        return set()
    return {name for call in find_call_sites(loaded.module) for name in (call.caller.name, call.callee)}
