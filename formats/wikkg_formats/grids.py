"""Finds the tables, titles and notes on a sheet."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from wikkg_formats.composer import Composer
from wikkg_formats.structure.headers import ROWS_JUDGED, contrasts
from wikkg_formats.structure.values import kind_of

_TITLE_CHARACTERS = 100
# Tables may stand side by side, with others above and below them, but only so deep.
_MOST_CUTS = 4


class SheetRow(NamedTuple):
    number: int
    # Merged cells are filled in.
    cells: Sequence[str]
    is_bold: bool = False

    @property
    def is_lone(self) -> bool:
        """A title or a note has one cell, which may be merged across the table."""
        filled = [cell for cell in self.cells if cell]
        return len(filled) == 1 or (len(set(filled)) == 1 and kind_of(filled[0]) == "text")

    def without(self, columns: Container[int]) -> "SheetRow":
        return self._replace(cells=[c for n, c in enumerate(self.cells) if n not in columns])


def write_sheet(rows: Sequence[SheetRow], out: Composer, cuts: int = 0) -> None:
    rows = [row for row in rows if any(row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    rows = [
        row._replace(cells=[*row.cells, *[""] * missing])
        if (missing := width - len(row.cells))
        else row
        for row in rows
    ]
    for section in _sections(rows):
        sides = _sides(section) if cuts < _MOST_CUTS else []
        if len(sides) > 1:
            for columns in sides:
                write_sheet(_only(section, columns), out, cuts + 1)
        else:
            _write_section(section, out)


def _sections(rows: Sequence[SheetRow]) -> Iterator[list[SheetRow]]:
    """An empty row may part two tables, or only space one out."""
    section: list[SheetRow] = []
    for _, run in groupby(enumerate(rows), lambda entry: entry[1].number - entry[0]):
        chunk = [row for _, row in run]
        if section and not _continues(section, chunk):
            yield section
            section = []
        section += chunk
    if section:
        yield section


def _continues(section: Sequence[SheetRow], chunk: Sequence[SheetRow]) -> bool:
    above = [row for row in section[-ROWS_JUDGED:] if not row.is_lone]
    below = [row for row in chunk[:ROWS_JUDGED] if not row.is_lone]
    if not (above and below):
        return False
    first, rest = below[0], [row.cells for row in below[1:]]
    if rest and (contrasts(first.cells, rest) or (first.is_bold and not below[1].is_bold)):
        return False
    used_above, used_below = set(_used(above)), set(_used(below))
    if len(above) == 1:  # a header, with an empty row under it
        return used_below <= {*used_above, min(used_below)} and len(used_above) > 1
    if rest and "amount" not in map(kind_of, first.cells):
        return used_above == used_below and not chunk[0].is_lone and _is_like(first, above)
    return used_below <= used_above


def _is_like(row: SheetRow, above: Sequence[SheetRow]) -> bool:
    kinds = [list(map(kind_of, other.cells)) for other in (row, above[-1])]
    values = {cell for other in above[1:] for cell in other.cells if cell}
    return kinds[0] == kinds[1] or not values.isdisjoint(row.cells)


def _used(rows: Sequence[SheetRow]) -> list[int]:
    columns = zip(*(row.cells for row in rows), strict=True)
    return [index for index, column in enumerate(columns) if any(column)]


def _only(rows: Sequence[SheetRow], columns: Sequence[int]) -> list[SheetRow]:
    if len(columns) == len(rows[0].cells):
        return list(rows)
    return [row._replace(cells=[row.cells[column] for column in columns]) for row in rows]


def _sides(rows: Sequence[SheetRow]) -> list[list[int]]:
    """Part the columns at empty ones, unless what follows needs the names at the left."""
    sides: list[list[int]] = []
    for _, run in groupby(enumerate(_used(rows)), lambda entry: entry[1] - entry[0]):
        columns = [column for _, column in run]
        firsts = [kind_of(row.cells[columns[0]]) for row in rows if row.cells[columns[0]]]
        is_values = 2 * firsts.count("text") <= len(firsts)
        is_full_column = len(columns) == 1 and 4 * len(firsts) >= 3 * len(rows) > 3
        if sides and (is_values or is_full_column or len(sides[-1]) == 1):
            sides[-1] += columns
        else:
            sides.append(columns)
    return sides


def _write_section(rows: Sequence[SheetRow], out: Composer) -> None:
    rows = _only(rows, _used(rows))
    if len(rows[0].cells) == 1:
        for row in rows:
            out.paragraph(row.cells[0])
        return
    start = _first_of_table(rows)
    for row in rows[:start]:
        text = "; ".join(dict.fromkeys(filter(None, row.cells)))
        if row is rows[0] and row.is_bold and len(text) <= _TITLE_CHARACTERS:
            out.heading(text, 3)
        else:
            out.paragraph(text)
    if not (rows := rows[start:]):
        return
    # A cell beside the header with nothing under it is a note, or a column that is not in use.
    used = _used(rows[1:])
    beside = [cell for cell in rows[0].cells[used[-1] + 1 :] if cell] if used else []
    if beside:
        rows = _only(rows, range(used[-1] + 1))
    is_marked = len(rows) > 1 and rows[0].is_bold and not rows[-1].is_bold | rows[1].is_lone
    out.table([row.cells for row in rows], int(is_marked), [row.number for row in rows])
    out.paragraph("; ".join(beside))


def _first_of_table(rows: Sequence[SheetRow]) -> int:
    """Titles stand above the header, begin at the left, and fill fewer cells than it does."""
    counts = sorted(sum(map(bool, row.cells)) for row in rows[:ROWS_JUDGED] if not row.is_lone)
    usual = counts[len(counts) // 2] if counts else 0
    for index, row in enumerate(rows[:-1]):
        count, below = sum(map(bool, row.cells)), rows[index + 1]
        over_a_header = "amount" not in map(kind_of, below.cells) and all(below.cells[:usual])
        is_title = count < usual and over_a_header and all(row.cells[:count])
        if not (row.is_lone and (row.cells[0] or not over_a_header)) and not is_title:
            return index
    return len(rows) if rows[-1].is_lone else len(rows) - 1
