"""Obtains final assembly from any input: assembly text, a binary, or MIR and IR through llc."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from renamer.asm.metadata import KernelMetadata, parse_metadata
from renamer.asm.reader import Assembly, find_target_id, read_assembly
from renamer.inputs.discovery import InputFile
from renamer.inputs.formats import ForeignInput, clean_text, is_assembly
from renamer.inputs.ir_text import find_triple
from renamer.inputs.loading import load
from renamer.llvm import DEFAULT_TRIPLE, Toolchain
from renamer.llvm.assembler import Assembler, find_assembler_toolchain, parse_errors
from renamer.llvm.binaries import ELF_MAGIC, is_code_object, open_binary
from renamer.llvm.offload_bundles import BUNDLE_MAGIC
from renamer.support.errors import InputError, RenamerError
from renamer.support.files import get_display_name
from renamer.support.patterns import compile_lazily
from renamer.target import target_named

# Macros, conditions, numeric labels and numeric symbols. llc's own symbols have a dot.
_MACRO_SYNTAX = compile_lazily(
    r"\n[ \t]*+(?:\.(?:macro|rept|irp|if|include)|\.(?:set|equ)\s+\w+\s*,|\w++ *=|\d+:)"
)
_TRIPLE = compile_lazily(r"amdgcn-\w*-(?:amdhsa|amdpal|mesa3d)(?=-\w*-gfx)")
_WAVE64_MASK = compile_lazily(r"\b(?:vcc|exec)\b")
_BEFORE_GFX9 = compile_lazily(r"gfx[678]\w\w\b")


@dataclass(frozen=True)
class ReadOptions:
    """`mcpu` is the GPU of a file that names none, and selects among the code objects of a bundle."""

    llc: str | None = None
    mcpu: str | None = None
    mattr: str = ""

    @cached_property
    def toolchain(self) -> Toolchain:
        """It is found on first use, since plain assembly needs none."""
        return find_assembler_toolchain(self.llc)


@dataclass(eq=False)
class AssemblySource:
    path: str
    text: str
    target_id: str | None  # of the GPU that it was built for
    metadata: dict[str, KernelMetadata]  # by kernel
    has_original_lines: bool = False  # whether `text` is the user's file, line for line
    mattr: str = ""
    member: str = ""  # which code object of the bundles at `path` it is
    dynamic_lds: int = 0

    @property
    def name(self) -> str:
        return f"{self.path}({self.member})" if self.member else self.path

    @cached_property
    def assembly(self) -> Assembly:
        return read_assembly(self.text)

    @property
    def is_disassembly(self) -> bool:
        return "\nDisassembly of section " in "\n" + self.text

    @property
    def cpu(self) -> str | None:
        return self.target_id and self.target_id.partition(":")[0]

    @property
    def triple(self) -> str:
        return _find_triple(self.text)

    @cached_property
    def has_true16(self) -> bool:
        """Whether the text uses 16-bit register halves, which need the real-true16 feature."""
        return re.search(r"\.[lh]\b(?<=[\d\]]..)", self.text) is not None

    def get_wave_size(self, kernel: str) -> int | None:
        if size := self.metadata.get(kernel, KernelMetadata()).wavefront_size:
            return 32 if size == 32 else 64
        if declared := self.assembly.descriptors.get(kernel, {}).get("wavefront_size32"):
            return 64 if declared == "0" else 32
        return self._inferred_wave_size

    @cached_property
    def _inferred_wave_size(self) -> int | None:
        if self.cpu and re.match("gfx[6-9]", self.cpu):
            return 64
        blocks = (block for function in self.assembly.functions for block in function.blocks)
        texts = {instruction.text for block in blocks for instruction in block.instructions}
        if any(map(_WAVE64_MASK.search, texts)):
            return 64
        return 32 if self.cpu or any("vcc_lo" in text or "exec_lo" in text for text in texts) else None


def read_sources(file: InputFile, options: ReadOptions) -> Iterator[AssemblySource | InputError]:
    """Yield each code object of a bundle or host binary, or the one source of any other file.

    An error is yielded, not raised, so that it stops nothing else. It is a ForeignInput if it can be skipped.
    """
    name = get_display_name(file.path)
    try:
        content = file.read()
        if content.startswith((ELF_MAGIC, *BUNDLE_MAGIC)) and not is_code_object(content):
            yield from _read_bundles(content, file, options)
        else:
            yield _read_content(content, file, options)
    except RenamerError as error:
        located = _locate_error(error, name)
        is_expected = file.is_named or file.has_kernel_suffix or _has_binary_magic(file.path)
        if file.is_named or (is_expected and not isinstance(error, ForeignInput)):
            yield InputError(located.cause, located.path, located.line)
        else:
            yield ForeignInput(located.cause, located.path, located.line)


def read_source(file: InputFile, options: ReadOptions) -> AssemblySource:
    """As `read_sources`, for a file that is no bundle or host binary. Errors are raised."""
    return _read_content(file.read(), file, options)


def _has_binary_magic(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(BUNDLE_MAGIC[0])).startswith((ELF_MAGIC, *BUNDLE_MAGIC))
    except OSError:
        return False


def _locate_error(error: RenamerError, name: str) -> InputError:
    if isinstance(error, InputError):
        return InputError(error.cause, error.path or name, error.line)
    return InputError(str(error), name)


def _read_bundles(
    content: bytes, file: InputFile, options: ReadOptions
) -> Iterator[AssemblySource | InputError]:
    name = get_display_name(file.path)
    if file.is_bundle_redundant:
        raise ForeignInput("the device temporaries beside it are read instead", name)
    with open_binary(options.toolchain, content, name) as binary:
        entries = list(binary.extract_code_objects())
    if not entries:
        raise ForeignInput(
            "this binary is not for an AMD GPU, and has no HIP fat binary with code for one", name
        )
    target_ids = list(dict.fromkeys(target_id for _, target_id, _ in entries))
    selected = [target_id for target_id in target_ids if _matches_target(target_id, options.mcpu)]
    if not selected:
        raise ForeignInput(f"it has no code for {options.mcpu}, only for {', '.join(target_ids)}", name)
    for index, target_id, code_object in entries:
        if target_id not in selected:
            continue
        member = f"{target_id}#{index}" if entries[-1][0] else target_id
        try:
            if _BEFORE_GFX9.match(target_id):
                raise ForeignInput("renamer knows gfx9 and later")
            source = _read_content(code_object, file._replace(path=f"{name}({member})"), options)
            if is_code_object(code_object) and not source.is_disassembly:
                raise ForeignInput("this code object has only data")
        except RenamerError as error:
            located = _locate_error(error, f"{name}({member})")
            yield ForeignInput(located.cause, located.path) if isinstance(error, ForeignInput) else located
        else:
            yield replace(source, path=name, target_id=target_id, member=member)


def _matches_target(target_id: str, mcpu: str | None) -> bool:
    """A setting that `target_id` omits matches either value."""
    if mcpu is None:
        return True
    (cpu, *settings), (requested_cpu, *requested) = target_id.split(":"), mcpu.split(":")
    stated = {setting[:-1] for setting in settings}
    return cpu == requested_cpu and all(item in settings or item[:-1] not in stated for item in requested)


def _read_content(content: bytes, file: InputFile, options: ReadOptions) -> AssemblySource:
    name, mcpu = get_display_name(file.path), file.mcpu or options.mcpu
    if is_code_object(content):
        source = _disassemble(content, name, options)
    elif is_assembly(content):
        text = clean_text(content, name)
        target_id = find_target_id(text) or mcpu
        if has_macros := _MACRO_SYNTAX.search("\n" + text):
            text = _expand_macros(text, name, target_id, options)
        source = AssemblySource(
            name, text, target_id, parse_metadata(text, name), not has_macros, options.mattr
        )
    else:
        source = _compile_to_assembly(content, name, mcpu, options)
    source.dynamic_lds = file.dynamic_lds
    return source


def _compile_to_assembly(content: bytes, name: str, mcpu: str | None, options: ReadOptions) -> AssemblySource:
    """Compile MIR or IR for its own processor."""
    triple = find_triple(content[:4096].decode(errors="replace"))
    if triple and not triple.startswith(("amdgcn", "amdgpu")):
        raise ForeignInput(f"this is code for {triple}, not for an AMD GPU", name)
    loaded = load(content, name=name, mcpu=mcpu, mattr=options.mattr, llc=options.llc)
    if loaded.llc is None:
        raise InputError(f"no llc can compile it: {'; '.join(loaded.notes)}", name)
    if loaded.ir is not None:
        text = loaded.llc.compile(loaded.ir).text
    else:
        loaded.require_renamable()  # from any other stage, llc would not resume it to correct code
        text = loaded.llc.resume(str(loaded.module)).text
    target_id = find_target_id(text) or loaded.mcpu
    return AssemblySource(name, text, target_id, parse_metadata(text, name), mattr=loaded.mattr)


def _expand_macros(text: str, name: str, target_id: str | None, options: ReadOptions) -> str:
    """Expand macros and symbols with the assembler of the source GPU."""
    if target_id is None:
        raise InputError(
            "it uses macros or symbols, so give the GPU that it was written for with --mcpu", name
        )
    is_wave64 = re.search(r"\.amdhsa_wavefront_size32\s+0", text)
    source = target_named(target_id, ",".join(["+wavefrontsize64" if is_wave64 else "", options.mattr]))
    assembler = Assembler(options.toolchain, source.cpu, source.features, _find_triple(text))
    output = assembler.run(text + "\n", ["-I", os.path.dirname(os.path.abspath(name))])
    if output.status:
        error = next(iter(parse_errors(output)), None)
        cause = error.message if error else f"llvm-mc {output.exit_description}"
        line = error.line if error else 0
        raise InputError(f"it does not assemble for {source.cpu}: {cause}", name, line or None)
    return output.text


def _disassemble(content: bytes, name: str, options: ReadOptions) -> AssemblySource:
    with open_binary(options.toolchain, content, name) as binary:
        cpu, notes = binary.read_header()
        metadata = parse_metadata(notes, name)
        # The same encoding denotes different registers in wave64, which llvm-objdump does not detect.
        is_wave64 = any(kernel.wavefront_size == 64 for kernel in metadata.values())
        features = ",".join(filter(None, ["+wavefrontsize64" if is_wave64 else "", options.mattr]))
        return AssemblySource(name, binary.disassemble(features, metadata), cpu, metadata, mattr=features)


def _find_triple(text: str) -> str:
    match = _TRIPLE.search(text)
    return match[0] if match else DEFAULT_TRIPLE
