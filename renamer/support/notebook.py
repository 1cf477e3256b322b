"""How results display in a REPL or a notebook."""

from collections.abc import Mapping, Sequence

Row = dict[str, object]
"""One row of a table, by column name. `pandas.DataFrame` takes a list of them."""


def format_speedup(speedup: float | None, basis: str) -> str:
    return "no speed-up figure" if speedup is None else f"{basis} latency speed-up {speedup:.3f}x"


def format_html_table(caption: str, rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """An HTML fragment with `columns`, by default all, of `rows`. Every value is escaped."""
    from html import escape  # both are slow to import

    from tabulate import tabulate

    columns = columns or list(rows[0] if rows else ())
    cells = [
        [f"{value:.5g}" if isinstance(value, float) else value for value in map(row.get, columns)]
        for row in rows
    ]
    return f"<p>{escape(caption)}</p>\n{tabulate(cells, columns, 'html', disable_numparse=bool(cells))}"
