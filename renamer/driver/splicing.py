"""Split llc's assembly by function, and combine parts from two assembly files of the same module."""

import re
from collections.abc import Callable, Collection

from renamer.inputs.direct_compile import split_metadata
from renamer.support.patterns import compile_lazily

_FUNCTION_START = compile_lazily(r"; -- Begin function (.*)\n")
# A function's code and descriptor are followed by its resource symbols and comments.
_FUNCTION_END = compile_lazily(
    r"; -- End function\n(?:\t\.set .*\n)*(?:\t\.section\t\.AMDGPU\.csdata.*\n(?:;.*\n)*)?"
)
_FUNCTION_NUMBER = compile_lazily(r"\n\.Lfunc_end(\d+):")
_TEMPORARY_LABEL = compile_lazily(r"\.L(?:tmp|post_getpc|post_addpc)(?=\d)")
_SPILL_COUNT = compile_lazily(r"^(    \.[sv]gpr_spill_count: +)(\d+)", re.MULTILINE)


def split_functions(assembly: str) -> dict[str, str]:
    """Map each function to its code, descriptor, resource symbols and comments."""
    return {name: assembly[span] for name, span in _find_functions(assembly).items()}


def remove_functions(assembly: str, should_remove: Callable[[str], bool]) -> str:
    """Replace each function whose name satisfies `should_remove` with as many empty lines."""
    return _map_functions(
        assembly, lambda name, text: "\n" * text.count("\n") if should_remove(name) else text
    )


def splice_functions(base: str, replacement: str, names: Collection[str]) -> str | None:
    """Return `base` with the code and metadata of the functions `names` taken from `replacement`.

    The result is None if other sections describe the code: debug information, or PAL or Mesa metadata.
    """
    new, selected = split_functions(replacement), set(names)
    if "\t.debug_info" in base or "\t.amdgpu_metadata" not in base:
        return None
    if not selected <= _find_functions(base).keys() & new.keys():
        return None
    if any(".amdhsa_kernel" in new[name] for name in selected - split_metadata(base).keys()):
        return None

    def splice(name: str, old: str) -> str:
        if name not in selected:
            return old
        # Local labels are numbered through the whole file.
        old_number, new_number = (_FUNCTION_NUMBER.findall(text)[0] for text in (old, new[name]))
        label = rf"(\.L(?:BB|JTI|func_begin|func_end)){new_number}(?!\d)"
        return _TEMPORARY_LABEL.sub(r"\g<0>_spliced", re.sub(label, rf"\g<1>{old_number}", new[name]))

    entries = split_metadata(replacement)
    return _map_kernel_metadata(
        _map_functions(base, splice), lambda name, entry: entries[name] if name in selected else entry
    )


def restore_spill_counts(assembly: str, baseline: str, direct: str) -> str:
    """Add to each kernel's metadata the spills that `direct` counts and the resumed `baseline` does not.

    MIR does not record the spills that llc has counted before it stopped.
    """
    entries = split_metadata(direct), split_metadata(baseline)

    def restore(name: str, entry: str) -> str:
        expected, resumed = (dict(_SPILL_COUNT.findall(side.get(name, ""))) for side in entries)
        lost = {
            key: max(0, int(expected[key]) - int(resumed[key])) for key in expected.keys() & resumed.keys()
        }
        return _SPILL_COUNT.sub(lambda line: f"{line[1]}{int(line[2]) + lost.get(line[1], 0)}", entry)

    return _map_kernel_metadata(assembly, restore)


def _find_functions(assembly: str) -> dict[str, slice]:
    spans, position = {}, 0
    while (start := _FUNCTION_START.search(assembly, position)) and (
        end := _FUNCTION_END.search(assembly, start.end())
    ):
        position = end.end()
        spans[start[1]] = slice(assembly.rfind("\n", 0, start.start()) + 1, position)
    return spans


def _map_functions(assembly: str, transform: Callable[[str, str], str]) -> str:
    return _map_spans(assembly, _find_functions(assembly), transform)


def _map_kernel_metadata(assembly: str, transform: Callable[[str, str], str]) -> str:
    spans, position = {}, 0
    for name, entry in split_metadata(assembly).items():
        if name is not None and (start := assembly.find(entry, position)) >= 0:
            position = start + len(entry)
            spans[name] = slice(start, position)
    return _map_spans(assembly, spans, transform)


def _map_spans(text: str, spans: dict[str, slice], transform: Callable[[str, str], str]) -> str:
    parts: list[str] = []
    position = 0
    for name, span in spans.items():
        parts += text[position : span.start], transform(name, text[span])
        position = span.stop
    return "".join([*parts, text[position:]])
