"""Compare the baseline with the direct compile, to detect lost state that no MIR fixup restores."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from renamer.support.cache import get_or_compute_data
from renamer.support.patterns import compile_lazily

if TYPE_CHECKING:
    from renamer.asm import AsmFunction

_METADATA = compile_lazily(r"\.amdgpu_(?:pal_)?metadata\n(.*?\n)[ \t]*\.end_amdgpu_\w*metadata", re.DOTALL)
_METADATA_ENTRY_START = compile_lazily(r"^(?=  - \.a|amdhsa\.)", re.MULTILINE)
_KERNEL_SYMBOL = compile_lazily(r"^    \.symbol: +['\"]?(.*)\.kd", re.MULTILINE)
_MESA_CONFIG = compile_lazily(r"\.section\s+\.AMDGPU\.config\b.*\n((?:\s*\.long.*\n)*)")
_FRAME_SIZE = compile_lazily(r"\S*private_segment_fixed_size[ :]+(\d+)")
_SPILL_COUNTS = (".sgpr_spill_count:", ".vgpr_spill_count:")
_SCHEDULE_DEPENDENT = ("s_wait", "s_nop", "v_nop", "s_delay_alu", "s_clause")
_REGISTER_OR_LABEL = compile_lazily(r"\b[vas](?:\d+|\[\d+:\d+\])|\.LBB_\d+")


@dataclass(frozen=True)
class Difference:
    function: str | None
    """None if the difference belongs to the whole module."""
    message: str
    is_reordering: bool = False
    """Whether both have the same instructions, apart from their order, registers, waits and nops."""

    def __str__(self) -> str:
        return self.message


def compare_with_direct_compile(direct_assembly: str, resumed_assembly: str) -> list[Difference]:
    """Return the first difference in each function's instructions, descriptor and metadata.

    Comments, debug locations, spill counts, frame padding and the order of functions and blocks are ignored.
    """
    if direct_assembly == resumed_assembly:
        return []
    key = ["differences", direct_assembly, resumed_assembly]
    stored = get_or_compute_data(
        ["inputs", "asm"], key, lambda: list(_find_differences(direct_assembly, resumed_assembly))
    )
    return [Difference(**fields) for fields in stored]


def split_metadata(assembly: str) -> dict[str | None, str]:
    """Map each kernel to the text of its entry in the metadata, and None to the remaining text."""
    entries: dict[str | None, str] = {}
    for entry in _METADATA_ENTRY_START.split("".join(_METADATA.findall(assembly))):
        kernel = symbol[1] if (symbol := _KERNEL_SYMBOL.search(entry)) else None
        entries[kernel] = entries.get(kernel, "") + entry
    return entries


def _find_differences(direct_text: str, resumed_text: str) -> Iterator[Difference]:
    from renamer.asm import AsmFunction, read_assembly

    direct, resumed = read_assembly(direct_text), read_assembly(resumed_text)
    functions = [{function.name: function for function in side.functions} for side in (direct, resumed)]
    for name in functions[0] | functions[1]:
        yield from _compare_instructions(*(side.get(name, AsmFunction(name)) for side in functions))
    for name in direct.descriptors | resumed.descriptors:
        fields = direct.descriptors.get(name, {}), resumed.descriptors.get(name, {})
        # With calls, resource fields are expressions. The metadata has their values.
        symbolic = {key for side in fields for key, value in side.items() if not value.isdigit()}
        lines = ([f"{key} {value}" for key, value in side.items() if key not in symbolic] for side in fields)
        yield from _compare_lines("descriptor", name, *lines)
    metadata = split_metadata(direct_text), split_metadata(resumed_text)
    for kernel in metadata[0] | metadata[1]:
        yield from _compare_lines(
            "metadata", kernel, *(_split_lines(side.get(kernel, "")) for side in metadata)
        )
    configurations = (
        sorted(" ".join(_split_lines(words)) for words in _MESA_CONFIG.findall(text))
        for text in (direct_text, resumed_text)
    )
    yield from _compare_lines("shader configuration", None, *configurations)


def _compare_instructions(direct: "AsmFunction", resumed: "AsmFunction") -> Iterator[Difference]:
    from renamer.inputs.layout import Listing

    expected, actual = Listing(direct), Listing(resumed)
    if expected.is_equivalent(actual):
        return
    code = [
        [text for text in listing.texts if not text.startswith(_SCHEDULE_DEPENDENT)]
        for listing in (expected, actual)
    ]
    counts = [Counter(_REGISTER_OR_LABEL.sub("", text) for text in texts) for texts in code]
    first = next(_compare_lines("instructions", direct.name, expected.texts, actual.texts), None)
    message = first.message if first else f"instructions of {direct.name}: the branch targets differ"
    # Other waits in otherwise identical code mean that a fence or a memory operand has changed.
    yield Difference(direct.name, message, is_reordering=code[0] != code[1] and counts[0] == counts[1])


def _compare_lines(
    part: str, name: str | None, direct: list[str], resumed: list[str]
) -> Iterator[Difference]:
    for expected, actual in zip_longest(direct, resumed, fillvalue="nothing"):
        if expected != actual and not _is_frame_padding(expected, actual):
            subject = f"{part} of {name}" if name else part
            yield Difference(name, f"{subject}: the direct compile has '{expected}', the resume '{actual}'")
            return


def _is_frame_padding(expected: str, actual: str) -> bool:
    expected_size, actual_size = _FRAME_SIZE.fullmatch(expected), _FRAME_SIZE.fullmatch(actual)
    return bool(expected_size and actual_size and int(actual_size[1]) > int(expected_size[1]))


def _split_lines(text: str) -> list[str]:
    lines = (" ".join(line.partition(";")[0].split()) for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith(_SPILL_COUNTS)]
