"""Avoids a quadratic cost in llc's MIR parser: each inline `!DIExpression` is slower in a larger module."""

import re

from renamer.support.patterns import compile_lazily

_INLINE_EXPRESSION = compile_lazily(r"(\n +DBG_[^\n;\"]*?)(!DIExpression\([\w, ]*\))")
_METADATA_DEFINITION = compile_lazily(r"\n +(?=!\d+ = )")


def hoist_debug_expressions(mir: str) -> str:
    """Replace the inline expressions of debug instructions with numbered metadata in the embedded IR.

    Expressions are uniqued, so llc builds the same module. Line numbers do not change.
    """
    first_use = _INLINE_EXPRESSION.search(mir) if "!DIExpression" in mir else None
    definition = first_use and _METADATA_DEFINITION.search(mir, 0, mir.find("\n...") + 1)
    if not (first_use and definition) or first_use.start() < definition.end():
        return mir
    first_id = max(map(int, re.findall(r"!(\d{1,9})", mir))) + 1
    ids: dict[str, int] = {}
    rest = _INLINE_EXPRESSION.sub(
        lambda match: f"{match[1]}!{ids.setdefault(match[2], first_id + len(ids))}", mir[definition.end() :]
    )
    definitions = "".join(f"!{number} = {expression} " for expression, number in ids.items())
    return mir[: definition.end()] + definitions + rest
