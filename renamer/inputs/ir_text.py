"""The facts that loading and the fixups read from IR text, or add to it."""

import re
from typing import NamedTuple

from renamer.mir import Module
from renamer.mir.embedded_ir import parse_symbol
from renamer.support.patterns import compile_lazily

SYMBOL = r'@(?:"[^"]*"|[\w.$-]+)'

_DEFINE = compile_lazily(rf"\n[ \t]*+define\b([^@\n]*)({SYMBOL})\s*\([^\n]*")
_PRINTED_DEFINITION = compile_lazily(
    rf"(?:\n  ; Function Attrs.*)?\n  define [^@\n]*({SYMBOL})(?s:.*?)\n  \}}"
)
_BODY_END = compile_lazily(r"\n[ \t]*+(?:\}|define\b)")
_TRIPLE = compile_lazily(r'\n[ \t]*+target[ \t]+triple[ \t]*=[ \t]*"([^"]*)"')
_SCOPE = compile_lazily(r';[^\n]*|syncscope\s*\(\s*"([^"]*)"|"[^"]*"')
_KERNEL_LINE = compile_lazily(r"^[ \t]*define\b[^@\n]*\bamdgpu_kernel\b[^{]*(?:\{[^\n]*)?", re.MULTILINE)
_UNNAMED_FUNCTION = compile_lazily(r"\n[ \t]*+define\b[^@\n]*@\d+\s*\(")
_UNNAMED_GLOBAL = compile_lazily(r';[^\n]*|"[^"]*"|@(\d+)\b')

FIXED_SCOPES = {"singlethread": 0, "": 1}


class IRFunction(NamedTuple):
    symbol: str
    """As written, with its `@`."""
    is_local: bool
    is_exact: bool
    """Whether the linker must keep this definition, so that callers may rely on its code."""
    signature: str
    body: str


def parse_ir_functions(module: Module) -> dict[str, IRFunction]:
    if module.ir is None:
        return {}
    text = module.ir.document
    functions = []
    for define in _DEFINE.finditer(text):
        end = _BODY_END.search(text, define.end())
        keywords = set(define[1].split())
        is_local = bool(keywords & {"internal", "private"})
        is_exact = not keywords & {"linkonce", "linkonce_odr", "weak", "weak_odr", "available_externally"}
        body = text[define.end() : end.start() if end else None]
        functions.append(IRFunction(define[2], is_local, is_exact, define[0], body))
    return dict(zip(module.ir.definitions, functions, strict=False))


def find_triple(ir: str) -> str:
    found = _TRIPLE.search("\n" + ir)
    return found[1] if found else ""


def number_sync_scopes(ir: str) -> dict[str, int]:
    """The number that LLVM gives each synchronization scope when it reads `ir`."""
    numbers = dict(FIXED_SCOPES)
    relevant = "\n".join(line for line in ir.split("\n") if "syncscope" in line)
    for name in _SCOPE.findall(relevant):
        numbers.setdefault(name, len(numbers))
    return numbers


def strip_kernarg_preloading(ir: str) -> str:
    """`ir` with no `inreg` on the arguments of its kernels."""
    return _KERNEL_LINE.sub(lambda line: re.sub(r"(?<=\s)inreg\b ?", "", line[0]), ir)


def name_unnamed_globals(ir: str) -> str:
    """MIR refers to a function by name. If one has none, name each `@N` in the style of llc's symbols."""
    if not _UNNAMED_FUNCTION.search("\n" + ir):
        return ir
    return _UNNAMED_GLOBAL.sub(lambda match: f"@__unnamed_{int(match[1]) + 1}" if match[1] else match[0], ir)


def sort_ir_definitions(module: Module) -> Module:
    """Put llc's printed IR in the order of the machine functions, which is that of the direct compile.

    A resumed llc follows the IR's order, and the stack size that it gives a recursion depends on it.
    """
    if module.ir is None:
        return module
    order = {function.name: index for index, function in enumerate(module.functions)}
    matches = _PRINTED_DEFINITION.finditer(module.ir.document)
    ordered = iter(sorted(matches, key=lambda match: order.get(parse_symbol(match[1]), -1)))
    return module.with_ir_document(_PRINTED_DEFINITION.sub(lambda _: next(ordered)[0], module.ir.document))


def format_symbol(name: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):02X}", name)
    return f'@"{escaped}"'


def append_ir_lines(module: Module, lines: list[str]) -> Module:
    """`module` with top-level `lines` at the end of its IR."""
    if module.ir is None or not lines:
        return module
    document = module.ir.document
    content = document.rstrip("\n").split("\n")
    end = len(content)
    while end > 1 and not (content[end - 1].startswith(" ") and content[end - 1].strip()):
        end -= 1
    indent = min(
        len(line) - len(line.lstrip()) for line in content[1:end] if line[:1] == " " and line.strip()
    )
    content[end:end] = [" " * indent + line for line in lines]
    return module.with_ir_document("\n".join(content) + "\n")


def decorate_symbol(symbol: str, prefix: str, suffix: str) -> str:
    name = symbol[1:].strip('"')
    quote = '"' if symbol.endswith('"') else ""
    return f"@{quote}{prefix}{name}{suffix}{quote}"
