"""Selects rows by comparing: with a number or a date, another column, or a row that is named."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from wikkg_generator.tables.grid import DAYS_A_MONTH, Column, Grid, Value, order_of_date
from wikkg_generator.tables.selection import Rows, Selection, bucket
from wikkg_generator.tables.wording import Mask, Wording, first_of, terms_of
from wikkg_runtime.text.words import MONTH

_MOST_COMPARED = 4
_SCALES = {"thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_DATE = re.compile(rf"(?:\d\d?(?:st|nd|rd|th)? )?{MONTH}(?: \d\d?(?:st|nd|rd|th)?)? \d{{4}}\b")
_MORE = "more|greater|higher|larger|longer|bigger|taller|later|older|better|worse"
_LESS = "less|fewer|lower|smaller|shorter|earlier|cheaper|older|better|worse"


class _Bound(NamedTuple):
    compare: Callable[[float, float], bool]
    # The words that may stand before the limit, and after it.
    before: str
    after: str = "$^"

    def is_worded(self, before: str, after: str = "") -> bool:
        is_led = re.search(rf"(?:{self.before}) \D{{0,14}}$", before)
        return bool(is_led or re.match(rf"\D{{0,12}}or (?:{self.after})", after))


_BOUNDS = {
    "at least": _Bound(
        operator.ge,
        "at least|no less than|since|minimum of",
        "more|over|above|higher|greater|later|after",
    ),
    "at most": _Bound(
        operator.le,
        "at most|no more than|up to|within|top",
        "less|fewer|under|below|lower|better|earlier|before",
    ),
    "over": _Bound(operator.gt, rf"over|above|after|exceed\w*|past|(?:{_MORE})\b.{{0,30}}than"),
    "under": _Bound(operator.lt, rf"under|below|before|prior to|(?:{_LESS})\b.{{0,30}}than"),
}


class Conditions:
    def __init__(self, grid: Grid, wording: Wording) -> None:
        self._grid, self._wording, self._words = grid, wording, [it.word for it in wording.terms]
        self._by_fit = sorted(grid.columns, key=lambda it: -wording.weight(self._naming(it)))
        self._ordered = [column for column in self._by_fit if column.kind != "text"]
        self._named = list(filter(self._naming, grid.columns))[:_MOST_COMPARED]

    def on_values(self) -> list[Selection]:
        return [*self._bounds(), *self._negative(), *self._blank(), *self._against_columns()]

    def relative_to(self, match: Selection) -> list[Selection]:
        named = set(match.rows)
        others = tuple(row for row in self._grid.body if row not in named)
        return [*self._by_place(match, others), *self._by_value(match, others)]

    def _bounds(self) -> Iterator[Selection]:
        words, word_at = self._words, self._wording.word_at
        for position, size, limits in self._limits():
            before = " ".join([*words[max(0, position - 8) : position], ""])
            after = " ".join(words[position + size : position + size + 4])
            lead = word_at(position - 1)
            lead += ":" + word_at(position - 2) * (lead == "than")
            used, limit_text = (
                (1 << size) - 1 << position,
                " ".join(words[position : position + size]),
            )
            for name in [it for it, bound in _BOUNDS.items() if bound.is_worded(before, after)]:
                for column, limit in product(self._ordered[:_MOST_COMPARED], limits):
                    rows = _within(column, self._grid.body, name, limit)
                    is_year = 1500 < limit < 2100 and len(words[position + size - 1]) == 4
                    features = (
                        f"bound:{name}:{lead}",
                        f"bound year:{is_year}:{column.kind}",
                        f"bound keeps all:{len(rows) == len(self._grid.body)}",
                    )
                    yield self._on(
                        column,
                        f"is {name} {limit_text}",
                        Selection("bound", rows, used, features=features),
                    )

    def _limits(self) -> Iterator[tuple[int, int, set[float]]]:
        """Yield each number's or date's first term, how many it has, and what it may come to."""
        end = 0
        for position, term in enumerate(self._wording.terms):
            date = _DATE.match(" ".join(self._words[position:]))
            if position >= end and date and (order := order_of_date(date[0])):
                end = position + len(date[0].split())
                yield position, end - position, {order}
            elif position >= end and term.number is not None:
                scale = _SCALES.get(self._wording.word_at(position + 1), 1)
                yield position, 1, {term.number, term.number * scale}

    def _negative(self) -> Iterator[Selection]:
        for column in self._ordered[: _MOST_COMPARED + 2] * ("negative" in self._wording.cues):
            rows = tuple(row for row in self._grid.body if (column.values[row].number or 0) < 0)
            yield self._on(column, "is below zero", Selection("negative", rows))

    def _blank(self) -> Iterator[Selection]:
        for column in self._named:
            values = [(row, column.values[row]) for row in self._grid.body]
            blank = tuple(row for row, value in values if value.is_blank or value.number == 0)
            if "not" in self._wording.cues:
                yield self._on(column, "is empty or zero", Selection("blank", blank))
            if blank:
                filled = tuple(sorted({*self._grid.body} - {*blank}))
                yield self._on(column, "is filled in", Selection("filled", filled))

    def _against_columns(self) -> Iterator[Selection]:
        """As in "below its reorder level"."""
        numeric = [column for column in self._ordered[:_MOST_COMPARED] if column.kind == "number"]
        limits = [it for it in self._named if it in numeric and "than" in self._wording.cues]
        for limit, (name, bound), column in product(limits, _BOUNDS.items(), numeric):
            if bound.is_worded(" ".join([*self._words[: first_of(self._naming(limit))], ""])):
                pairs = (
                    (r, column.values[r].number, limit.values[r].number) for r in self._grid.body
                )
                rows = tuple(
                    r
                    for r, a, b in pairs
                    if a is not None and b is not None and bound.compare(a, b)
                )
                gap = self._grid.columns.index(limit) - self._grid.columns.index(column)
                selection = Selection("against", rows, self._naming(limit))
                yield self._on(
                    column, f"is {name} {limit.name}", selection.with_feature(f"against gap:{gap}")
                )

    def _by_place(self, match: Selection, others: Rows) -> Iterator[Selection]:
        places = {"not": others} if "not" in self._wording.cues else {}
        if self._wording.cues & {"before", "after"}:
            earlier = tuple(row for row in others if row < match.rows[0])
            later = tuple(row for row in others if row > match.rows[-1])
            places |= {"just before": earlier[-1:], "just after": later[:1]}
            places |= {"before": earlier, "after": later}
        times = next((it.values for it in self._grid.columns if it.kind == "time"), [Value("")])
        trend = f"newest first:{(times[0].order or 0) > (times[-1].order or 0)}"
        for kind, rows in places.items():
            description = f"the row is {kind} where {match.description}"
            yield match._replace(kind=kind, rows=rows, description=description).with_feature(trend)

    def _by_value(self, match: Selection, others: Rows) -> Iterator[Selection]:
        columns = [it for it in self._by_fit if it not in match.columns and len(match.rows) <= 2]
        for column in columns[:_MOST_COMPARED]:
            own, where = column.values[match.rows[0]], f"where {match.description}"
            if "same" in self._wording.cues:
                rows = tuple(row for row in others if column.values[row].text == own.text)
                yield self._on(column, f"is as {where}", match._replace(kind="same", rows=rows))
            if "than" in self._wording.cues and column.kind != "text" and own.order is not None:
                for name in ("over", "under"):
                    beyond = match._replace(
                        kind=f"{name} row", rows=_within(column, others, name, own.order)
                    )
                    yield self._on(column, f"is {name} that {where}", beyond)

    def _on(self, column: Column, condition: str, selection: Selection) -> Selection:
        match = self._wording.match(column.name)
        features = (
            *selection.features,
            f"compared share:{bucket(match.share, 0.01, 0.5, 1)}",
            f"compared weight:{bucket(self._wording.weight(match.mask), 0.7, 1.5)}",
            *(f"compared name:{term.word}" for term in terms_of(column.name)[:2]),
        )
        used, description = selection.used | match.mask, f"{column.name} {condition}"
        return Selection(selection.kind, selection.rows, used, (column,), description, features)

    def _naming(self, column: Column) -> Mask:
        return self._wording.match(column.name).mask


def _within(column: Column, rows: Sequence[int], bound: str, limit: float) -> Rows:
    """A date is compared as finely as the limit is given: all of March is not after March."""

    def rounded(order: float) -> float:
        if column.kind != "time" or (days := round(limit % 1 * 1000)) % DAYS_A_MONTH:
            return round(order, 9)
        own = round(order % 1 * 1000) // DAYS_A_MONTH * DAYS_A_MONTH
        return round(int(order) + own / 1000 * bool(days), 9)

    orders = ((row, column.values[row].order) for row in rows)
    compare = _BOUNDS[bound].compare
    return tuple(
        row for row, it in orders if it is not None and compare(rounded(it), round(limit, 9))
    )
