"""The source line of each line of assembly, from `.loc` directives or llvm-objdump's `--line-numbers`."""

from bisect import bisect_right
from functools import cached_property

from renamer.support.patterns import compile_lazily

_MARKER = compile_lazily(r"\s*(?:\.loc\s+(\d+)\s+(\d+)|; (\S.*):(\d+)$|\.Lfunc_begin|[0-9a-f]+ <)")
_FILE = compile_lazily(r'\.file\s+(\d+)\s+(?:"[^"\n]*"\s+)?"([^"\n]*)"')
_SCHEDULING_BARRIER = "; sched_barrier mask(0x00000000)"


class SourceLineIndex:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _markers(self) -> tuple[list[int], list[str | None]]:
        """The line of each change of source location, and the location from there on."""
        files = dict(_FILE.findall(self._text))
        lines: list[int] = [0]
        locations: list[str | None] = [None]
        is_disassembly = "Disassembly of section" in self._text
        if not (files or (is_disassembly and "\n; " in self._text)):
            return lines, locations
        for number, line in enumerate(self._text.split("\n"), 1):
            if marker := _MARKER.match(line):
                if marker[3] and not is_disassembly:
                    continue
                name, source_line = marker[3] or files.get(marker[1]), marker[2] or marker[4]
                lines.append(number)
                # Line 0 marks compiler-generated code.
                locations.append(f"{name}:{source_line}" if name and source_line != "0" else None)
        return lines, locations

    @cached_property
    def scheduling_barriers(self) -> list[int]:
        """The lines at which llc printed a barrier that no instruction may cross."""
        lines = self._text.split("\n") if _SCHEDULING_BARRIER in self._text else []
        return [number for number, line in enumerate(lines, 1) if _SCHEDULING_BARRIER in line]

    def find(self, line: int) -> str | None:
        """`file:line`, or None if there is no debug information for `line`."""
        lines, locations = self._markers
        return locations[bisect_right(lines, line) - 1]
