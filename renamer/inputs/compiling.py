"""IR and bitcode to post-RA MIR, with the first LLVM that can read them."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from renamer.inputs.gpu import Gpu
from renamer.llvm import NEWEST_MAJOR, LlcRejected, Toolchain, disassemble, embedded
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily

_Result = TypeVar("_Result")
_ERROR_LOCATION = compile_lazily(r"(?:\S+: error: )?(?:\S+: )?<(?:stdin|string)>:(\d+):\d+: (?:error: )?")


def compile_to_post_ra_mir(
    ir: str, gpu: Gpu, toolchains: Iterable[Toolchain], is_llc_explicit: bool, name: str
) -> tuple[str, Toolchain | None]:
    """The MIR, and the toolchain that wrote it; None stands for llvmlite."""

    def compile_with(toolchain: Toolchain | None) -> tuple[str, Toolchain | None]:
        if toolchain is None:
            return embedded.compile_to_post_ra_mir(ir, gpu.mcpu, gpu.mattr), None
        return gpu.create_llc(toolchain).compile_to_post_ra_mir(ir), toolchain

    return _try_toolchains(compile_with, toolchains, is_llc_explicit, name)


def disassemble_bitcode(bitcode: bytes, toolchains: Iterable[Toolchain], name: str) -> str:
    """Bitcode numbers fence scopes that its code no longer has. Its text does not."""

    def disassemble_with(toolchain: Toolchain | None) -> str:
        return embedded.disassemble(bitcode) if toolchain is None else disassemble(toolchain, bitcode)

    with_disassembler = (toolchain for toolchain in toolchains if toolchain.find_tool("llvm-dis"))
    return _try_toolchains(disassemble_with, with_disassembler, False, name)


def _try_toolchains(
    attempt: Callable[[Toolchain | None], _Result],
    toolchains: Iterable[Toolchain],
    is_llc_explicit: bool,
    name: str,
) -> _Result:
    """LLVM reads older IR, so after a failure only a newer version is worth trying."""
    failure, newest_tried = None, 0
    for toolchain in toolchains:
        if toolchain.major > newest_tried:
            try:
                return attempt(toolchain)
            except LlcRejected as error:
                failure, newest_tried = error, toolchain.major
    if failure is None or (not is_llc_explicit and newest_tried < NEWEST_MAJOR):
        try:
            return attempt(None)
        except LlcRejected as error:
            failure = error
    location = _ERROR_LOCATION.search(str(failure))
    raise InputError(
        _ERROR_LOCATION.sub("", str(failure), count=1), name, int(location[1]) if location else None
    )
