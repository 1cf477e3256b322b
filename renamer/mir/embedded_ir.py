"""The facts that machine functions take from the IR at the top of their file."""

import re
import textwrap
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from renamer.support.patterns import compile_lazily


class Definition(NamedTuple):
    """A function that the IR defines."""

    calling_convention: str
    attributes: Mapping[str, str]
    """Its string attributes, such as `target-cpu`."""
    attribute_span: tuple[int, int]
    """The offsets in the document of the text between its parameter list and its body."""


_DEFINE = compile_lazily(r'\n[ \t]*define\b([^@\n]*)(@"[^"]*"|@[\w.$-]+)\s*\(')
_GROUP = compile_lazily(r"\n[ \t]*attributes\s+#(\d+)\s*=\s*\{([^}]*)\}")
_ATTRIBUTE = compile_lazily(r'"([^"]*)"(?:\s*=\s*"([^"]*)")?|#(\d+)')
_CONVENTION = compile_lazily(r"\b(amdgpu_\w+|spir_kernel|fastcc|coldcc)\b")
_BRACKET = compile_lazily(r'"[^"]*"|[(){]')
_ESCAPE = compile_lazily(rb"\\([0-9a-fA-F]{2}|\\)")


class EmbeddedIR:
    def __init__(self, document: str) -> None:
        self.document = document
        """The YAML document as written, from its `--- |` on."""

    @cached_property
    def text(self) -> str:
        """The IR itself."""
        return textwrap.dedent(re.sub(r"(?m)^(?:#|\.\.\.).*\n?", "", self.document.partition("\n")[2]))

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        groups = dict(_GROUP.findall(self.document))
        definitions = {}
        for define in _DEFINE.finditer(self.document):
            convention = _CONVENTION.search(define[1])
            span = self._find_attribute_span(define.end())
            listed = _ATTRIBUTE.findall(self.document, *span)
            # As in LLVM, an attribute group overrides inline attributes and earlier groups.
            listed += _ATTRIBUTE.findall(" ".join(groups.get(group, "") for _, _, group in listed))
            attributes = {key: value for key, value, group in listed if not group}
            definitions[parse_symbol(define[2])] = Definition(
                convention[1] if convention else "ccc", attributes, span
            )
        return definitions

    def _find_attribute_span(self, start: int) -> tuple[int, int]:
        depth, parameters_end = 1, 0
        for bracket in _BRACKET.finditer(self.document, start):
            if bracket[0] == "{" and depth == 0:
                return parameters_end, bracket.start()
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if depth == 0 and not parameters_end:
                parameters_end = bracket.end()
        return start, start


def parse_symbol(symbol: str) -> str:
    """Return the name that `symbol` spells, without its `@`, quotes and escapes."""
    name = symbol[1:].strip('"')
    raw = _ESCAPE.sub(lambda code: bytes.fromhex(code[1].decode().replace("\\", "5c")), name.encode())
    return raw.decode(errors="replace")
