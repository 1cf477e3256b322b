"""The memory operands of an instruction, and the alias scopes that they refer to."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from renamer.mir.module import Function
from renamer.support.patterns import compile_lazily

FLAT, GLOBAL, GDS, LDS, CONSTANT, PRIVATE, CONSTANT_32_BIT = range(7)
BUFFER_SPACES = (7, 8, 9)

_NAME = r'`[^`]*`|[%@](?:[\w.$-]|"[^"]*")+'
_NAME_OR_STRING = compile_lazily(rf'{_NAME}|"[^"]*"')
_OPERAND = compile_lazily(r'(?:`[^`]*`|"[^"]*"|(?!(?<=\))\s*,\s*\().)+')
_POINTER = compile_lazily(rf"\b(?:from|into|on) ({_NAME}|[\w-]+)(?: ([+-]) (\d{{1,20}}))?")
_TYPE = compile_lazily(r"\((?:<(\d{1,9}) x )?([sp])(\d{1,9})>?\)")
_ATOMIC_ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
_METADATA_NODE = compile_lazily(r"(![0-9]+)\s*=\s*(?:distinct\s+)?!\{(.*)\}")


class MemoryOperand(NamedTuple):
    is_store: bool
    is_volatile: bool
    is_atomic: bool
    is_invariant: bool
    address_space: int
    size: int
    """In bytes, or 0 if it is unknown."""
    pointer: str
    """The IR value, stack object or pseudo source value, as written. Empty if there is none."""
    offset: int
    """In bytes, from `pointer`."""
    alias_scope: str
    """The metadata node of `!alias.scope`, such as `!4`, or an empty string. Likewise `noalias`."""
    noalias: str


class AliasScope(NamedTuple):
    domain: str
    name: str


ScopeLists = Mapping[str, frozenset[AliasScope]]


@lru_cache(maxsize=1 << 14)
def parse_memory_operands(text: str) -> tuple[MemoryOperand, ...]:
    """Parse `Instruction.memory`."""
    return tuple(map(_parse_memory_operand, _OPERAND.findall(text)))


def _parse_memory_operand(text: str) -> MemoryOperand:
    syntax = _NAME_OR_STRING.sub("", text)
    keywords = set(re.findall(r"[\w-]+", syntax))
    fields = dict(re.findall(r"(addrspace|alias\.scope|noalias) (!?\d{1,9})", syntax))
    pointer = _POINTER.search(text)
    return MemoryOperand(
        is_store="store" in keywords,
        is_volatile="volatile" in keywords,
        is_atomic=not keywords.isdisjoint(_ATOMIC_ORDERINGS),
        is_invariant="invariant" in keywords,
        address_space=int(fields.get("addrspace", "0").lstrip("!")),
        size=_parse_size(syntax),
        pointer=pointer[1] if pointer else "",
        offset=int(pointer[2] + pointer[3]) if pointer and pointer[3] else 0,
        alias_scope=fields.get("alias.scope", ""),
        noalias=fields.get("noalias", ""),
    )


def _parse_size(text: str) -> int:
    match = _TYPE.search(text)
    if match is None:
        return 0
    element_count, kind, number = match.groups("1")
    bit_count = int(number) if kind == "s" else 32 if int(number) in (GDS, LDS, PRIVATE) else 64
    return -(-int(element_count) * bit_count // 8)


def parse_scope_lists(function: Function) -> ScopeLists:
    """Return the scopes of each metadata list in the IR and in `machineMetadataNodes`, by node name."""
    machine_nodes = function.properties.get("machineMetadataNodes") or ()
    ir_document = function.ir.document if function.ir else ""
    return _parse_scope_lists(ir_document, "\n".join(map(str, machine_nodes)))


@lru_cache(maxsize=2)
def _parse_scope_lists(*texts: str) -> ScopeLists:
    nodes = {
        name: [item.strip() for item in re.sub(r'"[^"]*"', "", items).split(",")]
        for text in texts
        for name, items in _METADATA_NODE.findall(text)
    }
    return {
        name: frozenset(AliasScope(nodes[item][1], item) for item in items if len(nodes.get(item, ())) > 1)
        for name, items in nodes.items()
    }


def excludes_scopes(noalias: frozenset[AliasScope], scopes: frozenset[AliasScope]) -> bool:
    """Return whether, in some domain, `noalias` lists all of `scopes`: LLVM's scoped no-alias rule."""
    return bool({scope.domain for scope in scopes} - {scope.domain for scope in scopes - noalias})
