"""Expands paths to input files. In a build directory it selects one file for each kernel."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from renamer.support.errors import InputError
from renamer.support.files import StrPath, read_bytes, read_text
from renamer.support.patterns import compile_lazily

COMPILABLE_SUFFIXES = (".mir", ".ll", ".llir", ".bc")
"""In order of preference, as is `ALL_SUFFIXES`."""
ALL_SUFFIXES = (".amdgcn", ".s", ".asm", ".hsaco", ".co", ".out", ".o", *COMPILABLE_SUFFIXES, ".hipfb", ".so")

_TRITON_SUFFIXES = (".ttir", ".ttgir")
_PREPROCESSED_SUFFIXES = (".hipi", ".cui", ".cli", ".clii", ".i", ".ii")
_DEVICE_TEMPORARY = compile_lazily(r"-amdgcn-amd-amdhsa-(gfx\w+(?:-\d)?(?:-generic)?)")
_HOST_TEMPORARY = compile_lazily(r"-host-\w+-\w+-")
_STEM = compile_lazily(r"(.*?)(?:\.tmp|\.out)?(?:\.resolution)?\.[^.]*")


class InputFile(NamedTuple):
    path: str
    is_named: bool = True
    """Whether the user named it, as opposed to its directory."""
    has_kernel_suffix: bool = False
    mcpu: str | None = None
    """The GPU that its name or a sibling file states."""
    dynamic_lds: int = 0
    """The bytes of LDS that Triton requests at launch."""
    is_bundle_redundant: bool = False
    """Whether its directory has device temporaries, which an offload bundle there would only repeat."""
    content: bytes | None = None
    """If it has been read already. A pipe cannot be read again."""

    def read(self) -> bytes:
        return read_bytes(self.path) if self.content is None else self.content


def find_input_files(
    paths: Iterable[StrPath | InputFile], suffixes: Sequence[str] = ALL_SUFFIXES
) -> list[InputFile]:
    """Search directories recursively. A file that is reachable by several paths is listed once.

    Of the files that a Triton or `-save-temps` build wrote for one kernel, only the one whose suffix is
    first in `suffixes` is listed.
    """
    files: dict[str, InputFile] = {}
    for path in paths:
        given = path if isinstance(path, InputFile) else describe_file(os.fspath(path))
        for file in _walk_directory(given.path, suffixes) if os.path.isdir(given.path) else [given]:
            real_path = os.path.realpath(file.path)
            known = files.get(real_path)
            if not known or (file.is_named, file.has_kernel_suffix) > (
                known.is_named,
                known.has_kernel_suffix,
            ):
                files[real_path] = file
    return list(files.values())


def describe_file(path: str) -> InputFile:
    """The file with what its name and the metadata of a Triton cache say about it."""
    stem = os.path.splitext(path)[0]
    if any(os.path.isfile(stem + suffix) for suffix in _TRITON_SUFFIXES):
        with suppress(InputError, ValueError, KeyError, TypeError):
            triton = json.loads(read_text(f"{stem}.json"))
            return InputFile(path, mcpu=str(triton["target"]["arch"]), dynamic_lds=int(triton["shared"]))
    device = _DEVICE_TEMPORARY.search(os.path.basename(path))
    return InputFile(path, mcpu=device[1] if device else None)


def _walk_directory(top: str, suffixes: Sequence[str]) -> Iterator[InputFile]:
    visited = set()
    errors: list[OSError] = []
    for directory, subdirectories, names in os.walk(top, onerror=errors.append, followlinks=True):
        if (real_path := os.path.realpath(directory)) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        has_device_temporaries = any(map(_DEVICE_TEMPORARY.search, names))
        for name in _select_names(sorted(filter(_is_visible, names)), suffixes):
            path = os.path.join(directory, name)
            if os.path.isfile(path) or not os.path.exists(path):  # reading a FIFO would block
                yield describe_file(path)._replace(
                    is_named=False,
                    has_kernel_suffix=name.lower().endswith(tuple(suffixes)),
                    is_bundle_redundant=has_device_temporaries,
                )
    # Reading these directories fails too, so they are reported as unreadable files.
    yield from (InputFile(error.filename) for error in errors)


def _select_names(names: Sequence[str], suffixes: Sequence[str]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for name in names:
        match = _STEM.fullmatch(name)
        groups.setdefault(match[1] if match else name, []).append(name)
    for stem, group in groups.items():
        if _HOST_TEMPORARY.search(stem) or stem.startswith("__grp__"):
            continue
        if any(name.endswith(_TRITON_SUFFIXES + _PREPROCESSED_SUFFIXES) for name in group):
            yield from [stem + suffix for suffix in suffixes if stem + suffix in group][:1]
        else:
            yield from group


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
