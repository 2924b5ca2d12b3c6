"""Which of a table's rows are its header, and what they call its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from wikkg_formats.structure.values import Kind, kind_of
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import words

Cells = Sequence[str]

ROWS_JUDGED = 30
_MOST_HEADER_ROWS = 4
_NAME_CHARACTERS = 100


def count_header_rows(rows: Sequence[Cells], marked: int = 0) -> int:
    """`marked` is how many the file itself sets apart, which may be too few."""
    rows = rows[:ROWS_JUDGED]
    count = marked or int(len(rows) > 1 and is_header(rows[0], rows[1:]))
    while 0 < count < min(_MOST_HEADER_ROWS, len(rows) - 1):
        if not _continues_header(rows[count - 1], rows[count], rows[count + 1 :]):
            break
        count += 1
    return count


def contrasts(row: Cells, below: Sequence[Cells]) -> bool:
    """Say whether a row has only names where the rows below it have values."""
    pairs = _against_columns(row, below)[1:]
    valued = [(kind, usual) for kind, usual in pairs if kind and usual not in ("", "text")]
    return bool(valued) and all(kind not in (usual, "amount") for kind, usual in valued)


def is_header(row: Cells, below: Sequence[Cells]) -> bool:
    pairs = _against_columns(row, below)
    if row[0].endswith(":") and all(cells[0].endswith(":") for cells in below):
        return False
    has_measures = any(kind_of(cell) == "amount" and not cell.isalnum() for cell in row)
    if not row[0] and all(row[1:]) and below[0][0] and not has_measures:
        return True  # the empty corner of a table with names down its side
    if len(row) == 2 and _has_keys_down_its_side([row, *below]):
        return False
    alike = sum(kind == usual for kind, usual in pairs if kind not in ("", "text"))
    unlike = sum(kind != usual for kind, usual in pairs if kind and usual not in ("", "text"))
    if alike or unlike:
        return unlike > alike
    columns = zip(row, zip(*below, strict=True), strict=True)
    return not any(cell and _belongs(cell, column) for cell, column in columns)


def column_names(header: Sequence[Cells]) -> list[str]:
    filled = [*map(_spread, header[:-1], header[1:]), *header[-1:]]
    return [
        " ".join(dict.fromkeys(name for name in names if name.strip("-–")))[:_NAME_CHARACTERS]
        for names in zip_longest(*filled, fillvalue="")
    ]


def _spread(upper: Cells, lower: Cells) -> list[str]:
    """An export leaves a merged cell's other places empty."""
    spread = list(upper)
    for column in range(2, min(len(upper), len(lower))):
        if not upper[column] and lower[column] and lower[column - 1]:
            spread[column] = spread[column - 1]
    return spread


def _continues_header(above: Cells, row: Cells, below: Sequence[Cells]) -> bool:
    if sum(map(bool, row[1:])) < 1 + (len(row) > 2) or "amount" in map(kind_of, row[1:]):
        return False
    named = [name for name, cell in zip(above[1:], row[1:], strict=True) if cell]
    has_groups = "" in named or len(set(named)) < len(named)
    shares_corner = row[0] in ("", above[0]) and any(cells[0] for cells in below)
    if contrasts(row, below):
        return shares_corner or (has_groups and all(row[1:]))
    return has_groups and shares_corner


def _against_columns(row: Cells, below: Sequence[Cells]) -> list[tuple[Kind, Kind]]:
    """Pair the kind of each cell with the usual kind of those under it."""
    pairs: list[tuple[Kind, Kind]] = []
    for cell, column in zip(row, zip(*below, strict=True), strict=True):
        kinds = Counter(map(kind_of, filter(None, column)))
        pairs.append((kind_of(cell), kinds.most_common(1)[0][0] if kinds else ""))
    return pairs


def _belongs(cell: str, column: Cells) -> bool:
    """A name is not one of its column's values, nor a code or an address like theirs."""
    shape = _shape(cell)
    like_them = ("9" in shape or "@" in shape) and 2 * [*map(_shape, column)].count(shape) > len(
        column
    )
    return like_them or (cell in column and cell != column[0])


def _shape(text: str) -> str:
    return "@" if "@" in text else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def _has_keys_down_its_side(rows: Sequence[Cells]) -> bool:
    """Keys are ordinary words, and their values are of all kinds."""

    def is_ordinary(text: str) -> bool:
        return all(map(lexicon.is_word, words(text)))

    kinds = Counter(kind_of(value) for _, value in rows[1:])
    is_mixed = len(rows) < ROWS_JUDGED and 3 * max(kinds.values()) <= 2 * kinds.total()
    names_only = set(kinds) == {"text"}
    ordinary_keys = all(key and is_ordinary(key) for key, _ in rows)
    return ordinary_keys and not is_ordinary(rows[0][1]) and (is_mixed or names_only)
