"""A table's row as a line of the document's text, as cells, and as a passage."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from wikkg.v1.collection_pb2 import Block, Row
from wikkg_formats.structure.values import typed_column

_BAR = re.compile(r"(?<!\\)\|")
_EMPHASISED = re.compile(r"\*\*(.+)\*\*")


def row_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def split_row(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [_plain(cell) for cell in (cells if cells[-1] else cells[:-1]) or [""]]


def _plain(cell: str) -> str:
    cell = cell.replace(r"\|", "|").replace("<br>", " ").strip()
    return inner[1] if cell.startswith("**") and (inner := _EMPHASISED.fullmatch(cell)) else cell


def cells_of(text: str, row: Row) -> list[str]:
    return split_row(text[row.span.start : row.span.end])


def labelled(columns: Sequence[str], cells: Sequence[str]) -> str:
    """Name each value by its column, so that the row makes sense by itself."""
    if not any(columns) and len(cells) == 2 and all(cells):
        return f"{cells[0].removesuffix(':')}: {cells[1]}"
    pairs = dict.fromkeys(zip_longest(columns, cells, fillvalue="")) if any(columns) else None
    return "; ".join(
        f"{name.removesuffix(':')}: {cell}" if name else cell
        for name, cell in pairs or (("", cell) for cell in cells)
        if cell
    )


def values_in(row: str) -> str:
    """Return a labelled row without its columns' names."""
    cells = row.split("; ")
    return " ".join(cell.partition(": ")[2] or cell for cell in cells) if cells[1:] else row


def with_cells(text: str, block: Block) -> Block:
    filled = Block()
    filled.CopyFrom(block)
    rows = filled.table.rows
    for column in zip_longest(*(cells_of(text, row) for row in rows), fillvalue=""):
        for row, cell in zip(rows, typed_column(column), strict=True):
            row.cells.append(cell)
    return filled
