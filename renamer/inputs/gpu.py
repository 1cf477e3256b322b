"""Determine the target GPU of an input."""

from collections.abc import Iterable
from typing import NamedTuple

from renamer.inputs.ir_text import find_triple
from renamer.inputs.notes import NoteKind
from renamer.inputs.run_lines import parse_run_lines
from renamer.llvm import DEFAULT_TRIPLE, Llc, Toolchain
from renamer.support.diagnostics import Diagnostic
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.target import target_named

_GPU_IN_TRIPLE = compile_lazily(r"amdgpu(\d+)\.(\w\w)-")


class Gpu(NamedTuple):
    mcpu: str
    mattr: str
    triple: str = DEFAULT_TRIPLE
    notes: tuple[Diagnostic, ...] = ()
    llc_flags: tuple[str, ...] = ()

    def create_llc(self, toolchain: Toolchain) -> Llc:
        return Llc(toolchain, self.mcpu, self.mattr, self.triple, self.llc_flags)


def find_gpu(text: str, named: Iterable[str | None], mcpu: str | None, mattr: str, name: str) -> Gpu:
    """From the functions' own `named` processors, as in llc; else `mcpu`, the triple, or a RUN line."""
    triple = find_triple(text)
    if triple and not triple.startswith(("amdgcn", "amdgpu")):
        raise InputError(f"this is code for {triple}, not for an AMD GPU", name)
    in_file = next(filter(None, named), None)
    if not in_file and not mcpu and (in_triple := _GPU_IN_TRIPLE.match(triple)):
        in_file = f"gfx{in_triple[1]}{in_triple[2]}"
    notes = []
    run = next((flags for flags in parse_run_lines(text) if "mcpu" in flags), {})
    if not in_file and not mcpu:
        if "mcpu" not in run:
            raise InputError("the file does not name its GPU; give one, as in --mcpu gfx942", name)
        mcpu, mattr = run["mcpu"], ",".join(filter(None, [run.get("mattr"), mattr]))
        notes.append(f"took the GPU, {mcpu}, from the first RUN line that names one")
    if in_file and mcpu and mcpu.partition(":")[0] != in_file:
        notes.append(f"--mcpu {mcpu} is not used: the file is for {in_file}")
        mcpu = None
    try:
        target = target_named(mcpu or in_file or "", mattr)
    except InputError as error:
        raise InputError(error.cause, name) from None
    run_triple = run.get("mtriple", "")
    default_triple = run_triple if run_triple.startswith("amdgcn") else DEFAULT_TRIPLE
    return Gpu(
        target.cpu,
        target.features,
        default_triple,
        tuple(Diagnostic(NoteKind.TARGET, note) for note in notes),
    )
