"""The plans that a question could mean: which rows, and what to do with them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from wikkg_generator.question import YEAR
from wikkg_generator.tables.arithmetic import Calculator
from wikkg_generator.tables.conditions import Conditions
from wikkg_generator.tables.figures import listed
from wikkg_generator.tables.grid import Column, Grid
from wikkg_generator.tables.matches import both, choices_among, matches_in
from wikkg_generator.tables.selection import Selection
from wikkg_generator.tables.wording import Wording

LOOK_UP = "look up"
_MOST_LISTED, _MOST_TIED = 25, 12
# How many of the best are combined further, or ranked by.
_FEW = 4
_CALCULATING = frozenset(["sum", "mean", "ratio", "difference"])


class Plan(NamedTuple):
    operation: str
    selection: Selection
    # The column that the answer is from. None for a count of rows.
    column: Column | None
    answer: str
    # The rows that the answer rests on.
    rows: Sequence[int]
    formula: str = ""
    # The column by which rows are ranked.
    by: Column | None = None

    @property
    def working(self) -> str:
        """Empty if the answer is just the cells that the question names."""
        if self.operation == LOOK_UP and self.selection.kind in ("match", "matches", "choice"):
            return ""
        subject = self.by or self.column
        operation = {LOOK_UP: "values", "inverse ratio": "ratio"}.get(
            self.operation, self.operation
        )
        what = operation.capitalize() + (
            f" of {subject.name}" if subject and subject.name not in ("", self.answer) else ""
        )
        rows = f"where {it}" if (it := self.selection.description) else "over the whole table"
        return f"{what}, {rows}: {self.formula or self.answer}"


def selections_of(grid: Grid, wording: Wording) -> list[Selection]:
    conditions, matches = Conditions(grid, wording), matches_in(grid, wording)
    wider = [*conditions.on_values(), *choices_among(wording, matches)]
    pairs = [both(*pair) for pair in combinations(matches, 2)]
    further = [both(*it) for it in product([*wider, *filter(None, pairs[:_FEW])], matches[:3])]
    named = [*matches, *filter(None, [*pairs, *further])]
    relatives = [it for match in named[:_FEW] for it in conditions.relative_to(match)]
    found = [Selection("all", grid.body), *named, *wider, *relatives]
    return list({(it.kind, it.rows, it.used, it.columns): it for it in found if it.rows}.values())


def plans_of(
    grid: Grid, wording: Wording, selection: Selection, columns: Sequence[Column]
) -> Iterator[Plan]:
    if "count" in wording.cues:
        yield from _counts(wording, selection)
    for column in columns:
        if filled := [row for row in selection.rows if not column.values[row].is_blank]:
            yield from _look_ups(wording, selection, column, filled)
            yield from _picks(wording, selection, column, filled) if len(filled) > 1 else ()
        elif len(selection.rows) == 1:
            # The cell that is asked for may be empty, and then the one beside it is no answer.
            yield Plan(LOOK_UP, selection, column, "", selection.rows)
        if column.kind != "text" and wording.cues & _CALCULATING:
            for it in Calculator(grid, wording, selection, column).calculations():
                yield Plan(it.operation, selection, column, it.answer, it.rows, it.formula)
    if "or" in wording.cues and len(rows := selection.rows) == 1:
        named = [
            it
            for it in columns
            if it not in selection.columns and wording.match(it.name).share == 1
        ]
        used = [column for column in named if not column.values[rows[0]].is_blank]
        if len(used) == 1 < len(named):
            yield Plan("column that is filled in", selection, used[0], used[0].name, rows)
    if wording.cues & {"highest", "lowest", "extreme"}:
        yield from _extremes(selection, columns)


def _counts(wording: Wording, selection: Selection) -> Iterator[Plan]:
    yield Plan("count", selection, None, str(len(selection.rows)), selection.rows)
    if len(selection.parts) == 2 and "difference" in wording.cues:
        fewer, more = sorted(map(len, selection.parts))
        formula = f"{more} − {fewer} = {more - fewer}"
        yield Plan(
            "difference in count", selection, None, str(more - fewer), selection.rows, formula
        )


def _look_ups(
    wording: Wording, selection: Selection, column: Column, rows: list[int]
) -> Iterator[Plan]:
    if len(selection.rows) > _MOST_LISTED:
        return
    as_asked = [row for part in selection.parts for row in part if row in rows] or rows
    yield Plan(LOOK_UP, selection, column, listed(column, as_asked), as_asked)
    years = dict.fromkeys(year for row in rows for year in YEAR.findall(column.values[row].text))
    if "years" in wording.text and 1 < len(years) <= _MOST_TIED:
        yield Plan("years", selection, column, ", ".join(years), rows)


def _picks(
    wording: Wording, selection: Selection, column: Column, rows: list[int]
) -> Iterator[Plan]:
    for operation, row in (("first", rows[0]), ("last", rows[-1])):
        if operation in wording.cues:
            yield Plan(operation, selection, column, listed(column, [row]), [row])
    if not wording.cues & {"count", "highest", "lowest"}:
        return
    if len(uses := Counter(column.values[row].text for row in rows)) == len(rows):
        return
    if "count" in wording.cues:
        yield Plan("count of different values", selection, column, str(len(uses)), rows)
    for operation, cue, pick in (("commonest", "highest", max), ("rarest", "lowest", min)):
        count = pick(uses.values())
        if cue in wording.cues and len(picked := [it for it in uses if uses[it] == count]) < 3:
            kept = [row for row in rows if column.values[row].text in picked]
            formula = f"{', '.join(picked)}, in {count:,} of {len(rows):,} rows"
            yield Plan(operation, selection, column, listed(column, kept), kept, formula)


def _extremes(selection: Selection, columns: Sequence[Column]) -> Iterator[Plan]:
    for by in [column for column in columns if column.kind != "text"][:_FEW]:
        orders = {row: it for row in selection.rows if (it := by.values[row].order) is not None}
        for operation, pick in (("highest", max), ("lowest", min)) if len(orders) > 1 else ():
            extreme = pick(orders.values())
            rows = [row for row, order in orders.items() if order == extreme]
            formula = f"{by.values[rows[0]].text}, of {len(orders):,} values"
            for column in columns if len(rows) <= _MOST_TIED else ():
                if answer := listed(column, rows):
                    yield Plan(operation, selection, column, answer, rows, formula, by)
