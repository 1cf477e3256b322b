"""From a path, bytes or a module to an `Input`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from renamer.inputs.allocation import AllocationPipeline, find_run_line_pipeline
from renamer.inputs.compiling import compile_to_post_ra_mir, disassemble_bitcode
from renamer.inputs.direct_compile import compare_with_direct_compile
from renamer.inputs.fixups import apply_fixups
from renamer.inputs.fixups.context import FixupContext
from renamer.inputs.fixups.features import find_stated_mattr
from renamer.inputs.fixups.fences import align_fence_scopes, renumber_fences
from renamer.inputs.fixups.memory import align_local_block
from renamer.inputs.fixups.syntax import fix_text
from renamer.inputs.fixups.user_sgprs import PRELOAD_FIELDS_SINCE
from renamer.inputs.formats import LOG_HEADER, InputFormat, clean_text, detect_format, is_bitcode
from renamer.inputs.gpu import Gpu, find_gpu
from renamer.inputs.input import Input
from renamer.inputs.ipra import allocate_with_ipra, has_lost_ipra
from renamer.inputs.ir_text import name_unnamed_globals, strip_kernarg_preloading
from renamer.inputs.notes import NoteKind
from renamer.inputs.run_lines import parse_run_lines
from renamer.inputs.stage import Stage, choose_start_flag, detect_stage, has_lost_whole_wave_flags
from renamer.inputs.unoptimized import require_optimized
from renamer.inputs.versions import choose_toolchain, detect_version
from renamer.llvm import NEWEST_MAJOR, LlcRejected, Toolchain, iter_toolchains
from renamer.mir import EmbeddedIR, Module, parse
from renamer.support.diagnostics import Diagnostic
from renamer.support.errors import InputError, ToolError
from renamer.support.files import StrPath, get_display_name, read_bytes
from renamer.support.process import TimedOut
from renamer.target import target_of

Source = StrPath | bytes | Module

_IPRA_LOST = Diagnostic(
    NoteKind.IPRA_LOST,
    "the calls in this MIR have lost the interprocedural register allocation of a direct compile, which may"
    " use fewer registers and be faster, so no speed-up is claimed for them; give the IR, and an llc",
)
_LLC_OFF = Diagnostic(NoteKind.NO_LLC, "llc is turned off")
_LOG_NOTE = Diagnostic(
    NoteKind.LOG, "a log has no IR, attributes or LDS size, so occupancy is judged from registers alone"
)


class _Options(NamedTuple):
    mcpu: str | None
    mattr: str
    llc: StrPath | None
    use_llc: bool
    llc_flags: tuple[str, ...] = ()

    def iter_toolchains(self) -> Iterator[Toolchain]:
        return iter_toolchains(self.llc) if self.use_llc else iter(())


@dataclass(frozen=True, eq=False, repr=False)
class _ParsedInput:
    name: str
    module: Module
    stage: Stage
    gpu: Gpu
    major: int
    toolchain: Toolchain | None = None
    ir: str | None = None
    notes: tuple[Diagnostic, ...] = ()
    unsafe: tuple[Diagnostic, ...] = ()
    virtual: Module | None = None
    pipeline: AllocationPipeline | None = None
    """Until registers are allocated, that of the RUN lines."""

    def apply_fixups(self, *skip: object) -> "_ParsedInput":
        if self.stage in (Stage.LATE, Stage.LOG):
            return self
        gpu = self.gpu
        context = FixupContext(gpu.mcpu, self.major, self.ir, gpu.mattr, gpu.triple)
        module = apply_fixups(self.module, context, skip)
        notes, unsafe = (*self.notes, *context.notes), (*self.unsafe, *context.unsafe)
        return replace(self, module=module, notes=notes, unsafe=unsafe)


def load(
    source: Source,
    *,
    name: str | None = None,
    mcpu: str | None = None,
    mattr: str = "",
    llc: StrPath | None = None,
    use_llc: bool = True,
    llc_flags: Sequence[str] = (),
    start_before: str | None = None,
    start_after: str | None = None,
) -> Input:
    """Load MIR, IR, bitcode, a Triton dump or a -print-after log, whatever its file name.

    A string is a path, with `-` for standard input; bytes are content. A module is never changed.
    `llc_flags` apply to every llc run on the input.
    `start_before` or `start_after` names the pass at which llc continues MIR with virtual registers.
    """
    parsed = _read(source, name, _Options(mcpu, mattr, llc, use_llc, tuple(llc_flags)))
    fixed = parsed.apply_fixups()
    if parsed.ir and align_local_block(parsed.module, FixupContext()) is not parsed.module:
        # MIR does not say whether llc laid the locals out as a block. The direct compile does.
        unaligned = parsed.apply_fixups(align_local_block)
        fixed = unaligned if _matches_direct_compile(unaligned) else fixed
    return _create_input(_allocate_registers(fixed, _create_pipeline(fixed, start_before, start_after)))


def load_pair(
    before: Source,
    after: Source,
    *,
    mcpu: str | None = None,
    mattr: str = "",
    llc: StrPath | None = None,
    use_llc: bool = True,
    start_before: str | None = None,
    start_after: str | None = None,
) -> tuple[Input, Input]:
    """Load two inputs to be compared, so that a file equals its form after the MIR fixups.

    No llc is selected for post-RA MIR. `start_before` and `start_after` apply to `before`.
    """
    if before == after == "-":
        raise InputError("only one of the two files can be standard input")
    first = _read(before, None, _Options(mcpu, mattr, llc, use_llc), always_select_llc=False)
    if first.toolchain is not None:
        llc = first.toolchain.llc
    options = _Options(mcpu or first.gpu.mcpu, first.gpu.mattr, llc, use_llc)
    second = _read(after, None, options, always_select_llc=False)
    for mattr in find_stated_mattr(second.module)[len(find_stated_mattr(first.module)) :]:
        # `after` was written by a run with --mattr.
        with_mattr = replace(first, gpu=first.gpu._replace(mattr=mattr))
        first = replace(first, module=with_mattr.apply_fixups(renumber_fences).module)
    modules = align_fence_scopes(first.module, first.ir, second.module, second.ir)
    first = replace(first, module=modules[0]).apply_fixups(renumber_fences)
    second = replace(second, module=modules[1]).apply_fixups(renumber_fences)
    first = _allocate_registers(first, _create_pipeline(first, start_before, start_after))
    return _create_input(first), _create_input(_allocate_registers(second, None))


def _create_pipeline(
    parsed: _ParsedInput, start_before: str | None, start_after: str | None
) -> AllocationPipeline | None:
    if not start_before and not start_after:
        return None
    if start_before and start_after:
        raise InputError("give --start-before or --start-after, not both")
    flag = f"-start-before={start_before}" if start_before else f"-start-after={start_after}"
    if parsed.stage is not Stage.VIRTUAL:
        raise InputError(f"-{flag} applies only to MIR with virtual registers", parsed.name)
    return AllocationPipeline(flag)


def _create_input(parsed: _ParsedInput) -> Input:
    gpu, module = parsed.gpu, parsed.module
    ipra_notes = (_IPRA_LOST,) if parsed.stage is Stage.ALLOCATED and has_lost_ipra(parsed.module) else ()
    return Input(
        name=parsed.name,
        module=module,
        stage=parsed.stage,
        mcpu=gpu.mcpu,
        mattr=gpu.mattr,
        targets={function.name: target_of(function, gpu.mcpu, gpu.mattr) for function in module.functions},
        llc=gpu.create_llc(parsed.toolchain) if parsed.toolchain else None,
        ir=parsed.ir,
        notes=tuple(dict.fromkeys(gpu.notes + parsed.notes + ipra_notes)),
        unsafe=tuple(dict.fromkeys(parsed.unsafe)),
        virtual=parsed.virtual,
        pipeline=parsed.pipeline,
    )


def _read(
    source: Source, name: str | None, options: _Options, always_select_llc: bool = True
) -> _ParsedInput:
    if isinstance(source, Module):
        name, content = name or source.path or "<module>", str(source).encode()
    elif isinstance(source, bytes):
        name, content = name or "<input>", source
    else:
        name, content = name or get_display_name(source), read_bytes(source)
    if is_bitcode(content):
        return _read_ir(disassemble_bitcode(content, options.iter_toolchains(), name), name, options)
    text = clean_text(content, name)
    kind = detect_format(text, name)
    if kind is InputFormat.IR:
        return _read_ir(text, name, options)
    if kind is InputFormat.LOG or text.startswith(LOG_HEADER):
        from renamer.inputs.log import parse_log

        module = parse_log(text, name) if kind is InputFormat.LOG else parse(text, name)
        gpu = find_gpu("", [], options.mcpu, options.mattr, name)
        return _ParsedInput(name, module, Stage.LOG, gpu, NEWEST_MAJOR, notes=(_LOG_NOTE,))
    return _read_mir(text, name, options, always_select_llc)


def _parse(text: str, name: str) -> tuple[Module, tuple[Diagnostic, ...]]:
    context = FixupContext()
    module = parse(fix_text(text, context), name)
    seen = set()
    for function in module.functions:
        if not function.name:
            cause = "llc cannot resume an unnamed function, such as @0; give the IR, or name the function"
            raise InputError(cause, name, function.line)
        if function.name in seen:
            raise InputError(f"the function '{function.name}' is defined twice", name, function.line)
        seen.add(function.name)
    return module, tuple(context.notes)


def _read_ir(ir: str, name: str, options: _Options) -> _ParsedInput:
    require_optimized(ir, name)
    ir = name_unnamed_globals(ir)
    named = (
        definition.attributes.get("target-cpu") for definition in EmbeddedIR("\n" + ir).definitions.values()
    )
    gpu = find_gpu(ir, named, options.mcpu, options.mattr, name)._replace(llc_flags=options.llc_flags)
    mir, toolchain = compile_to_post_ra_mir(ir, gpu, options.iter_toolchains(), options.llc is not None, name)
    major = toolchain.major if toolchain else NEWEST_MAJOR
    if toolchain:
        notes = [Diagnostic(NoteKind.COMPILED, f"compiled to post-RA MIR with llc {toolchain.version}")]
    else:
        cause = _LLC_OFF if not options.use_llc else _describe_missing_llc(f"LLVM {major}", major, options)
        notes = [Diagnostic(NoteKind.COMPILED, "compiled to post-RA MIR with llvmlite"), cause]

    def parse_mir(text: str) -> _ParsedInput:
        module, parse_notes = _parse(text, f"{name} (as MIR)")
        return _ParsedInput(
            name, module, detect_stage(module), gpu, major, toolchain, ir, (*notes, *parse_notes)
        )

    result, source = parse_mir(mir), ir
    if toolchain and major < PRELOAD_FIELDS_SINCE and "inreg" in ir and result.apply_fixups().unsafe:
        message = f"MIR fixup: kernel arguments are not preloaded, which MIR of LLVM {major} cannot record"
        notes.append(Diagnostic(NoteKind.FIXUP, message))
        source = strip_kernarg_preloading(ir)
        result = parse_mir(compile_to_post_ra_mir(source, gpu, [toolchain], True, name)[0])
    if toolchain is None or not has_lost_ipra(result.module):
        return result
    llc = gpu.create_llc(toolchain)
    with suppress(LlcRejected, TimedOut):
        if allocated := allocate_with_ipra(
            llc, source, result.module, lambda module: replace(result, module=module).apply_fixups().module
        ):
            return replace(result, module=allocated)
    return parse_mir(llc.compile_to_post_ra_mir(source, ["-enable-ipra=0"]))


def _read_mir(text: str, name: str, options: _Options, always_select_llc: bool) -> _ParsedInput:
    module, notes = _parse(text, name)
    named = (function.attributes.get("target-cpu") for function in module.functions)
    gpu = find_gpu(text, named, options.mcpu, options.mattr, name)._replace(llc_flags=options.llc_flags)
    version = detect_version(module)
    parsed = _ParsedInput(name, module, detect_stage(module), gpu, version.most_likely_major, notes=notes)
    if not always_select_llc and parsed.stage is not Stage.VIRTUAL:
        return parsed

    def can_read(toolchain: Toolchain) -> bool:
        fixed = replace(parsed, major=toolchain.major).apply_fixups()
        try:
            gpu.create_llc(toolchain).run("mir", str(fixed.module), ["-run-pass=none"])
        except LlcRejected:
            return False
        return True

    toolchain = choose_toolchain(version, options.iter_toolchains(), can_read)
    if toolchain is None:
        cause = (
            _describe_missing_llc(str(version), version.most_likely_major, options)
            if options.use_llc
            else _LLC_OFF
        )
        return replace(parsed, notes=(*notes, cause))
    pipeline = find_run_line_pipeline(parse_run_lines(text)) if parsed.stage is Stage.VIRTUAL else None
    return replace(parsed, toolchain=toolchain, major=toolchain.major, pipeline=pipeline)


def _describe_missing_llc(version: str, major: int, options: _Options) -> Diagnostic:
    found = ", ".join(dict.fromkeys(toolchain.version for toolchain in options.iter_toolchains()))
    cause = f"llc {found} cannot read this file" if found else "no llc was found"
    advice = f"give --llc, or run `renamer toolchain install {major}`"
    return Diagnostic(NoteKind.NO_LLC, f"{cause}; it needs {version} ({advice})")


def _allocate_registers(parsed: _ParsedInput, explicit: AllocationPipeline | None) -> _ParsedInput:
    """`parsed` has its fixups: llc must be able to read it, and would drop the fields that some need."""
    if parsed.stage is not Stage.VIRTUAL:
        return parsed
    parsed = replace(parsed, virtual=parsed.module)
    if parsed.toolchain is None:
        return parsed

    def fail(cause: str) -> _ParsedInput:
        return replace(parsed, notes=(*parsed.notes, Diagnostic(NoteKind.ALLOCATION_FAILED, cause)))

    start = choose_start_flag(parsed.module)
    requested = explicit or parsed.pipeline or (AllocationPipeline(start) if start else None)
    if requested is None:
        return fail("instruction selection has not finished")
    if has_lost_whole_wave_flags(parsed.module, parsed.major):
        return fail("LLVM 19 cannot resume once SGPR spills are lowered")
    try:
        text, pipeline = requested.allocate(parsed.gpu.create_llc(parsed.toolchain), str(parsed.module))
    except ToolError as error:
        if requested is parsed.pipeline and requested.start and not isinstance(error, TimedOut):
            # The RUN line may start at a pass that only its author's llc has.
            return _allocate_registers(replace(parsed, pipeline=None), None)
        return fail(f"with {requested}, {error}")
    module, _ = _parse(text, f"{parsed.name} (after allocation)")
    if detect_stage(module) is Stage.VIRTUAL:
        return fail(f"with {requested}, llc leaves virtual registers")
    message = f"allocated registers with llc {parsed.toolchain.version} {pipeline}"
    message += ", from the RUN line" * (requested is parsed.pipeline)
    if unknown := [name for name in requested.passes if name not in pipeline.passes]:
        message += f"; this llc has no {', '.join(unknown)}"
    notes = (*parsed.notes, Diagnostic(NoteKind.COMPILED, message))
    allocated = replace(parsed, module=module, stage=Stage.ALLOCATED, notes=notes, pipeline=pipeline)
    return allocated.apply_fixups(renumber_fences)


def _matches_direct_compile(parsed: _ParsedInput) -> bool:
    if parsed.ir is None or parsed.toolchain is None:
        return False
    llc = parsed.gpu.create_llc(parsed.toolchain)
    try:
        resumed = llc.resume(str(parsed.module)).text
        return not compare_with_direct_compile(llc.compile(parsed.ir).text, resumed)
    except LlcRejected:
        return False
