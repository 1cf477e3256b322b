"""The llc flags on the RUN lines of a lit test."""

import re

from renamer.support.patterns import compile_lazily

_RUN_LINE = compile_lazily(r"^[ \t]*[#;][ \t]*RUN:(?:.*\\\n)*.*", re.MULTILINE)
_FLAG = compile_lazily(r"\s--?([\w-]+)(?:=| +(?![-|<%]))['\"]?([\w.,:;+<>=-]+)")
_REPEATABLE_FLAGS = ("run-pass",)


def parse_run_lines(text: str) -> list[dict[str, str]]:
    """Return, for each RUN line, the value of each flag that has one, by name without its dashes."""
    commands = []
    for line in _RUN_LINE.findall(text) if "RUN:" in text else ():
        flags: dict[str, str] = {}
        for name, value in _FLAG.findall(line):
            flags[name] = f"{flags[name]},{value}" if name in flags and name in _REPEATABLE_FLAGS else value
        commands.append(flags)
    return commands
