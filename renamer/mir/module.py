"""Machine functions, and the file that holds them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from renamer.mir.blocks import Block, Successor
from renamer.mir.embedded_ir import Definition, EmbeddedIR
from renamer.mir.instructions import Instruction
from renamer.mir.properties import parse_properties
from renamer.support.errors import InputError

_KERNELS = ("amdgpu_kernel", "spir_kernel")
_SHADERS = tuple(f"amdgpu_{stage}" for stage in ("vs", "gs", "ps", "cs", "hs", "es", "ls"))


@dataclass(eq=False)
class Function:
    header: str
    """The YAML as written, from `---` through `body: |`."""
    blocks: list[Block]
    footer: str
    """What follows the last block, through the document's end."""
    line: int = 1
    path: str | None = None
    ir: EmbeddedIR | None = None

    @cached_property
    def properties(self) -> dict[str, Any]:
        """The YAML, without the body. To change it, use `with_header`."""
        try:
            return parse_properties(self.header + self.footer, self.line)
        except InputError as error:
            raise InputError(error.cause, self.path, error.line) from None

    @property
    def name(self) -> str:
        return str(self.properties["name"])

    @property
    def info(self) -> Mapping[str, Any]:
        """`machineFunctionInfo`."""
        return self.properties.get("machineFunctionInfo") or {}

    @property
    def frame_info(self) -> Mapping[str, Any]:
        frame = self.properties.get("frameInfo")
        return frame if isinstance(frame, dict) else {}

    @property
    def definition(self) -> Definition | None:
        return self.ir.definitions.get(self.name) if self.ir else None

    @property
    def attributes(self) -> Mapping[str, str]:
        return self.definition.attributes if self.definition else {}

    @property
    def calling_convention(self) -> str:
        return self.definition.calling_convention if self.definition else "ccc"

    @property
    def is_entry(self) -> bool:
        """A kernel or shader: no code calls it."""
        return self.info.get("isEntryFunction") is True or self.has_entry_convention

    @property
    def has_entry_convention(self) -> bool:
        """False also for an entry function without IR, for which llc assumes the C convention."""
        return self.calling_convention in _KERNELS + _SHADERS

    @property
    def is_kernel(self) -> bool:
        return self.is_entry and self.calling_convention not in _SHADERS

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def successors(self) -> dict[int, tuple[Successor, ...]]:
        """By block number, in layout order; inferred where `successors:` is left out."""
        following = [*(block.number for block in self.blocks[1:]), None]
        return {
            block.number: block.infer_successors(next_block)
            if block.listed_successors is None
            else block.listed_successors
            for block, next_block in zip(self.blocks, following, strict=False)
        }

    def with_blocks(self, blocks: Sequence[Block]) -> "Function":
        changed = copy(self)  # keeps the parsed YAML
        changed.blocks = list(blocks)
        return changed

    def clone(self) -> "Function":
        """A copy with its own instruction lists, which a pass can alter without affecting the proof."""
        return self.with_blocks([block.with_instructions(block.instructions) for block in self.blocks])

    def with_header(self, header: str) -> "Function":
        return replace(self, header=header)

    def __str__(self) -> str:
        return self.header + "".join(map(str, self.blocks)) + self.footer

    def __repr__(self) -> str:
        return f"<Function {self.name}: {len(self.blocks)} blocks>"


@dataclass(eq=False)
class Module:
    """A MIR file. `str(module)` is its text, unchanged wherever the module is."""

    parts: list[str | EmbeddedIR | Function]
    """In file order. Comments between documents stay as text."""
    path: str | None = None

    @property
    def functions(self) -> list[Function]:
        return [part for part in self.parts if isinstance(part, Function)]

    @property
    def ir(self) -> EmbeddedIR | None:
        return next((part for part in self.parts if isinstance(part, EmbeddedIR)), None)

    def function(self, name: str) -> Function:
        for function in self.functions:
            if function.name == name:
                return function
        names = ", ".join(function.name for function in self.functions[:10]) or "none"
        raise InputError(f"there is no function '{name}' (functions: {names})", self.path)

    def with_functions(self, functions: Iterable[Function]) -> "Module":
        """A copy in which `functions` replace those with the same names."""
        by_name = {function.name: function for function in functions}
        parts = [by_name.get(part.name, part) if isinstance(part, Function) else part for part in self.parts]
        return Module(parts, self.path)

    def with_ir_document(self, document: str) -> "Module":
        """Return a copy with `document` as its IR, which is inserted if there is none."""
        ir = EmbeddedIR(document)
        parts = [ir if isinstance(part, EmbeddedIR) else part for part in self.parts]
        if self.ir is None:
            first = self.functions[0]
            index = parts.index(first)
            marker = "" if first.header.startswith("---") else "---\n"
            parts[index : index + 1] = ir, first.with_header(marker + first.header)
        return Module(
            [replace(part, ir=ir) if isinstance(part, Function) else part for part in parts], self.path
        )

    def __str__(self) -> str:
        return "".join(part.document if isinstance(part, EmbeddedIR) else str(part) for part in self.parts)

    def __repr__(self) -> str:
        return f"<Module {self.path or 'from text'}: {len(self.functions)} functions>"
