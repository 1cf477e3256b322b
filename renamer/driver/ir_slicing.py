"""Reduces IR text, as LLVM prints it, to some of its functions and everything that they refer to.

Unlike llvm-extract, this keeps the numbers of metadata nodes, which MIR refers to, and takes time in
proportion to the slice.
"""

import re
from collections.abc import Iterable

from renamer.inputs.ir_text import SYMBOL
from renamer.mir.embedded_ir import parse_symbol
from renamer.support.patterns import compile_lazily

_NAME = r'[@%$]"[^"\n]*"|[@%$!#][-\w.$]+'
_REFERENCE = compile_lazily(_NAME)
_MIR_REFERENCE = compile_lazily(r'@"[^"\n]*"|[@!][-\w.$]+')
_ENTITY = compile_lazily(
    rf"^( *)(?:define [^@\n]*({SYMBOL}).*(?:\n(?!\1\}}).*)*\n\1\}}|declare [^@\n]*({SYMBOL}).*"
    rf"|(?:attributes )?({_NAME}) = .*|[a-z].*)\n",
    re.MULTILINE,
)
_KERNEL_LDS = compile_lazily(r"llvm\.amdgcn\.(?:kernel\.(.*)\.lds|(.*)\.dynlds)")
_USED_LISTS = ("@llvm.used", "@llvm.compiler.used")
_DEBUG_RECORD = compile_lazily(
    r"\n *(?:#dbg_|(?:tail )?call void @llvm\.dbg\.).*|,? !(?:dbg|DIAssignID) !\d+"
)
_DEBUG_NODE = compile_lazily(r" = (?:distinct )?!(?:DI|GenericDI).*")


class IRSlicer:
    def __init__(self, ir: str, keep_debug_info: bool = False) -> None:
        self._entities: list[str] = []
        self._indices: dict[str, int] = {}
        self._references: dict[int, list[int]] = {}
        self._roots: list[int] = []
        self._symbols: dict[str, str] = {}
        """How the IR spells the name of each function that it defines."""
        self._kernel_lds: dict[str, list[int]] = {}
        self._used: set[str] = set()
        if not keep_debug_info and "!DI" in ir:
            ir = _DEBUG_NODE.sub(" = !{}", _DEBUG_RECORD.sub("", ir))
        for entity in _ENTITY.finditer(ir):
            name = entity[2] or entity[3] or entity[4] or ""
            if name in _USED_LISTS:
                self._used.update(_REFERENCE.findall(entity[0]))
            elif keep_debug_info or name != "!llvm.dbg.cu":
                self._add_entity(name, entity[0], is_definition=bool(entity[2]))
        self._functions = {self._indices[symbol]: name for name, symbol in self._symbols.items()}

    def find_references(self, name: str, mir: str = "") -> set[int]:
        """The entities that the function `name` needs, itself included. `mir` is its machine code."""
        pending = [*self._roots, *self._kernel_lds.get(name, ())]
        pending += self._resolve_names(self._symbols.get(name, "")) + self._resolve_names(mir, _MIR_REFERENCE)
        found: set[int] = set()
        while pending:
            if (index := pending.pop()) not in found:
                found.add(index)
                if index not in self._references:
                    self._references[index] = self._resolve_names(self._entities[index])
                pending += self._references[index]
        return found

    def extract(self, names: Iterable[str]) -> str:
        """The IR with only the functions `names` and what they need."""
        return self.format_slice(set().union(*map(self.find_references, names)))

    def get_functions(self, entities: Iterable[int]) -> list[str]:
        """The names of the function definitions among `entities`."""
        return [self._functions[index] for index in sorted(entities) if index in self._functions]

    def format_slice(self, entities: set[int], indent: str = "") -> str:
        """The IR with only `entities`, which are a union of results of `find_references`."""
        texts = [self._entities[index] for index in sorted(entities)]
        symbols = (self._symbols[name] for name in self.get_functions(entities))
        if used := [f"ptr {symbol}" for symbol in symbols if symbol in self._used]:
            array = f"[{len(used)} x ptr] [{', '.join(used)}]"
            texts.append(f'{indent}@llvm.compiler.used = appending global {array}, section "llvm.metadata"\n')
        return "".join(texts)

    def _add_entity(self, name: str, text: str, is_definition: bool) -> None:
        index = self._indices[name] = len(self._entities)
        self._entities.append(text)
        if is_definition:
            self._symbols[parse_symbol(name)] = name
        elif name.startswith("@") and (lds := _KERNEL_LDS.fullmatch(parse_symbol(name))):
            self._kernel_lds.setdefault(lds[1] or lds[2], []).append(index)  # llc finds these by name
        elif not name or name == "@llvm.amdgcn.module.lds" or (name[0] == "!" and not name[1].isdigit()):
            self._roots.append(index)

    def _resolve_names(self, text: str, reference: re.Pattern[str] = _REFERENCE) -> list[int]:
        names = set(reference.findall(text))
        names.update([f"${name[1:]}" for name in names if name[0] == "@"])  # an implicit comdat
        return [self._indices[name] for name in names if name in self._indices]
