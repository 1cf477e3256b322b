"""The data that scripts/measure_targets.py writes, loaded on first use."""

import json
import zlib
from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import Any

DATA_DIRECTORY = Path(__file__).with_name("data")
_GZIP_FRAMING = 16 + zlib.MAX_WBITS


@cache
def load_json_table(name: str) -> dict[str, Any]:
    table: dict[str, Any] = json.loads((DATA_DIRECTORY / f"{name}.json").read_bytes())
    return table


def find_table_row(name: str, opcode: str) -> list[str]:
    """The fields after `opcode` in the table `name`, or an empty list if it has no such row."""
    table, key = load_table(name), f"{opcode} ".encode()

    def get_row(offset: int) -> bytes:
        return table[table.rfind(b"\n", 0, offset) + 1 : table.index(b"\n", offset)]

    row = get_row(bisect_left(range(len(table) - 1), key, key=get_row))
    return row.decode().split()[1:] if row.startswith(key) else []


@cache
def load_table(name: str) -> bytes:
    """Sorted rows, each ending in a newline. A kernel uses a few hundred, so only those are parsed."""
    return zlib.decompress((DATA_DIRECTORY / f"{name}.txt.gz").read_bytes(), _GZIP_FRAMING) + b"\n"
