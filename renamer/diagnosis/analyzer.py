"""`analyze`: runs a trial renaming and collects the findings."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from renamer.analysis import Analysis
from renamer.asm import FunctionCost
from renamer.bottlenecks.facts import CodeFindings
from renamer.bottlenecks.findings import describe_hazard, diagnose_code
from renamer.bottlenecks.scoring import ScoredFunction, score_measurement
from renamer.diagnosis.blocks import BlockAnalyzer
from renamer.diagnosis.facts import AnalyzeResult, FunctionFindings, Gain
from renamer.diagnosis.late_mir import remove_waits
from renamer.diagnosis.locations import SourceLines
from renamer.diagnosis.paths import save_listing
from renamer.diagnosis.pressure import find_peak
from renamer.diagnosis.registers import compute_register_summary
from renamer.driver.results import FunctionResult, RunResult
from renamer.driver.run import run
from renamer.inputs import Input, NoteKind, Source, Stage, load
from renamer.llvm.demangle import demangle_names, match_names
from renamer.mir import Function, parse
from renamer.mir.editor import EditKind
from renamer.mir.virtual_registers import has_virtual_registers
from renamer.regalloc import Assignment
from renamer.search.requests import Search
from renamer.strategies import compact, guided, search
from renamer.support.errors import InputError, RenamerError
from renamer.support.files import StrPath
from renamer.support.verdict import Verdict
from renamer.target.timing import Timing, override_waves

DEFAULT_EFFORT = 8
_NO_LLC = "no llc was used"
_UNRESUMABLE_REASONS = {
    Stage.VIRTUAL: "registers are not allocated yet",
    Stage.LATE: "this MIR is from after the prologue, and cannot be renamed",
    Stage.LOG: "llc cannot resume a -print-after log",
}


def analyze(
    source: Source | Input,
    *,
    function: str | None = None,
    mcpu: str | None = None,
    mattr: str = "",
    llc: StrPath | None = None,
    use_llc: bool = True,
    timing: Timing | None = None,
    waves: int | None = None,
    effort: int = DEFAULT_EFFORT,
    listing_directory: StrPath | None = None,
) -> AnalyzeResult:
    """Report what slows each function of MIR or IR, and the speed-up from a trial renaming.

    `function` is a mangled or demangled name, or a glob. `effort` is the option of the strategy `search`.
    `listing_directory` receives the generated MIR and assembly that line numbers refer to.
    """
    timing = override_waves(timing, waves)
    loaded = (
        source
        if isinstance(source, Input)
        else load(source, mcpu=mcpu, mattr=mattr, llc=llc, use_llc=use_llc)
    )
    if is_generated := loaded.module.path not in (None, loaded.name):  # MIR fixups may have shifted its lines
        loaded = replace(loaded, module=parse(str(loaded.module), loaded.module.path))
    names = demangle_names((body.name for body in loaded.module.functions), llc)
    selected = match_names(names, function)
    if function is not None and not selected:
        loaded.module.function(function)  # raises the error that lists the functions
    result = _analyze_functions(loaded, {name: names[name] for name in selected}, use_llc, timing, effort)
    if listing_directory is None:
        return result
    texts = {".mir": str(loaded.module)} if is_generated else {}
    if result.run and result.run.before:
        texts[".s"] = result.run.before.assembly
    paths = [save_listing(listing_directory, loaded.name, *item) for item in texts.items()]
    return replace(result, listings=tuple(paths))


def _analyze_functions(
    loaded: Input, names: Mapping[str, str], use_llc: bool, timing: Timing | None, effort: int
) -> AnalyzeResult:
    """`names` has the demangled name of each selected function."""
    notes: list[str] = list(loaded.notes)
    reason = _UNRESUMABLE_REASONS.get(loaded.stage) or (None if use_llc and loaded.llc else _NO_LLC)
    if reason is None:
        try:
            result = _run_trial(loaded, partial(search.rename, effort=effort), names, timing)
        except RenamerError as error:
            reason = f"no renaming could be tried: {error.cause if isinstance(error, InputError) else error}"
        else:
            failed = next((outcome for outcome in result.outcomes if outcome.verdict is Verdict.FAILED), None)
            if failed is None:
                result = replace(result, strategy=f"search:effort={effort}")
                return _add_repacked_waves(diagnose_run(result, names), timing)
            reason = f"the trial renaming failed {failed.name}: {failed.detail}"
    elif loaded.stage in (Stage.VIRTUAL, Stage.ALLOCATED):
        for note in loaded.notes:
            if note.kind in (NoteKind.NO_LLC, NoteKind.ALLOCATION_FAILED):
                notes.remove(note)
                reason = f"{reason}: {note}" if loaded.stage is Stage.VIRTUAL else note
    sources = SourceLines(loaded.module)
    findings = [
        _estimate_function(loaded, body, names[body.name], sources, timing)
        for body in loaded.module.functions
        if body.blocks and body.name in names
    ]
    return AnalyzeResult(loaded, findings, notes, reason)


def _run_trial(
    loaded: Input, rename: Callable[[Assignment], Search], names: Collection[str], timing: Timing | None
) -> RunResult:
    """Run the search `rename` on the functions `names`."""

    def rename_selected(assignment: Assignment) -> Search:
        return (yield from rename(assignment)) if assignment.function.name in names else assignment

    only = next(iter(names)) if len(names) == 1 else None
    result = run(loaded, rename_selected, function=only, run_pass=None, timing=timing)
    return replace(result, functions=[item for item in result.functions if item.name in names])


def _add_repacked_waves(result: AnalyzeResult, timing: Timing | None) -> AnalyzeResult:
    """Where the pressure allows another wave, record the occupancy that `compact` achieves."""
    names = [entry.name for entry in result.functions if entry.registers.pressure_allows_next_wave]
    packed = _run_trial(result.input, compact.rename, names, timing) if names else None
    if packed is None or packed.verdict is Verdict.FAILED:
        return result
    waves = {entry.name: entry.after.resources.occupancy for entry in packed.functions if entry.after}
    functions = [
        replace(entry, registers=replace(entry.registers, repacked_waves=waves.get(entry.name)))
        for entry in result.functions
    ]
    return replace(result, functions=functions)


def diagnose_run(result: RunResult, demangled_names: Mapping[str, str] | None = None) -> AnalyzeResult:
    """The findings for a completed run. A run that failed a check reports no gain."""
    names = demangled_names or demangle_names(function.name for function in result.functions)
    sources = SourceLines(result.input.module)
    scored = score_measurement(result.before) if result.before else {}
    functions = [
        _diagnose_function(result, function, names[function.name], scored.get(function.name), sources)
        for function in result.functions
    ]
    return AnalyzeResult(result.input, functions, result.notes, None if result.before else _NO_LLC, result)


def _diagnose_function(
    result: RunResult,
    function: FunctionResult,
    name: str,
    scored: ScoredFunction | None,
    sources: SourceLines,
) -> FunctionFindings:
    original, before, after = function.assignment.history[0].reset(), function.before, function.after
    renamed = None if result.verdict is Verdict.FAILED else function.assignment
    if not (
        renamed and result.before and result.after and before and after and scored and function.is_comparable
    ):
        code = diagnose_code(scored, name) if scored else None
        return _collect_findings(
            BlockAnalyzer(original, renamed, True, sources), name, result.strategy, before, code
        )
    costs = [measurement.functions[function.name] for measurement in (result.before, result.after)]
    analyzer = BlockAnalyzer(original, renamed, True, sources, [cost.block_latency for cost in costs])
    is_renaming = not function.reordered_blocks and all(
        edit.kind is not EditKind.INSERT for edit in function.edits
    )
    saving = costs[0].latency - costs[1].latency if is_renaming and not result.is_measured else 0
    throughputs = [
        None
        if result.is_measured
        else replace(cost, waves=scored.timing.waves or min(cost.waves, scored.lds_waves)).throughput_cycles
        for cost in (before, after)
    ]
    gain = Gain(
        result.strategy,
        "measured" if result.is_measured else "modelled",
        before.latency,
        after.latency,
        len(function.moves),
        before.issue_cycles,
        after.issue_cycles,
        after.resources,
        *throughputs,
    )
    code = diagnose_code(scored, name, saving)
    return replace(_collect_findings(analyzer, name, result.strategy, before, code), gain=gain)


def _estimate_function(
    loaded: Input, function: Function, name: str, sources: SourceLines, timing: Timing | None
) -> FunctionFindings:
    is_allocated = not has_virtual_registers(function)
    if loaded.stage in (Stage.LATE, Stage.LOG):
        function = remove_waits(function)
    original = Assignment(Analysis(function, loaded.targets[function.name]), timing=timing)
    renamed = original.copy() if is_allocated else None
    if renamed:
        guided.rename(renamed)
    return _collect_findings(BlockAnalyzer(original, renamed, is_allocated, sources), name, "guided")


def _collect_findings(
    analyzer: BlockAnalyzer,
    name: str,
    strategy: str,
    stock: FunctionCost | None = None,
    code: CodeFindings | None = None,
) -> FunctionFindings:
    """The findings with an estimated gain. `stock` is the cost of stock llc's code, if llc ran."""
    original, renamed, blocks = analyzer.original, analyzer.renamed, list(analyzer.iter_findings())
    before, after = sum(block.clocks for block in blocks), sum(block.renamed_clocks or 0 for block in blocks)
    move_count = sum(len(step.moves) for step in renamed.history) if renamed else 0
    webs = original.webs if analyzer.is_allocated else []
    return FunctionFindings(
        name=original.function.name,
        registers=compute_register_summary(
            original,
            blocks,
            stock.resources if stock else None,
            analyzer.is_allocated,
            code.occupancy if code else None,
        ),
        gain=Gain(strategy, "estimated", before, after, move_count) if renamed else None,
        blocks=blocks,
        values=len(webs),
        pins=dict(Counter(str(web.pin) for web in webs if web.pin).most_common()),
        is_allocated=analyzer.is_allocated,
        original=original,
        renamed=renamed,
        hazards=list(map(describe_hazard, stock.hazards)) if stock else None,
        demangled_name=name,
        peak=find_peak(original.analysis, blocks, analyzer.sources) if analyzer.is_allocated else None,
        code=code,
    )
