"""Extracts code objects from offload bundles and host binaries, and disassembles them."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from renamer.llvm.offload_bundles import BUNDLE_MAGIC, iter_code_objects
from renamer.llvm.toolchain import Toolchain
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.support.process import run_process

ELF_MAGIC = b"\x7fELF"

_EM_AMDGPU = (224).to_bytes(2, "little")
_FAT_BINARY_SECTION = ".hip_fatbin"
_FUNCTION_SYMBOL = compile_lazily(r"(?m)^\w+ .{6}F \S+\s+\w+ (?:\.\w+ )?(.+)")
_DESCRIPTOR = compile_lazily(r"(?m)^\.amdhsa_kernel .*\n(?:\t.*\n)*\.end_amdhsa_kernel\n")
_UNDECODED_WORD = compile_lazily(r"\n\t\.long (0x\w+)")


def is_code_object(content: bytes) -> bool:
    return content.startswith(ELF_MAGIC) and content[18:20] == _EM_AMDGPU


@dataclass(frozen=True)
class Binary:
    """A temporary copy of a binary, since LLVM's tools need a path and write their output beside it."""

    toolchain: Toolchain
    path: Path
    name: str
    description: str

    def extract_code_objects(self) -> Iterator[tuple[int, str, bytes]]:
        """Yield the bundle index, target ID and content of each AMDGPU entry of the offload bundles."""
        content = self.path.read_bytes()
        if not content.startswith(BUNDLE_MAGIC):
            if _FAT_BINARY_SECTION not in self._run_tool("llvm-objdump", "--section-headers").split():
                return
            section = self.path.with_name("section")
            self._run_tool("llvm-objcopy", f"--dump-section={_FAT_BINARY_SECTION}={section}")
            content = section.read_bytes()
        yield from iter_code_objects(content, self.name)

    def read_header(self) -> tuple[str, str]:
        """A code object's processor, and its notes, which hold the metadata as YAML."""
        notes = self._run_tool("llvm-readobj", "--file-header", "--notes")
        machine = re.search(r"EF_AMDGPU_MACH_AMDGCN_(\w+)", notes)
        if machine is None:
            raise self._create_error(f"LLVM {self.toolchain.version} does not know its processor")
        return machine[1].lower().replace("_", "-"), notes

    def disassemble(self, features: str, kernels: Iterable[str]) -> str:
        """A code object's functions with their source lines, followed by the descriptors of `kernels`."""
        listing = self._run_tool("llvm-objdump", "--syms", "-d", "--line-numbers", f"--mattr={features}")
        symbols, heading, code = listing.partition("Disassembly of section")
        if undecoded := _UNDECODED_WORD.search(code):
            raise self._create_error(f"llvm-objdump cannot decode the word {undecoded[1]}")
        types = "".join(f'.type "{symbol}",@function\n' for symbol in _FUNCTION_SYMBOL.findall(symbols))
        return types + heading + code + self._disassemble_descriptors(features, kernels)

    def _disassemble_descriptors(self, features: str, kernels: Iterable[str]) -> str:
        symbols = ",".join(f"{name}.kd" for name in kernels if re.fullmatch(r"[\w.$]+", name))
        if not symbols:
            return ""
        response_file = self.path.with_name("arguments")  # the names can exceed the limit of a command line
        response_file.write_text(f"--disassemble-symbols={symbols}", encoding="utf-8")
        listing = self._run_tool("llvm-objdump", "-D", f"--mattr={features}", f"@{response_file}")
        return "".join(_DESCRIPTOR.findall(listing))

    def _run_tool(self, tool: str, *flags: str) -> str:
        output = run_process([self.toolchain.require_tool(tool), *flags, self.path], check=False)
        if output.status:
            error = re.search(r"error: (.*)", output.stderr.replace(f"'{self.path}': ", ""))
            cause = error[1].replace(str(self.path), self.name) if error else output.exit_description
            raise self._create_error(f"it is truncated or corrupt ({tool}: {cause})")
        return output.text

    def _create_error(self, cause: str) -> InputError:
        return InputError(f"cannot read the {self.description}: {cause}", self.name)


@contextmanager
def open_binary(toolchain: Toolchain, content: bytes, name: str) -> Iterator[Binary]:
    """`content` is an ELF file or an offload bundle. `name` is for error messages."""
    with tempfile.TemporaryDirectory(prefix="renamer-") as directory:
        path = Path(directory, "binary")
        path.write_bytes(content)
        yield Binary(toolchain, path, name, "code object" if is_code_object(content) else "binary")
