"""Demangles C++ names, and selects functions by either form of their name."""

import shutil
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from renamer.llvm.toolchain import iter_toolchains
from renamer.support.files import StrPath
from renamer.support.patterns import compile_lazily
from renamer.support.process import run_process

_MANGLED_NAME = compile_lazily(r"_Z[\w.$]+")
_INNERMOST_BRACKETS = compile_lazily(r"<[^<>()]*>|\([^<>()]*\)")


def demangle_names(names: Iterable[str], llc: StrPath | None = None) -> dict[str, str]:
    """Map each name to its demangled form. It maps to itself if it is not mangled or there is no tool."""
    demangled = {name: name for name in names}
    if mangled := list(filter(_MANGLED_NAME.fullmatch, demangled)):
        tools = (toolchain.find_tool("llvm-cxxfilt") for toolchain in iter_toolchains(llc))
        if tool := next(filter(None, tools), None) or shutil.which("c++filt"):
            lines = run_process([tool], input="\n".join(mangled) + "\n").text.splitlines()
            demangled.update(zip(mangled, lines, strict=False))
    return demangled


def remove_parameters(demangled: str) -> str:
    """`void ns::f<int>(int*)` becomes `ns::f<int>`."""
    if not demangled.endswith(")"):
        return demangled
    depth = 0
    for index in reversed(range(len(demangled))):
        depth += {")": 1, "(": -1}.get(demangled[index], 0)
        if not depth:
            break
    return demangled[:index].removeprefix("void ")


def match_names(demangled: Mapping[str, str], pattern: str | None) -> list[str]:
    """The keys of `demangled` that `pattern` selects: all if it is None, else by equality, else as a glob.

    A name is tried mangled, demangled, without parameters, without template arguments and without scope.
    """
    if pattern is None:
        return list(demangled)
    if pattern in demangled:
        return [pattern]
    spellings = {name: (name, *_list_spellings(text)) for name, text in demangled.items()}
    return [name for name, texts in spellings.items() if pattern in texts] or [
        name for name, texts in spellings.items() if any(fnmatchcase(text, pattern) for text in texts)
    ]


def _list_spellings(demangled: str) -> tuple[str, ...]:
    qualified, count = demangled, 1
    while count:
        qualified, count = _INNERMOST_BRACKETS.subn("", qualified)
    qualified = qualified.rpartition(" ")[2]
    return demangled, remove_parameters(demangled), qualified, qualified.rpartition("::")[2]
