"""Splits clang's offload bundles. `llvm-objdump --offloading` 22 writes wrong bytes for compressed ones."""

import struct
import zlib
from collections.abc import Iterator

from renamer.support.errors import InputError
from renamer.support.files import MAX_INPUT_BYTES
from renamer.support.patterns import compile_lazily

BUNDLE_MAGIC = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")

_BUNDLE_START = compile_lazily(b"|".join(BUNDLE_MAGIC))
_AMDGPU_ENTRY = compile_lazily(r"\w+-amdgcn-.*?-(gfx.*)")
_ENTRY_HEADER = struct.Struct("<3Q")  # the offset, the size and the length of the name
# By version, after the magic, the version and the method: the total size, the uncompressed size and a hash.
_COMPRESSED_HEADERS = {1: struct.Struct("<8x0sI8x"), 2: struct.Struct("<8x2I8x"), 3: struct.Struct("<8x2Q8x")}
_ZLIB_METHOD = 0


def iter_code_objects(content: bytes, name: str) -> Iterator[tuple[int, str, bytes]]:
    """Yield the bundle index, target ID and content of each AMDGPU entry of the bundles in `content`."""
    position = index = 0
    while start := _BUNDLE_START.search(content, position):
        try:
            if start[0] == BUNDLE_MAGIC[0]:
                entries, position = _read_entries(content, start.start())
            else:
                bundle, position = _decompress(content, start.start())
                entries, _ = _read_entries(bundle, 0)
        except (struct.error, ValueError, OverflowError) as error:
            raise InputError(f"offload bundle {index} is truncated or corrupt: {error}", name) from None
        for entry_name, entry in entries:
            if entry and (target := _AMDGPU_ENTRY.fullmatch(entry_name)):
                yield index, target[1], entry
        index += 1


def _read_entries(content: bytes, start: int) -> tuple[list[tuple[str, bytes]], int]:
    """The name and content of each entry of the bundle at `start`, and the offset of its end."""
    (count,) = struct.unpack_from("<Q", content, start + len(BUNDLE_MAGIC[0]))
    entries = []
    position = end = start + len(BUNDLE_MAGIC[0]) + 8
    for _ in range(count):
        offset, size, length = _ENTRY_HEADER.unpack_from(content, position)
        position += _ENTRY_HEADER.size + length
        end = max(end, position, start + offset + size)
        if end > len(content):
            raise ValueError(f"an entry ends at byte {end:,} of {len(content):,}")
        entries.append(
            (content[position - length : position].decode(), content[start + offset : start + offset + size])
        )
    return entries, end


def _decompress(content: bytes, start: int) -> tuple[bytes, int]:
    """The uncompressed form of the bundle at `start`, and the offset from which to search for the next."""
    import zstandard

    version, method = struct.unpack_from("<4x2H", content, start)
    if (header := _COMPRESSED_HEADERS.get(version)) is None:
        raise ValueError(f"compression format {version} is unknown")
    total_size, size = header.unpack_from(content, start)
    if not 0 < size <= MAX_INPUT_BYTES:
        raise ValueError(
            f"its size of {size:,} bytes is 0, or over the limit of {MAX_INPUT_BYTES // 2**20} MiB"
        )
    compressed = content[start + header.size : start + total_size if total_size else None]
    try:
        if method == _ZLIB_METHOD:
            bundle = zlib.decompressobj().decompress(compressed, size)
        else:
            bundle = zstandard.ZstdDecompressor().stream_reader(compressed).read(size)
    except (zlib.error, zstandard.ZstdError) as error:
        raise ValueError(str(error)) from None
    if len(bundle) != size:
        raise ValueError(f"it decompresses to {len(bundle):,} bytes, not {size:,}")
    return bundle, start + max(total_size or 0, header.size)
