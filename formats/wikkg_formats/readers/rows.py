"""Writes a table's rows as text."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

_ROWS_BEFORE_HEADER = 10


def named_rows(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Name each value by its column, so that a passage far from the header still makes sense."""
    texts = ([" ".join(_cell(value).split()) for value in row] for row in rows)
    first = list(islice(texts, _ROWS_BEFORE_HEADER))
    # Rows above the header, such as a title, fill fewer cells. Its corner may be empty.
    width = max((sum(map(bool, cells[1:])) for cells in first), default=0)
    header: list[str] | None = None
    for cells in chain(first, texts):
        filled = list(filter(None, cells))
        if header is None and sum(map(bool, cells[1:])) >= max(1, width):
            header = cells if any(c.isalpha() for c in "".join(filled)) else []
        elif header and len(filled) > 1:
            names = header + [""] * len(cells)
            filled = [f"{n}: {c}" if n else c for n, c in zip(names, cells, strict=False) if c]
        if filled:
            yield "; ".join(filled) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as a spreadsheet shows it: 7, and 0.3 for 0.1 + 0.2
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
