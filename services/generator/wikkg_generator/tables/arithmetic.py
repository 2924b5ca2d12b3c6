"""Sums, means, shares, differences and ratios of one column's cells, each with its formula."""

import re
from collections.abc import Iterator
from math import fsum
from typing import NamedTuple

from wikkg_generator.tables.figures import operand, result, unit_of
from wikkg_generator.tables.grid import Column, Grid
from wikkg_generator.tables.selection import Selection
from wikkg_generator.tables.wording import Wording

_MOST_TERMS = 12
_ASKS_FOR_CHANGE = re.compile(r"chang|increas|grow|grew|rise|go(?:ne)? up")


class Calculation(NamedTuple):
    operation: str
    answer: str
    formula: str
    rows: list[int]


class Calculator:
    def __init__(self, grid: Grid, wording: Wording, selection: Selection, column: Column) -> None:
        self._grid, self._wording, self._selection, self._column = grid, wording, selection, column
        self._values = {
            row: it for row in selection.rows if not (it := column.values[row]).is_blank
        }
        self._numbers = {
            row: it.number for row, it in self._values.items() if it.number is not None
        }
        self._units = {value.unit for value in self._values.values()} - {""}

    def calculations(self) -> Iterator[Calculation]:
        # A cell that is no number, or is in another unit, would make the result wrong.
        if self._numbers and len(self._numbers) == len(self._values) and len(self._units) <= 1:
            yield from self._of_all()
            yield from self._of_two() if len(self._numbers) == 2 else ()

    def _of_all(self) -> Iterator[Calculation]:
        rows, numbers, cues = list(self._numbers), self._numbers.values(), self._wording.cues
        total, totals = fsum(numbers), self._grid.totals
        terms = (
            " + ".join(map(operand, numbers))
            if len(rows) <= _MOST_TERMS
            else f"the sum of {len(rows):,} values"
        )
        # A total would be counted twice, and "from May to July" has June in it.
        has_total = not self._selection.parts and 0 < len(totals.intersection(rows)) < len(rows)
        skips = "joined by:to" in self._selection.features and rows[-1] - rows[0] >= len(rows)
        if len(rows) > 1 and self._column.kind == "number" and not (has_total or skips):
            if "sum" in cues:
                yield self._made("sum", total, terms)
            if "mean" in cues:
                yield self._made("mean", total / len(rows), f"({terms}) / {len(rows)}")
        whole = self._column.values[max(totals)].number if totals else None
        if "ratio" in cues and whole and max(totals) not in rows:
            part = f"({terms})" if len(rows) > 1 else terms
            share = self._made("share", 100 * total / whole, f"{part} / {operand(whole)}", "%")
            yield share._replace(rows=[*rows, max(totals)])

    def _of_two(self) -> Iterator[Calculation]:
        cues, text = self._wording.cues, self._wording.text
        asked = [row for part in self._selection.parts for row in part if row in self._numbers]
        in_time = self._in_time() or asked
        first, second = (self._numbers[row] for row in asked or self._numbers)
        old, new = (self._numbers[row] for row in in_time or self._numbers)
        if "difference" in cues:
            low, high = sorted((first, second))
            if in_time and _ASKS_FOR_CHANGE.search(text):
                low, high = old, new
            elif {"than", "highest"} <= cues:
                low, high = second, first
            yield self._made("difference", high - low, f"{operand(high)} − {operand(low)}")
        if {"difference", "percent"} <= cues and in_time and old:
            formula = f"({operand(new)} − {operand(old)}) / {operand(abs(old))}"
            yield self._made("change", 100 * (new - old) / abs(old), formula, "%")
        scale, unit = (100, "%") if "percent" in text else (1, "")
        for name, part, whole in (("ratio", first, second), ("inverse ratio", second, first)):
            if "ratio" in cues and whole:
                yield self._made(
                    name, scale * part / whole, f"{operand(part)} / {operand(whole)}", unit
                )

    def _in_time(self) -> list[int]:
        for values in (column.values for column in self._grid.columns):
            if len({values[row].order for row in self._numbers if values[row].is_time}) == 2:
                return sorted(self._numbers, key=lambda row: values[row].order or 0)
        return []

    def _made(
        self, operation: str, number: float, formula: str, unit: str | None = None
    ) -> Calculation:
        own = next(iter(self._units), unit_of(self._column))
        answer = result(number, own if unit is None else unit, list(self._values.values()))
        return Calculation(operation, answer, f"{formula} = {answer}", list(self._numbers))
