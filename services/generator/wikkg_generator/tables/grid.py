"""A table as columns of typed values, upright or on its side."""

import calendar
import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isclose
from typing import Literal, NamedTuple

from wikkg.v1.collection_pb2 import Cell, Row, Table
from wikkg_generator.evidence.dates import day_in
from wikkg_generator.question import YEAR
from wikkg_runtime.text.words import MONTH

Kind = Literal["text", "number", "time"]

_TOTAL = re.compile(r"\W*(?:(?:sub|grand)[- ]?)?totals?\b|.*\btotal\W*$", re.IGNORECASE)
_DURATION = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)\b")
_LEADING_NUMBER = re.compile(
    r"[$£€~≈ ]*([-−–(]?)[$£€ ]*(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_OF_YEAR = re.compile(rf"(?:\w+day,? )?(?:{_DAY} )?{MONTH}(?:\.? {_DAY})?", re.IGNORECASE)
_NOTHING = re.compile(r"[-–—$£€?\s]*|n/?a|nil|none", re.IGNORECASE)
# More rows than this are records, and not the line items of a statement.
_MOST_LINE_ITEMS = 60
_CHANCE = 20
# In a date's order, which counts days in thousandths of a year.
DAYS_A_MONTH = 32


class Value(NamedTuple):
    text: str
    # What it counts as in a sum, and what it is sorted by.
    number: float | None = None
    order: float | None = None
    unit: str = ""
    is_time: bool = False
    is_blank: bool = False
    # For a date in digits, the words in which it would be asked for.
    in_words: str = ""

    @property
    def spelt(self) -> str:
        return self.in_words or self.text


@dataclass(eq=False)
class Column:
    name: str
    values: list[Value]
    # On its side, the subheading of the row that this was, and that row.
    section: str = ""
    row: Row | None = None

    @cached_property
    def kind(self) -> Kind:
        filled = [value for value in self.values if not value.is_blank]
        if 2 * sum(value.is_time for value in filled) > len(filled):
            return "time"
        return "number" if 2 * sum(v.order is not None for v in filled) > len(filled) else "text"

    @cached_property
    def variety(self) -> float:
        return len({value.text for value in self.values}) / len(self.values)


@dataclass(eq=False)
class Grid:
    columns: list[Column]
    # The table's own rows. Empty if the grid is on its side.
    rows: list[Row] = field(default_factory=list)
    totals: frozenset[int] = frozenset()
    # A column that no cell of the table is in: the subheading above each row.
    sections: Column | None = None

    @property
    def size(self) -> int:
        return len(self.columns[0].values)

    @cached_property
    def body(self) -> tuple[int, ...]:
        every = tuple(range(self.size))
        return tuple(row for row in every if row not in self.totals) or every

    @property
    def searched(self) -> list[Column]:
        return [*self.columns, *filter(None, [self.sections])]

    @cached_property
    def key(self) -> Column:
        """The column that names the rows."""
        names = [it for it in self.columns if it.kind != "number" and it.variety > 0.6]
        return next(iter([it for it in names if it.kind == "text"] or names), self.columns[0])


def grids_of(table: Table) -> list[Grid]:
    """Line items by year are also put on their side, so that one set of plans serves for both."""
    width = max((len(row.cells) for row in table.rows), default=0)
    names = [*table.columns, *[""] * (width - len(table.columns))]
    rows, sections, section = list[Row](), list[Value](), ""
    for row in table.rows[table.header_rows :]:
        texts = [cell.text for cell in row.cells]
        if row.is_label or (width > 2 and texts[0] and not any(texts[1:])):
            section = texts[0].removesuffix(":")
        elif not rows and _goes_on_with_header(row, table):
            names = [f"{name} {text}".strip() for name, text in zip(names, texts, strict=True)]
        elif any(texts):
            rows.append(row)
            sections.append(Value(section, is_blank=not section))
    if not rows:
        return []
    columns = [Column(names[at], [_value(row.cells[at]) for row in rows]) for at in range(width)]
    upright = Grid(columns, rows, _totals(columns), Column("", sections) if section else None)
    return [upright, *_on_its_side(upright)]


def _goes_on_with_header(row: Row, table: Table) -> bool:
    """Such as a row of units, or of years, above rows of figures."""
    below, own = table.rows[-1].cells[1:], [cell for cell in row.cells[1:] if cell.text]
    has_figures = 2 * sum(cell.HasField("number") for cell in below) > len(below)
    is_name = [not cell.HasField("number") or YEAR.fullmatch(cell.text) for cell in own]
    is_bare = not row.cells[0].text or not any(table.columns[:1])
    return has_figures and is_bare and all(is_name) and not YEAR.fullmatch(below[-1].text)


def _totals(columns: Sequence[Column]) -> frozenset[int]:
    """In a statement, so is a row without a name, or one whose figures add up those above it."""
    first = [value.text for value in columns[0].values]
    named = [it.values for it in columns[:2] if it is columns[0] or it.kind == "text"]
    totals = {row for values in named for row, it in enumerate(values) if _TOTAL.match(it.text)}
    is_statement = len(columns) > 2 and all(column.kind == "number" for column in columns[1:])
    for row in range(len(first)) if is_statement and len(first) <= _MOST_LINE_ITEMS else ():
        starts = range(max((total + 1 for total in totals if total < row), default=0), row - 1)
        if (first[0] and not first[row]) or any(_adds_up(columns[1:], at, row) for at in starts):
            totals.add(row)
    return frozenset(totals)


def _adds_up(columns: Sequence[Column], start: int, row: int) -> bool:
    """Small whole numbers, as in a table of medals, often do so by chance."""
    figures = [[value.number or 0 for value in it.values[start : row + 1]] for it in columns]
    adding = [
        it
        for it in figures
        if abs(it[-1]) > _CHANCE and isclose(sum(it[:-1]), it[-1]) and it[-1] not in it[:-1]
    ]
    return len(adding) >= 2


def _on_its_side(grid: Grid) -> list[Grid]:
    figures = [column for column in grid.columns[1:] if column.kind == "number" and column.name]
    if len(figures) < max(2, len(grid.columns) - 2) or grid.size > _MOST_LINE_ITEMS:
        return []
    labels = grid.key if grid.key not in figures else grid.columns[0]
    columns = [Column("", _headings([column.name for column in figures]))]
    for at, row in enumerate(grid.rows):
        section = grid.sections.values[at].text if grid.sections else ""
        name = labels.values[at].text or "Total"
        columns.append(Column(name, [column.values[at] for column in figures], section, row))
    totals = frozenset(at for at, column in enumerate(figures) if _TOTAL.match(column.name))
    return [Grid(columns, totals=totals)]


def _headings(names: Sequence[str]) -> list[Value]:
    """Where the year alone tells the columns apart, it is the whole of each one's name."""
    years = [re.findall(r"(?:19|20)\d\d|(?<=F)\d\d\b|(?<=FY)\d\d\b", name) for name in names]
    uses, values = Counter(year for found in years for year in found), []
    for name, found in zip(names, years, strict=True):
        if len(found) != 1:
            values.append(Value(name))
            continue
        text = found[0] if uses[found[0]] == 1 and len(found[0]) == 4 else name
        values.append(Value(text, order=order_of_date(name) or float(found[0]), is_time=True))
    return values


def _value(cell: Cell) -> Value:
    if _NOTHING.fullmatch(text := cell.text):
        return Value(text, is_blank=True)
    if cell.date and not re.search(MONTH, text, re.IGNORECASE):
        day = datetime.date.fromisoformat(cell.date)
        in_words = f"{day.day} {calendar.month_name[day.month]} {day.year}"
        return Value(text, order=order_of_date(cell.date), is_time=True, in_words=in_words)
    if YEAR.fullmatch(text):
        return Value(text, float(text[-4:]), float(text[-4:]), is_time=True)
    if cell.HasField("number"):
        return Value(text, cell.number, cell.number, cell.unit)
    if len(text) < 40 and (order := order_of_date(cell.date or text)):
        return Value(text, order=order, is_time=True)
    if duration := _DURATION.match(text):
        hours, minutes, seconds = (float(part or 0) for part in duration.groups())
        return Value(text, order=3600 * hours + 60 * minutes + seconds)
    if (leading := _LEADING_NUMBER.match(text)) and len(re.findall(r"[A-Za-z]{3,}", text)) < 2:
        number = float(leading[2].replace(",", "")) * (-1 if leading[1] else 1)
        is_quantity = not re.match(r" ?[A-Za-z]{5,}|[-–/:]\d", text[leading.end() :])
        return Value(text, number if is_quantity else None, number)
    return Value(text)


def order_of_date(text: str) -> float | None:
    """Return a date as a year with a fraction. One without a year is in the year 0."""
    if _DAY_OF_YEAR.fullmatch(text):
        day = day_in(f"{text} 2000")
        return (DAYS_A_MONTH * day[1] + day[2]) / 1000 if day else None
    is_date = YEAR.match(text) or re.search(rf"^\d{{4}}[-–/]|{MONTH}", text, re.IGNORECASE)
    if is_date and (day := day_in(text) or day_in(text[:4])):
        return day[0] + (DAYS_A_MONTH * day[1] + day[2]) / 1000
    return None
