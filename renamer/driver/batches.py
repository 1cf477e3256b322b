"""Runs built-in passes on a module in batches of functions, each as a module of its own, on all cores."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from renamer.driver import effort
from renamer.driver.ir_slicing import IRSlicer
from renamer.driver.llc_schedules import LlcSchedule
from renamer.driver.pass_manager import PassManager
from renamer.driver.registry import StrategySpec
from renamer.driver.slicing import ModuleSlicer, count_instructions, replace_ir
from renamer.driver.stored_assignment import StoredAssignment
from renamer.driver.timeout import Deadline
from renamer.driver.verification import Verifier, convert_to_input_error
from renamer.inputs import Input
from renamer.llvm import LlcRejected
from renamer.mir import Function
from renamer.support.garbage_collection import reduce_gc_frequency
from renamer.support.process import Output
from renamer.support.verdict import Outcome
from renamer.target.timing import Timing

if TYPE_CHECKING:
    from renamer.asm import FunctionCost

BATCH_INSTRUCTIONS = 5000
"""Enough to amortize llc's start-up. Batches never depend on the worker count, so results do not either."""
_IDLE_TIMEOUT_SECONDS = 30


class Batch(NamedTuple):
    input: Input
    """A slice of the whole input."""
    names: list[str]
    """The functions to run the passes on. `input` also has their callers and callees."""
    baseline: Output | None = None
    """As `Evaluator.sliced_baseline`."""


class BatchResult(NamedTuple):
    changed: dict[str, StoredAssignment]
    starts: dict[str, LlcSchedule]
    operand_count: int
    """The operands that `check` has proved."""
    failures: list[Outcome]
    has_searched: bool
    skipped_count: int
    """The functions that have too little to gain."""
    notes: list[str]
    rejections: list[str]
    costs: dict[bytes, "FunctionCost"]
    """As in `CostMemo`."""


@dataclass(frozen=True)
class BatchRunner:
    strategy: StrategySpec
    timing: Timing
    deadline: Deadline
    use_machine_verifier: bool = False
    divides_effort: bool = False
    """Whether each function's estimated gain sets its effort."""

    @reduce_gc_frequency()
    def run(self, batch: Batch) -> BatchResult:
        loaded, evaluator = batch.input, None
        if loaded.llc:
            from renamer.driver.evaluator import Evaluator

            evaluator = Evaluator(
                loaded, loaded.llc, self.timing, is_slice=True, sliced_baseline=batch.baseline
            )
            _ = evaluator.baseline  # raises LlcRejected if the slice is invalid
        function = batch.names[0] if len(batch.names) == 1 else None
        verifier = Verifier(loaded, evaluator, function, use_machine_verifier=self.use_machine_verifier)
        manager = PassManager(verifier, map(loaded.module.function, batch.names), self.timing, self.deadline)
        manager.llc_schedules.is_slice = True
        passes, efforts = self.strategy.load(), {}
        if evaluator and self.divides_effort:
            efforts = effort.compute_efforts(evaluator.baseline)
            passes = [effort.apply_efforts(passes[0], efforts)]
        manager.run(passes)
        if evaluator and batch.baseline and evaluator.rejections:
            evaluator.llc.resume(str(loaded.module))  # raises LlcRejected if the slice is at fault
        costs = {}
        if evaluator and manager.measurement:
            costs = evaluator.memo.select(evaluator.baseline, manager.measurement)
        return BatchResult(
            {name: StoredAssignment.create(manager.assignments[name]) for name in manager.get_changed()},
            {
                name: start._replace(function=replace_ir(start.function, None))
                for name, start in manager.find_starts().items()
            },
            verifier.operand_count,
            [verifier.outcomes[name] for name in verifier.get_failures()],
            manager.has_searched,
            sum(efforts.get(name) == 0 for name in batch.names),
            manager.notes,
            evaluator.rejections if evaluator else [],
            costs,
        )


def run_in_batches(
    manager: PassManager, runner: BatchRunner, jobs: int | None, progress: Callable[[int, int], object]
) -> bool:
    """Do the work of `manager.run`. Return False for a small module, or if llc rejects a slice."""
    loaded, evaluator = manager.verifier.input, manager.verifier.evaluator
    slicer = evaluator.slicer if evaluator else ModuleSlicer(loaded.module)
    functions = [assignment.function for assignment in manager.assignments.values()]
    if not functions:
        return False
    partition = partition_functions(functions, slicer.groups)
    if len(partition) == 1 and count_instructions(loaded.module.functions) <= BATCH_INSTRUCTIONS:
        return False
    is_large = len(functions) > 1 and count_instructions(functions) > effort.LARGE_MODULE_INSTRUCTIONS
    if evaluator and is_large and effort.is_adaptive(runner.strategy):
        runner = replace(runner, divides_effort=True)
    with_ir = any(spec.name == "optimize" for spec in runner.strategy.passes)
    batches = list(_create_batches(loaded, slicer, partition, with_ir))
    if evaluator and runner.divides_effort and not slicer.has_debug_info:
        from renamer.driver.cost_memo import OutputSlicer

        outputs = OutputSlicer(convert_to_input_error(loaded, lambda: evaluator.baseline_output))
        batches = [
            batch._replace(baseline=outputs.extract(batch.input.targets))
            if slicer.linked_functions.isdisjoint(batch.input.targets)
            else batch
            for batch in batches
        ]

    def compile_whole_module() -> None:
        if evaluator:
            convert_to_input_error(loaded, evaluator.compile_references)

    # llc's verifier sees the whole result. Only if that fails must it see the candidates too.
    for attempt in (runner, replace(runner, use_machine_verifier=True)):
        results: list[BatchResult] = []
        progress(0, len(batches) + 1)
        try:
            for result in _run_batches(attempt, batches, jobs, compile_whole_module):
                results.append(result)
                progress(len(results), len(batches) + 1)
        except LlcRejected:
            return False
        if evaluator:
            evaluator.rejections = [rejection for result in results for rejection in result.rejections]
            evaluator.memo.costs.update(item for result in results for item in result.costs.items())
            convert_to_input_error(loaded, lambda: evaluator.baseline)
        manager.adopt(results)
        if not manager.verifier.get_failures() or any(result.failures for result in results):
            break
    if runner.divides_effort:
        manager.notes.insert(
            0,
            f"in this large module, effort follows each function's estimated gain, and"
            f" {sum(result.skipped_count for result in results):,} functions with under {effort.MIN_GAIN:.1%}"
            " are skipped; --effort N searches all alike",
        )
    return True


def isolate_function(loaded: Input, name: str) -> Input:
    """The slice of a large MIR input that has the function `name`, or else `loaded` itself.

    IR is not sliced, since the whole module must be compared with its direct compile.
    """
    if loaded.ir or loaded.llc is None or count_instructions(loaded.module.functions) <= BATCH_INSTRUCTIONS:
        return loaded
    slicer = ModuleSlicer(loaded.module)
    if slicer.has_debug_info:
        return loaded
    sliced = next(_create_batches(loaded, slicer, [[name]], with_ir=False)).input
    try:
        loaded.llc.run_passes(str(sliced.module), "none", verify=False)
    except LlcRejected:
        return loaded
    return sliced


def partition_functions(functions: Sequence[Function], groups: Mapping[str, list[str]]) -> list[list[str]]:
    """Split `functions` into batches without splitting a group. The largest groups come first."""
    members: dict[str, list[Function]] = {}
    for function in functions:
        members.setdefault(groups[function.name][0], []).append(function)
    sizes = {name: count_instructions(group) for name, group in members.items()}
    batches: list[list[str]] = []
    capacity = 0
    for name in sorted(members, key=sizes.__getitem__, reverse=True):
        if not batches or sizes[name] > capacity:
            batches.append([])
            capacity = BATCH_INSTRUCTIONS
        batches[-1] += [function.name for function in members[name]]
        capacity -= sizes[name]
    return batches


def _create_batches(
    loaded: Input, slicer: ModuleSlicer, partition: Iterable[list[str]], with_ir: bool
) -> Iterator[Batch]:
    """`with_ir` slices the original IR as well, for passes that have llc compile it again."""
    ir_slicer = IRSlicer(loaded.ir + "\n", keep_debug_info=True) if loaded.ir and with_ir else None
    for names in partition:
        module = slicer.extract(names)
        targets = {function.name: loaded.targets[function.name] for function in module.functions}
        ir = ir_slicer.extract(targets) if ir_slicer else None
        yield Batch(replace(loaded, module=module, targets=targets, ir=ir, virtual=None), names)


def _run_batches(
    runner: BatchRunner, batches: Sequence[Batch], jobs: int | None, while_waiting: Callable[[], object]
) -> Iterator[BatchResult]:
    """Yield the results in order. `while_waiting` runs in this process if there are workers."""
    worker_count = min(len(batches), jobs or _count_default_workers()) if len(batches) > 1 else 1
    if worker_count == 1:
        yield from map(runner.run, batches)
        return
    # Unlike the standard start methods, loky's neither forks threads nor re-runs the user's script.
    from loky import ProcessPoolExecutor  # type: ignore[import-untyped]

    pool = ProcessPoolExecutor(
        worker_count,
        timeout=_IDLE_TIMEOUT_SECONDS,  # ends the workers of a parent that was killed
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is handled by the parent
    )
    is_finished = False
    try:
        results = pool.map(runner.run, batches)
        while_waiting()
        yield from results
        is_finished = True
    finally:
        pool.shutdown(kill_workers=not is_finished)


def _count_default_workers() -> int:
    """All cores, except in a worker process, such as one of `compare`, whose pool already uses them."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return 1
    from loky import cpu_count

    return int(cpu_count())
