"""Turns a run of tabular lines into rows of cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import NamedTuple

from wikkg_formats.layout.geometry import Fragment, Line, Rule, Rules, kind_of_cell
from wikkg_formats.layout.prose import MARKER

_MOST_HEADER_LINES = 6
_LINES_COMPARED = 60


class Placed(NamedTuple):
    line: Line
    page: int
    # The rules that part it from the line above.
    rules: Sequence[Rule]
    is_close: bool


class Grid(NamedTuple):
    rows: list[list[str]]
    pages: list[int]
    header_rows: int


@dataclass
class _Column:
    left: float
    right: float


class Table:
    def __init__(self, lines: Sequence[Line], page: int, rules: Rules) -> None:
        self.placed = [
            _place(line, above, page, rules)
            for line, above in zip(lines, [None, *lines], strict=False)
        ]
        parted = [line for line in lines if len(line.fragments) > 1]
        walled = sum(bool(rules.walls(line.left, line.right, line.baseline)) for line in parted)
        self._has_walls = walled >= 0.7 * len(parted)

    def take(self, rest: "Table") -> bool:
        """Add the table at the top of the next page, if it is the rest of this one."""
        ours, theirs = ([entry.line for entry in t.placed[:_LINES_COMPARED]] for t in (self, rest))
        pairs = zip(ours, theirs[:_MOST_HEADER_LINES], strict=False)
        repeated = [*(a.text == b.text for a, b in pairs), False].index(False)
        if not repeated:
            first, last = theirs[0], self.placed[-1].line
            is_header = (first.is_bold and not last.is_bold) or (
                any(line.has_amounts for line in theirs[1:3]) and not first.has_amounts
            )
            columns = _columns(ours)
            if is_header or any(len(_under(f, columns)) != 1 for n in theirs for f in n.fragments):
                return False
        self.placed += rest.placed[repeated:]
        return True

    def grid(self, join: Callable[[str, str], str]) -> Grid | None:
        """Return None if the gaps in the lines were only chance."""
        lines = [entry.line for entry in self.placed]
        if len(columns := _columns(lines)) < 2:
            return None
        cells = [_cells(line, columns) for line in lines]
        header = 0 if self._has_walls and self._is_ruled else self._header_lines(cells)
        for index in range(header - 1):
            cells[index] = _spanning(lines[index], columns, cells[index], cells[header - 1])
        opens = self._openings(cells, header)
        starts = [index for index, is_open in enumerate(opens) if is_open]
        rows = [
            [reduce(join, filter(None, column), "") for column in zip(*cells[a:b], strict=True)]
            for a, b in zip(starts, [*starts[1:], len(cells)], strict=True)
        ]
        if sum(sum(map(bool, row)) > 1 for row in rows) < 2 or _is_contents(rows):
            return None
        if not self._has_walls and _is_chart(rows):
            return None
        if self._has_walls:
            _fill_merged(rows, [self.placed[start] for start in starts], columns)
        is_marked = header > 1 or (lines[0].is_bold and not lines[starts[1]].is_bold)
        is_marked &= not lines[0].has_amounts
        return Grid(rows, [self.placed[start].page for start in starts], int(is_marked))

    @property
    def _is_ruled(self) -> bool:
        ruled = sum(bool(entry.rules) for entry in self.placed[1:])
        return 20 * ruled > len(self.placed) and ruled >= (2 if self._has_walls else 3)

    def _header_lines(self, cells: Sequence[Sequence[str]]) -> int:
        """Count the lines of a header that is stacked over columns of numbers."""
        lines = [entry.line for entry in self.placed[: _MOST_HEADER_LINES + 3]]
        first_of_data = next((n for n, line in enumerate(lines) if line.has_amounts), 0)
        count, has_corner = min(1, first_of_data), bool(cells[0][0])
        while count < first_of_data and any(cells[count][1:]):
            if cells[count][0] and has_corner and not (lines[count].is_bold and lines[0].is_bold):
                break
            count, has_corner = count + 1, has_corner or bool(cells[count][0])
        return count

    def _openings(self, cells: Sequence[Sequence[str]], header: int) -> list[bool]:
        """Say of each line whether it begins a row."""
        opens, row, by_rules = [True], list(cells[0]), self._is_ruled
        for index, (entry, line) in enumerate(zip(self.placed[1:], cells[1:], strict=True), 1):
            clashes = any(
                kind_of_cell(above) == kind_of_cell(cell) in ("amount", "date")
                for above, cell in zip(row, line, strict=True)
            )
            if index <= header:
                is_open = index == header
            elif entry.page != self.placed[index - 1].page and not (line[0] or clashes):
                is_open = False  # the page's end has cut the row
            elif entry.rules or clashes:
                is_open = True
            elif not self._has_walls and "amount" in map(kind_of_cell, (*row[1:], *line[1:])):
                is_open = not _continues(row, line, entry.is_close)
            elif by_rules and (self._has_walls or entry.is_close):
                is_open = not self._has_walls and _is_whole(line) and _is_whole(row)
            else:
                is_open = not _continues(row, line, entry.is_close)
            opens.append(is_open)
            row = (
                list(line)
                if is_open
                else [f"{a} {b}".strip() for a, b in zip(row, line, strict=True)]
            )
        return opens


def _place(line: Line, above: Line | None, page: int, rules: Rules) -> Placed:
    top = above.baseline if above else line.baseline - 2 * line.size
    parting = [
        rule
        for rule in rules.across(top, line.baseline - 0.5 * line.size)
        if rule.start < line.right and rule.end > line.left
        if not (above and _underlines(rule, above))
    ]
    return Placed(line, page, parting, line.baseline - top < 1.6 * line.size)


def _underlines(rule: Rule, line: Line) -> bool:
    is_within = any(f.left - 1 < rule.start and rule.end < f.right + 3 for f in line.fragments)
    return is_within and rule.at - line.baseline < 0.25 * line.size


def _is_contents(rows: Sequence[Sequence[str]]) -> bool:
    """As rows, its entries would outrank the sections that they point to."""
    if 3 * sum("…" in cell for row in rows for cell in row) > len(rows):
        return True
    pages = [int(row[-1]) for row in rows if re.fullmatch(r"\d{1,3}", row[-1])]
    is_rising = pages == sorted(pages) and len(set(pages)) < len(pages)
    return len(rows[0]) == 2 and len(pages) == len(rows) and is_rising


def _is_chart(rows: Sequence[Sequence[str]]) -> bool:
    """A chart's numbers are scattered, and have no names beside them."""
    named = sum(kind_of_cell(row[0]) in ("text", "year", "date") for row in rows)
    filled = sum(sum(map(bool, row)) for row in rows)
    return 4 * named < len(rows) and filled < 0.65 * len(rows) * len(rows[0])


def _is_whole(cells: Sequence[str]) -> bool:
    return sum(bool(cell) and not cell[0].islower() for cell in cells) > 1 and bool(cells[0])


def _continues(row: Sequence[str], line: Sequence[str], is_close: bool) -> bool:
    if not is_close:
        return False
    if not line[0]:
        return (
            not any(row[1:])
            or sum(map(bool, line)) == 1
            or any(cell[:1].islower() for cell in line)
        )
    is_long = row[0].count(" ") > 3
    is_wrapped = (line[0][0].islower() or line[0][0] == "(") and (is_long or row[0][:1].isupper())
    if MARKER.match(line[0]):
        return False
    if is_long and not any(line[1:]) and "amount" not in map(kind_of_cell, row):
        return is_wrapped or row[0][-1] not in ".?:"
    has_no_values = not any(row[1:]) and not row[0].endswith(":") and row[0].count(" ") > 4
    return is_wrapped or (has_no_values and any(line[1:]) and not row[0].isupper())


def _columns(lines: Sequence[Line]) -> list[_Column]:
    """The fullest lines go first, so that a cell across several columns does not fuse them."""
    columns: list[_Column] = []
    for line in sorted(lines, key=lambda line: (not line.has_amounts, -len(line.fragments))):
        for fragment in line.fragments:
            if not (under := _under(fragment, columns)):
                columns.append(_Column(fragment.left, fragment.right))
                columns.sort(key=lambda column: column.left)
            elif len(under) == 1:
                column = columns[under[0]]
                column.left = min(column.left, fragment.left)
                column.right = max(column.right, fragment.right)
    # A gap that most lines bridge is only a wide space.
    spans = [[_under(f, columns) for f in line.fragments] for line in lines[:_LINES_COMPARED]]
    for n in reversed(range(1, len(columns))):
        bridged = sum(any(n - 1 in under and n in under for under in line) for line in spans)
        if bridged > max(2, sum([n - 1] in line and [n] in line for line in spans)):
            columns[n - 1].right = columns.pop(n).right
    # A heading at the left of its column may miss the numbers at the right.
    users: list[set[int]] = [set() for _ in columns]
    for number, line in enumerate(lines):
        for fragment in line.fragments:
            users[_under(fragment, columns)[0]].add(number)
    while apart := [n for n in range(1, len(columns)) if users[n].isdisjoint(users[n - 1])]:
        n = min(apart, key=lambda n: columns[n].left - columns[n - 1].right)
        columns[n - 1].right = columns.pop(n).right
        users[n - 1].update(users.pop(n))
    return columns


def _under(fragment: Fragment, columns: Sequence[_Column]) -> list[int]:
    right = fragment.right + 0.01  # it may have no width
    return [n for n, c in enumerate(columns) if fragment.left <= c.right and c.left < right]


def _cells(line: Line, columns: Sequence[_Column]) -> list[str]:
    cells = [""] * len(columns)
    for fragment in line.fragments:
        first = _under(fragment, columns)[0]
        cells[first] = f"{cells[first]} {fragment.text}".lstrip()
    return cells


def _spanning(
    line: Line, columns: Sequence[_Column], cells: Sequence[str], lowest: Sequence[str]
) -> list[str]:
    """A name in an upper line of a header may stand over a group of columns."""
    names = [fragment for fragment in line.fragments if _under(fragment, columns)[-1]]
    named = [n for n in range(1, len(columns)) if lowest[n]]
    size, spare = divmod(len(named), len(names) or 1)
    spread = list(cells)
    groups = [named[size * n : size * (n + 1)] for n in range(len(names))] if size > 1 else []
    lowest_repeats = len(names) > 1 and len({lowest[n] for n in named}) == size
    for name, group in zip(names, groups, strict=False):
        middle = (columns[group[0]].left + columns[group[-1]].right) / 2
        is_centred = name.overlaps(middle - name.size, middle + name.size)
        is_own = size % 2 and len(_under(name, columns)) == 1
        if spare or not (lowest_repeats or (is_centred and not is_own)):
            groups = []
            break
    for name, group in zip(names, groups or [_under(n, columns) for n in names], strict=True):
        for column in filter(None, group):
            spread[column] = spread[column] or name.text
    return spread


def _fill_merged(
    rows: list[list[str]], placed: Sequence[Placed], columns: Sequence[_Column]
) -> None:
    """A rule that stops short of a column leaves a cell that is merged down it."""
    for index, column in enumerate(columns):
        middle, cell, numbers = (column.left + column.right) / 2, 0, []
        for entry in placed:
            cell += not entry.rules or any(r.start < middle < r.end for r in entry.rules)
            numbers.append(cell)
        for _, run in groupby(zip(numbers, rows, strict=True), lambda pair: pair[0]):
            merged = [row for _, row in run]
            texts = [row[index] for row in merged if row[index]]
            if len(texts) < len(merged) or any(text[0].islower() for text in texts[1:]):
                for row in merged:
                    row[index] = " ".join(texts)
