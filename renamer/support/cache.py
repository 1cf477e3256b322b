"""Results on disk, by content.

An entry is one file that appears by rename and carries a checksum over its key and value, so readers need
no lock, and whatever is wrong with the directory costs only time.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from renamer.support.errors import InputError
from renamer.support.files import write_atomically

MAX_CACHE_BYTES = 2 * 2**30
_SHARD_COUNT = 256  # one for each first byte of a key; each is trimmed on its own when it is written to
_DISK_BLOCK_BYTES = 4096
_Value = TypeVar("_Value")


def get_cache_directory() -> Path:
    return Path(os.environ.get("RENAMER_CACHE_DIR") or platformdirs.user_cache_dir("renamer")) / "results-1"


def get_or_compute(key_parts: Iterable[str | bytes], compute: Callable[[], bytes]) -> bytes:
    """`compute()`, or what it gave earlier for the same key. Exceptions are not cached.

    RENAMER_NO_CACHE=1 turns off both reading and writing.
    """
    if os.environ.get("RENAMER_NO_CACHE", "") not in ("", "0"):
        return compute()
    key = compute_digest(key_parts)
    path = get_cache_directory() / key[:1].hex() / key[1:].hex()
    value = _read(path, key)
    if value is None:
        value = compute()
        _write(path, key, value)
    return value


def get_or_compute_object(
    packages: Iterable[str],
    key_parts: Iterable[str | bytes],
    compute: Callable[[], _Value],
    encode: Callable[[_Value], bytes],
    decode: Callable[[bytes], _Value],
) -> _Value:
    """As `get_or_compute`, for a result that depends on the source of `packages`. A miss decodes nothing."""
    computed: list[_Value] = []

    def compute_bytes() -> bytes:
        computed.append(compute())
        return encode(computed[0])

    encoded = get_or_compute(chain(map(compute_package_digest, packages), key_parts), compute_bytes)
    return computed[0] if computed else decode(encoded)


def get_or_compute_data(
    packages: Iterable[str], key_parts: Iterable[str | bytes], compute: Callable[[], object]
) -> Any:
    """As `get_or_compute_object`, in JSON. The result is plain data, also on a miss."""
    key = chain(map(compute_package_digest, packages), key_parts)
    return json.loads(get_or_compute(key, lambda: json.dumps(compute(), default=vars).encode()))


@cache
def compute_package_digest(name: str = "") -> bytes:
    """The digest of the subpackage `name`, or by default of all of renamer."""
    return compute_directory_digest(Path(__file__).parents[1] / name)


def compute_digest(parts: Iterable[str | bytes]) -> bytes:
    state = hashlib.sha256()
    for part in parts:
        content = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        state.update(len(content).to_bytes(8))
        state.update(content)
    return state.digest()


def compute_directory_digest(directory: Path) -> bytes:
    """Of the names and contents of a package's files, for results that depend on its code."""
    parts: list[str | bytes] = []
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = sorted(name for name in subdirectories if name != "__pycache__")
        for name in sorted(names):
            if name.find(".") > 0 and os.path.isfile(path := os.path.join(parent, name)):
                with open(path, "rb", buffering=0) as file:
                    parts += path.removeprefix(str(directory)), file.read()
    return compute_digest(parts)


def _read(path: Path, key: bytes) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, packed = entry[: len(key)], entry[len(key) :]
    if checksum != compute_digest([key, packed]):
        return None
    with suppress(OSError):
        path.touch()  # trimming goes by last use
    return zlib.decompress(packed)


def _write(path: Path, key: bytes, value: bytes) -> None:
    packed = zlib.compress(value, 1)
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, compute_digest([key, packed]) + packed)
        _trim(path.parent)


def _trim(shard: Path) -> None:
    entries = sorted(
        (entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in os.scandir(shard)
    )
    remaining_bytes = MAX_CACHE_BYTES // _SHARD_COUNT
    for _, size, path in reversed(entries):
        remaining_bytes -= max(size, _DISK_BLOCK_BYTES)
        if remaining_bytes < 0:
            os.unlink(path)
