"""Draws office tables with questions and near misses, from the templates in office_tables.toml.

The public sets have no question that a table cannot answer, and none in an office's casual words.
"""

import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

Spec = dict[str, Any]
Row = dict[str, str]
# A question, and its answer or "".
Asked = tuple[str, str]

TEMPLATES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
QUESTIONS_A_TABLE = 9


class Example(NamedTuple):
    question: str
    title: str
    text: str
    # Empty if the table does not answer it.
    answers: list[str]


def examples(count: int, seed: int = 0) -> Iterator[Example]:
    chance = random.Random(seed)
    for _ in range(count):
        table = Table(chance.choice(TEMPLATES["table"]), chance)
        asked = Questions(table, chance).all()
        for question, answer in chance.sample(asked, min(len(asked), QUESTIONS_A_TABLE)):
            typed = (
                question.lower() if chance.random() < 0.2 else question[0].upper() + question[1:]
            )
            yield Example(typed, table.title, table.markdown, [answer] * bool(answer))


class Table:
    """It leaves out a row and some columns of its template, for near misses to ask about."""

    def __init__(self, spec: Spec, chance: random.Random) -> None:
        self.spec, self._chance = spec, chance
        self.title = chance.choice(spec["titles"])
        columns = [it | {"name": chance.choice(it["names"])} for it in spec["columns"]]
        split = spec.get("key_columns", 1)
        self.keys, self.columns = columns[:split], columns[split:]
        spare = [it for it in self.columns if not it.get("either") and len(self.columns) > 2]
        left_out = chance.choice([1, 1, 1, len(spare) - 2, len(spare) - 1])
        self.absent_columns = chance.sample(spare, max(0, min(left_out, len(spare))))
        self.columns = [it for it in self.columns if it not in self.absent_columns]
        pools = [key["values"].split("|") for key in self.keys]
        for pool in () if spec.get("in_order") else pools:
            chance.shuffle(pool)
        self.absent = {key["name"]: pool.pop() for key, pool in zip(self.keys, pools, strict=True)}
        self.rows = [self._row(names) for names in product(*pools)]
        self.has_total = spec.get("has_total") and chance.random() < 0.5

    @property
    def markdown(self) -> str:
        lines = [[*self.rows[0]], ["---"] * len(self.rows[0]), *(it.values() for it in self.rows)]
        if self.has_total:
            sums = (
                it["format"].format(sum(numbers(it, self.rows))) if "range" in it else ""
                for it in self.columns
            )
            lines.append(["Total", *sums])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def _row(self, names: Sequence[str]) -> Row:
        row = dict(zip((key["name"] for key in self.keys), names, strict=True))
        row |= {column["name"]: self._cell(column) for column in self.columns}
        either = [column["name"] for column in self.columns if column.get("either")]
        return row | ({self._chance.choice(either): ""} if either else {})

    def _cell(self, column: Spec) -> str:
        if "values" in column:
            return str(self._chance.choice(column["values"].split("|")))
        figure = column["format"].format(self._chance.uniform(*column["range"]))
        return re.sub(r"^([$£€])-", r"-\1", figure)


class Questions:
    def __init__(self, table: Table, chance: random.Random) -> None:
        self._table, self._chance, self._pick = table, chance, chance.choice
        self._rows, self._things = table.rows, chance.choice(table.spec["things"])

    def all(self) -> list[Asked]:
        figures = [it for it in self._table.columns if "range" in it]
        asked = [*self._look_ups(), *self._near_misses(), *self._of_two_columns()]
        for column in self._chance.sample(figures, min(1, len(figures))):
            filled = [row for row in self._rows if row[column["name"]]]
            asked += self._extremes(column, filled) if len(filled) > 1 else ()
            if not column.get("label") and len(filled) > 1:
                asked += [*self._sums(column, filled), *self._of_two_rows(column, filled)]
        return asked + list(self._groups(figures))

    def _look_ups(self) -> Iterator[Asked]:
        for _ in range(min(7, 2 + 2 * len(self._table.columns))):
            column, row = self._pick(self._table.columns), self._pick(self._rows)
            yield self._for_cell(column, row), row[column["name"]]

    def _near_misses(self) -> Iterator[Asked]:
        table, row = self._table, self._pick(self._rows)
        for key, absent in [*table.absent.items()] * (3 - len(table.absent)):
            yield self._for_cell(self._pick(table.columns), row | {key: absent}), ""
        for column in table.absent_columns[:2]:
            yield self._for_cell(column, row), ""
        yield self._ask("cell", row=self._called(row), name=self._pick(TEMPLATES["not_kept"])), ""
        yield self._ask("prose", row=self._called(row)), ""

    def _groups(self, figures: list[Spec]) -> Iterator[Asked]:
        for group in [it for it in self._table.columns if "is" in it]:
            value = self._pick(self._rows)[group["name"]]
            rows = [row for row in self._rows if row[group["name"]] == value]
            called = self._shortened(value, {row[group["name"]] for row in self._rows})
            are = group["is"].format(row=called, name=word_for(group))
            yield self._ask("count", are=are), str(len(rows))
            yield self._ask("list", are=are), self._names(rows)
            for column in [it for it in figures if not it.get("label") and not it.get("either")][
                :2
            ]:
                question = self._ask("sum_of_group", row=called, name=word_for(column))
                yield question, f"{sum(numbers(column, rows)):.2f}"

    def _extremes(self, column: Spec, rows: list[Row]) -> Iterator[Asked]:
        figures = numbers(column, rows)
        for end, extreme in (("most", max), ("least", min)):
            best = self._names(
                [row for row, it in zip(rows, figures, strict=True) if it == extreme(figures)]
            )
            if end in column:
                yield self._ask("superlative", name=column[end]), best
            elif not column.get("label"):
                yield self._ask(end, name=word_for(column)), best

    def _sums(self, column: Spec, rows: list[Row]) -> Iterator[Asked]:
        figures, name = numbers(column, rows), word_for(column)
        limit = round(fmean(figures), -1 if fmean(figures) > 30 else 0)
        if losing := [row for row, it in zip(rows, figures, strict=True) if it < 0]:
            yield self._ask("negative", name=name), self._names(losing)
        if over := [row for row, it in zip(rows, figures, strict=True) if it > limit]:
            are = f"have {name} {self._pick(['over', 'of more than', 'above'])} {limit:,.0f}"
            kind, answer = self._pick([("count", str(len(over))), ("list", self._names(over))])
            yield self._ask(kind, are=are), answer
        kind, figure = self._pick([("sum", sum(figures)), ("mean", fmean(figures))])
        yield self._ask(kind, name=name), f"{figure:.2f}"

    def _of_two_rows(self, column: Spec, rows: list[Row]) -> Iterator[Asked]:
        figures, spec = numbers(column, rows), self._table.spec
        first, second = sorted(self._chance.sample(range(len(rows)), 2))
        named = {
            "row": self._called(rows[first]),
            "other": self._called(rows[second]),
            "name": word_for(column),
        }
        gap = abs(figures[first] - figures[second])
        yield self._ask("gap_of_matrix" if spec.get("is_matrix") else "gap", **named), f"{gap:.2f}"
        if spec.get("in_order"):
            yield self._ask("range", **named), f"{sum(figures[first : second + 1]):.2f}"
        else:
            yield self._ask("sum_of_two", **named), f"{figures[first] + figures[second]:.2f}"

    def _of_two_columns(self) -> Iterator[Asked]:
        for before, column in pairwise(self._table.columns):
            if column.get("limit") and "range" in before:
                sign, relation = self._pick([(1, "over"), (-1, "below"), (-1, "under")])
                pairs = zip(
                    self._rows,
                    numbers(before, self._rows),
                    numbers(column, self._rows),
                    strict=True,
                )
                if beyond := [row for row, it, limit in pairs if sign * (it - limit) > 0]:
                    yield (
                        self._ask("list", are=f"are {relation} {word_for(column)}"),
                        self._names(beyond),
                    )
            if column.get("either") and before.get("either"):
                row, names = (
                    self._pick(self._rows),
                    {"name": word_for(before), "other": word_for(column)},
                )
                filled = before if row[before["name"]] else column
                yield self._ask("either", row=self._called(row), **names), filled["name"]

    def _for_cell(self, column: Spec, row: Row) -> str:
        kind = "cell_of_matrix" if self._table.spec.get("is_matrix") else "cell"
        return self._ask(
            kind, column.get("asks", []) * 2, row=self._called(row), name=word_for(column)
        )

    def _ask(self, kind: str, more: Sequence[str] = (), **blanks: str) -> str:
        """A question may name the period that the table's title does."""
        periods = re.findall(r"Q\d|\d{4}", self._table.title)
        period = self._pick([*periods, ""]) if periods else ""
        thing = re.sub("ies$", "y", self._things).removesuffix("s")
        blanks |= {
            "things": self._things,
            "thing": thing,
            "period": period,
            "in_period": f"in {period}" * bool(period),
        }
        question = self._pick([*TEMPLATES["asks"][kind], *more]).format(**blanks)
        return " ".join(question.split()).replace(" ?", "?")

    def _called(self, row: Row) -> str:
        keys = self._table.keys
        first, *rest = (key.get("mention", "{}").format(row[key["name"]]) for key in keys)
        if rest:
            return str(
                self._pick([f"{rest[0]} {first.lower()}", f"{first.lower()} for the {rest[0]}"])
            )
        called = self._shortened(first, {other[keys[0]["name"]] for other in self._rows})
        return called if keys[0].get("is_proper") or re.search(r"\d", called) else called.lower()

    def _shortened(self, name: str, names: set[str]) -> str:
        short = " ".join(name.split()[: 1 + (len(name.split()) > 2)])
        is_clear = not any(short in other for other in names - {name})
        return short if is_clear and self._chance.random() < 0.4 else name

    def _names(self, rows: list[Row]) -> str:
        return ", ".join(dict.fromkeys(row[self._table.keys[0]["name"]] for row in rows))


def numbers(column: Spec, rows: Sequence[Row]) -> list[float]:
    return [float(re.sub(r"[^-\d.]", "", row[column["name"]]) or 0) for row in rows]


def word_for(column: Spec) -> str:
    return str(column["name"].partition(" (")[0].lower())
