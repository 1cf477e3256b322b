"""Puts several versions of a function into one module, so that one llc run compiles them all."""

import re
from collections.abc import Sequence
from copy import copy
from itertools import count

from renamer.inputs.ir_text import SYMBOL
from renamer.mir import EmbeddedIR, Function, Module
from renamer.mir.embedded_ir import parse_symbol
from renamer.support.patterns import compile_lazily

_DEFINITION = compile_lazily(rf"^(  define [^@\n]*)({SYMBOL})(.*)((?:\n(?!  \}}).*)*\n  \}}\n)", re.MULTILINE)
_IMPLICIT_COMDAT = compile_lazily(r" comdat(?= )")
_NAME_FIELD = compile_lazily(r"^name:.*", re.MULTILINE)


def replace_with_clones(module: Module, versions: Sequence[Function]) -> Module:
    """`module` with `versions` as its functions, in order. A repeated function gets a name of its own.

    The IR must have the layout that llc prints, and define no function other than those of `versions`.
    """
    document = module.ir.document if module.ir else ""
    taken = document + " ".join(version.name for version in versions)
    unused_names = (name for index in count() if (name := f"clone{index}_") not in taken)
    clone_names: dict[str, list[str]] = {}
    clones = []
    for version in versions:
        clone = copy(version)
        if version.name in clone_names:
            clone_names[version.name].append(name := next(unused_names))
            clone.header = _NAME_FIELD.sub(f"name: {name}", version.header, count=1)
            clone.properties = version.properties | {"name": name}
        clone_names.setdefault(version.name, [])
        clone.header = clone.header if clone.header.startswith("---") else "---\n" + clone.header
        clone.footer += "\n"
        clones.append(clone)

    def repeat_definition(match: re.Match[str]) -> str:
        start, symbol, signature, body = match.groups()
        signature = _IMPLICIT_COMDAT.sub("", signature)
        names = clone_names.get(parse_symbol(symbol), ())
        return match[0] + "".join(f"{start}@{name}{signature}{body}" for name in names)

    ir = [EmbeddedIR(_DEFINITION.sub(repeat_definition, document))] if module.ir else []
    return Module([*ir, *clones], module.path)
