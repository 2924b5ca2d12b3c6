"""Reads CSV and TSV as people save them: any delimiter, a title row, empty rows, any case."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from wikkg.errors import InvalidArgument

_DELIMITERS = ",;\t"
_LINES_SEARCHED = 20

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


class Table(NamedTuple):
    """The text from the header row on, and how many lines came before it."""

    text: str
    skipped: int
    delimiter: str


def field_name(header: str) -> str:
    return "_".join(header.lower().split())


def find_table(text: str, *columns: Collection[str]) -> Table | None:
    """Find the header row that has a name of each of the `columns`."""
    lines, headers, widest = _first_lines(text), [], 0
    for skipped, line in enumerate(lines):
        filled = 0
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = set(map(field_name, cells))
            filled = max(filled, len(names - {""}))
            # Under a row that is as wide, and so no title, it is data that happens to say "id".
            if all(names.intersection(column) for column in columns) and len(names - {""}) > widest:
                headers.append((len(names), -skipped, delimiter))
        if _is_row_of_names(line):
            widest = max(widest, filled)
    if not headers:
        return None
    _, first, delimiter = max(headers)
    return Table(text[sum(map(len, lines[:-first])) :], -first, delimiter)


def table_records(table: Table) -> Iterator[tuple[int, dict[str, str] | InvalidArgument]]:
    """Yield each row's line, and its cells by field name or else what is wrong with it."""
    delimiter = table.delimiter
    rows = csv.reader(
        io.StringIO(table.text), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header: list[str] = []
    while True:
        line = table.skipped + rows.line_num + 1
        try:
            if (cells := next(rows, None)) is None:
                return
            if not header:
                header = _checked_header(cells)
            elif any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"it has more cells than the header; quote any {delimiter!r}")
            elif any(map(str.strip, cells)) and list(map(field_name, cells)) != header:
                yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}
        except csv.Error as error:
            advice = "" if "header" in str(error) else " Check its quotation marks."
            yield line, InvalidArgument(f"{error}.{advice}")
            if not header:
                return


def any_rows(text: str) -> Iterator[list[str]]:
    """Read a table whose columns are unknown, by the delimiter that splits most lines alike."""

    def regularity(delimiter: str) -> tuple[int, int]:
        sizes = Counter(len(row) for row in csv.reader(_first_lines(text), delimiter=delimiter))
        return max(((rows, size) for size, rows in sizes.items() if size > 1), default=(0, 0))

    return csv.reader(io.StringIO(text), delimiter=max(_DELIMITERS, key=regularity))


def _is_row_of_names(line: str) -> bool:
    """A title may hold a comma too, but then a space or a number follows it."""
    cells = re.split(f"[{_DELIMITERS}]", line.replace('"', "").strip())
    return all(cell[:1].isalpha() and len(cell.split()) <= 2 for cell in cells)


def _checked_header(cells: list[str]) -> list[str]:
    header = list(map(field_name, cells))
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            raise csv.Error(f"the header has {name!r} twice; rename one")
    return header


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text), _LINES_SEARCHED))
