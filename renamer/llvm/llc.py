"""Stop llc after register allocation, and resume it from there."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from renamer.llvm.toolchain import Toolchain, iter_toolchains
from renamer.mir.debug_expressions import hoist_debug_expressions
from renamer.support.cache import get_or_compute
from renamer.support.errors import InputError, ToolError
from renamer.support.patterns import compile_lazily
from renamer.support.process import Output, compute_compile_timeout, run_process

RESUME_PASS = "machine-cp"  # the first pass after register allocation that every version has
DEFAULT_TRIPLE = "amdgcn-amd-amdhsa"

_FILE_TYPES = {"asm": "asm", "obj": "obj", "hsaco": "obj"}
_PASS_LIST = compile_lazily(r"^Pass Arguments: (.*)\n", re.MULTILINE)
_TARGET_DIRECTIVE = compile_lazily(r'\.amdgcn_target "([^"]*?)-+(gfx[^":]*)([^"]*)"')
_VERIFY = ["-verify-machineinstrs"]
_COMMON_FLAGS = ["-debug-pass=Arguments", "-disable-symbolication", "-o", "-"]
_STACK_DUMP = compile_lazily(r"^(PLEASE submit a bug report|Stack dump)", re.MULTILINE)
_VERIFIER_ERROR = compile_lazily(r"\*\*\* Bad machine code: (.*) \*\*\*\n- function: +(.*)")
_UNKNOWN_PASS = compile_lazily(r'run-pass (\S+) is not registered|"([^"]+)" pass is not registered')
_MAX_DIAGNOSTIC_LINES = 30
# With glibc, a heap in huge pages and a larger cache of freed blocks save up to a fifth of a short run.
_MALLOC_OPTIONS = ("hugetlb=1", f"top_pad={16 << 20}", "tcache_count=4096", "mxfast=0")
_MALLOC_TUNING = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{option}" for option in _MALLOC_OPTIONS)}


class LlcRejected(ToolError):
    """llc ran and failed on this input. The message holds llc's own diagnostic."""


class UnknownPass(LlcRejected):
    """A flag names a pass that this llc does not have."""

    name = ""


class VerifierFailed(LlcRejected):
    """The machine verifier rejected the code."""

    errors: frozenset[tuple[str, str]] = frozenset()
    """The function and message of each error. llc stops at the first pass and function that has any."""


def names_file(flags: Sequence[str]) -> bool:
    """Whether a flag names a file, such as a pass plug-in, whose content is not in llc's cache key."""
    return any(os.path.exists(flag.rpartition("=")[2].removeprefix("@")) for flag in flags)


@dataclass(frozen=True)
class Llc:
    """An llc configured for one GPU. `triple` is for input that names none."""

    toolchain: Toolchain
    mcpu: str
    mattr: str = ""
    triple: str = DEFAULT_TRIPLE
    flags: tuple[str, ...] = ()
    """The user's, for every run."""

    def compile_to_post_ra_mir(self, ir: str, extra: Sequence[str] = ()) -> str:
        return self._stop_after_allocation("ir", ir, [*extra])

    def advance(self, mir: str, start: str, verify: bool = True, extra: Sequence[str] = ()) -> str:
        """Compile MIR to post-RA MIR. `start` is a flag, such as -start-before=machine-scheduler."""
        return self._stop_after_allocation("mir", mir, [start, *_VERIFY * verify, *extra])

    def compile(self, ir: str, emit: str = "asm", extra: Sequence[str] = ()) -> Output:
        """The direct compile, with no stop."""
        return self._emit("ir", ir, emit, extra)

    def resume(self, mir: str, emit: str = "asm", verify: bool = False, extra: Sequence[str] = ()) -> Output:
        flags = [f"-start-before={RESUME_PASS}", *_VERIFY * verify, *extra]
        return self._emit("mir", mir, emit, flags)

    def assemble(self, assembly: str, emit: str, wave_size: int) -> bytes:
        """Convert llc's assembly to `emit` with llvm-mc, which must accept it even if `emit` is "asm"."""
        target = _TARGET_DIRECTIVE.search(assembly)
        if target is None:
            raise ToolError("cannot assemble code that has no .amdgcn_target directive")
        features = [
            f"+wavefrontsize{wave_size}",
            *(flag[-1] + flag[:-1] for flag in target[3].split(":")[1:]),
        ]
        flags = [
            f"-triple={target[1]}",
            f"-mcpu={target[2]}",
            f"-mattr={','.join(features)}",
            "-filetype=obj",
        ]
        relocatable = run_process(
            [self.toolchain.require_tool("llvm-mc"), *flags, "-o", "-"], input=assembly
        ).data
        if emit == "hsaco":
            return _link(self.toolchain, relocatable)
        return assembly.encode() if emit == "asm" else relocatable

    def run_passes(
        self, mir: str, passes: str | Sequence[str], verify: bool = True, extra: Sequence[str] = ()
    ) -> Output:
        names = passes if isinstance(passes, str) else ",".join(passes)
        return self.run("mir", mir, [f"-run-pass={names or 'none'}", *_VERIFY * verify, *extra])

    def run(self, language: str, source: str, flags: Sequence[str]) -> Output:
        """llc -O3 with `flags`, on `source` in `language`, which is "ir" or "mir"."""
        flags = [*flags, *self.flags]
        arguments = ["-x", language, f"-mcpu={self.mcpu}"]
        if not any(re.fullmatch(r"-O=?\d", flag) for flag in flags):
            arguments.append("-O3")
        if self.mattr:
            arguments.append(f"-mattr={self.mattr}")
        if not re.search(r'\n *target triple *= *"[^"]', "\n" + source):
            arguments.append(f"-mtriple={self.triple}")
        arguments += flags
        if self.toolchain.build is None or names_file(self.flags):
            return self._run_uncached(arguments, source)
        key = ["llc", self.toolchain.build, *arguments, source]
        return _unpack(get_or_compute(key, lambda: _pack(self._run_uncached(arguments, source))))

    def _stop_after_allocation(self, language: str, source: str, flags: list[str]) -> str:
        return self.run(language, source, [*flags, f"-stop-before={RESUME_PASS}"]).text

    def _emit(self, language: str, source: str, emit: str, flags: Sequence[str]) -> Output:
        if emit not in _FILE_TYPES:
            raise InputError(f"cannot emit {emit!r}: choose from {', '.join(_FILE_TYPES)}")
        output = self.run(language, source, [f"-filetype={_FILE_TYPES[emit]}", *flags])
        return Output(_link(self.toolchain, output.data), output.stderr) if emit == "hsaco" else output

    def _run_uncached(self, arguments: list[str], source: str) -> Output:
        argv = [str(self.toolchain.llc), *arguments, *_COMMON_FLAGS]
        source = hoist_debug_expressions(source)
        timeout, environment = compute_compile_timeout(source), _MALLOC_TUNING | dict(os.environ)
        output = run_process(argv, input=source, timeout=timeout, check=False, environment=environment)
        pipeline = " ".join(_PASS_LIST.findall(output.stderr)).split()
        output = Output(output.data, _PASS_LIST.sub("", output.stderr), output.status)
        name = f"llc {self.toolchain.version}"
        if "is not a recognized processor" in output.stderr:  # only a warning to llc
            raise LlcRejected(f"{name} does not know the processor {self.mcpu}")
        for feature in self.mattr.split(","):
            if f"'{feature}' is not a recognized feature" in output.stderr:
                raise LlcRejected(f"{name} does not know the feature {feature}")
        if output.status:
            raise create_rejection(name, output)
        if not pipeline:
            raise ToolError(f"{self.toolchain.llc} exited without running any pass")
        _require_in_pipeline(arguments, pipeline, name)
        if not output.data and "-filetype=null" not in arguments:
            raise ToolError(f"{name} exited with status 0 but wrote no output")
        return output


def disassemble(toolchain: Toolchain, bitcode: bytes) -> str:
    output = run_process([toolchain.require_tool("llvm-dis")], input=bitcode, check=False)
    if output.status:
        raise create_rejection(f"llvm-dis {toolchain.version}", output)
    return output.text


def create_rejection(name: str, output: Output) -> LlcRejected:
    """The error for a run that failed, without the stack dump or the verifier's listing of the function."""
    diagnostic = _STACK_DUMP.split(output.stderr)[0]
    if "*** Bad machine code" in diagnostic:
        diagnostic = diagnostic[diagnostic.index("*** Bad machine code") :]
    lines = [line[:400] for line in diagnostic.splitlines() if line.strip()]
    if len(lines) > _MAX_DIAGNOSTIC_LINES:
        lines[_MAX_DIAGNOSTIC_LINES - 2 : -1] = ["..."]
    if running := re.findall(r"Running pass '.*", output.stderr):
        lines.append(running[-1])
    explained = output.status == 1 or "LLVM ERROR" in diagnostic
    message = "\n".join([f"{name} {'failed:' if explained and lines else output.exit_description}", *lines])
    if verifier_errors := _VERIFIER_ERROR.findall(diagnostic):
        error = VerifierFailed(message)
        error.errors = frozenset((function, cause) for cause, function in verifier_errors)
        return error
    if unknown := _UNKNOWN_PASS.search(diagnostic):
        unknown_pass = UnknownPass(message)
        unknown_pass.name = unknown[1] or unknown[2]
        return unknown_pass
    return LlcRejected(message)


def _require_in_pipeline(arguments: list[str], pipeline: list[str], name: str) -> None:
    """llc exits 0 when told to start or stop at a pass that it never runs."""
    for argument in arguments:
        missed_start = argument.startswith("-start-before=") and (
            "-" + argument.partition("=")[2].partition(",")[0] not in pipeline
        )
        missed_stop = argument == f"-stop-before={RESUME_PASS}" and any("prolog" in name for name in pipeline)
        if missed_start or missed_stop:
            raise ToolError(f"{name} ignored {argument}: that pass is not in its pipeline")


def _link(toolchain: Toolchain, relocatable: bytes) -> bytes:
    # Unlike MIR, object files cross versions, so any toolchain's linker works.
    linker = toolchain.find_tool("ld.lld") or next(
        filter(None, (other.find_tool("ld.lld") for other in iter_toolchains())), None
    )
    try:
        with tempfile.TemporaryDirectory(prefix="renamer-") as directory:
            source, linked = Path(directory, "kernel.o"), Path(directory, "kernel.hsaco")
            source.write_bytes(relocatable)
            run_process([linker or toolchain.require_tool("ld.lld"), "-shared", source, "-o", linked])
            return linked.read_bytes()
    except OSError as error:
        raise ToolError(f"cannot link in the temporary directory: {error.strerror}") from None


def _pack(output: Output) -> bytes:
    return len(output.data).to_bytes(8) + output.data + output.stderr.encode()


def _unpack(packed: bytes) -> Output:
    end = 8 + int.from_bytes(packed[:8])
    return Output(packed[8:end], packed[end:].decode())
