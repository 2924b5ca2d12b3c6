"""Lists the plans that a question could mean, each with the features that it is ranked by."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from wikkg.v1.collection_pb2 import Table
from wikkg_generator.tables.grid import Column, Grid, grids_of
from wikkg_generator.tables.naming import namings
from wikkg_generator.tables.plans import LOOK_UP, Plan, plans_of, selections_of
from wikkg_generator.tables.selection import Features, Selection, bucket, flags
from wikkg_generator.tables.wording import Mask, Term, Wording, union
from wikkg_runtime.models import Embedder, Floats

_MOST_COLUMNS, _MOST_LINE_ITEMS, _MOST_EMBEDDED = 8, 4, 80
_LONGEST_ECHO = 80


class Candidate(NamedTuple):
    # Neither is set for the first candidate, which says that the table has no answer.
    grid: Grid | None
    plan: Plan | None
    # In groups, which many candidates share.
    features: tuple[Features, ...]


async def candidates_of(
    question: str, table: Table, context: str, embedder: Embedder
) -> list[Candidate]:
    """`context` is what the table stands under: its document's title, its headings and caption."""
    wording, grids = Wording(question), await asyncio.to_thread(grids_of, table)
    asked = [question, *(term.word for term in wording.terms)]
    names = list(dict.fromkeys(it.name.lower() for grid in grids for it in grid.columns))
    vectors = await embedder.embed([*asked, *names[:_MOST_EMBEDDED]])
    cosines = dict(zip(names, vectors[len(asked) :] @ vectors[: len(asked)].T, strict=False))
    return await asyncio.to_thread(lambda: _Lister(wording, grids, context, cosines).candidates())


class _Lister:
    def __init__(
        self, wording: Wording, grids: Sequence[Grid], context: str, cosines: Mapping[str, Floats]
    ) -> None:
        self._wording, self._grids, self._cosines = wording, grids, cosines
        columns = grids[0].searched if grids else []
        cells = {wording.match(value.spelt) for column in columns for value in column.values}
        # Where each of the question's terms is found, the most telling place first.
        self._places = {
            "a whole cell": union(match.mask for match in cells if match.share == 1),
            "a name": union(wording.match(column.name).mask for column in columns),
            "a cell": union(match.mask for match in cells),
            "context": wording.match(context).mask,
        }
        self._operation, self._left_over = cache(self._of_operation), cache(self._of_terms_left)

    def candidates(self) -> list[Candidate]:
        unknown = self._left_over(self._places["a cell"] | self._places["a name"])
        nowhere = tuple(f"none {feature}" for feature in unknown if not feature.startswith("left:"))
        no_answer = Candidate(
            None, None, (self._operation("none", "all"), self._left_over(0), nowhere)
        )
        return [no_answer, *(it for grid in self._grids for it in self._in_grid(grid))]

    def _in_grid(self, grid: Grid) -> Iterator[Candidate]:
        taken = self._places["a name"] | self._places["a whole cell"] * bool(grid.rows)
        named = namings(grid, self._wording, self._cosines, taken)
        ranked = sorted(grid.columns, key=lambda column: -named[column].merit)
        columns = _worth_trying(grid, ranked)

        @cache
        def in_role(role: str, column: Column) -> Features:
            own = (*named[column].features, f"rank:{min(3, ranked.index(column))}")
            return tuple(f"{role} {feature}" for feature in own)

        for selection in selections_of(grid, self._wording):
            of_rows = _of_rows(grid, selection)
            for plan in plans_of(grid, self._wording, selection, columns):
                if _is_upright_too(plan):
                    continue
                roles = [
                    (role, it) for role, it in (("column", plan.column), ("by", plan.by)) if it
                ]
                masks = [named[column].mask for _, column in roles]
                features = (
                    self._operation(plan.operation, selection.kind),
                    of_rows,
                    self._left_over(union([selection.used, *masks])),
                    self._of_result(plan, masks),
                    *(in_role(*role) for role in roles),
                )
                yield Candidate(grid, plan, features)

    def _of_operation(self, operation: str, kind: str) -> Features:
        wording = self._wording
        focus = next((it.word for it in wording.terms[wording.focus :] if it.weight), "")
        cued = product((operation, f"rows {kind}"), sorted(wording.cues))
        return (
            f"operation:{operation}",
            f"{operation} of {kind}",
            f"asks:{wording.asks}",
            f"{operation} asks:{wording.asks}",
            f"{operation} focus:{focus}",
            f"focus:{focus}",
            *(f"{part} cue:{cue}" for part, cue in cued),
        )

    def _of_result(self, plan: Plan, masks: Sequence[Mask]) -> Features:
        is_echo = len(plan.answer) < _LONGEST_ECHO and self._wording.match(plan.answer).share == 1
        values = {plan.column.values[row].text for row in plan.rows} if plan.column else set()
        shared = masks[0] & plan.selection.used if masks else 0
        overlap = "none" if not shared else "all" if shared == masks[0] else "part"
        features = [
            f"{plan.operation} values:{bucket(len(values), 1, 2, 3, 6)}",
            f"echo:{is_echo}:{'or' in self._wording.cues}",
            f"column filtered:{plan.column in plan.selection.columns}:{plan.selection.kind}",
            f"column's words used:{overlap}",
            f"{plan.operation} column:{plan.column and plan.column.kind}",
            *flags(
                cell_is_empty=not plan.answer, count_is_one=plan.answer == "1" and not plan.column
            ),
        ]
        if plan.by:
            features.append(f"by itself:{plan.by is plan.column}")
            features.append(f"by shares words:{bool(masks[0] & masks[1])}")
        return tuple(features)

    def _of_terms_left(self, used: Mask) -> Features:
        """Describe the terms that a plan does not account for."""
        left = [(at, term) for at, term in enumerate(self._wording.terms) if not used >> at & 1]
        features = [f"left:{term.word}" for _, term in left]
        for at, term in [(at, term) for at, term in left if term.weight]:
            place, *others = [it for it, mask in self._places.items() if mask >> at & 1] or [
                "nothing"
            ]
            features.append(
                f"left {_sort_of(term)} in {place}" + ", context" * ("context" in others)
            )
            if (used << 1 | used >> 1) >> at & 1:
                features.append(f"left {_sort_of(term)} beside, in {place}")
        return tuple(features)


def _worth_trying(grid: Grid, ranked: Sequence[Column]) -> list[Column]:
    if not grid.rows:
        return [*[it for it in ranked if it.row][:_MOST_LINE_ITEMS], grid.columns[0]]
    return list(dict.fromkeys([*ranked[: _MOST_COLUMNS - 1], grid.key, *ranked]))[:_MOST_COLUMNS]


def _is_upright_too(plan: Plan) -> bool:
    is_one_cell = plan.operation == LOOK_UP and len(plan.rows) == 1
    return bool(is_one_cell and plan.selection.kind == "match" and plan.column and plan.column.row)


def _of_rows(grid: Grid, selection: Selection) -> Features:
    return (
        f"rows:{selection.kind}",
        f"row count:{bucket(len(selection.rows), 2, 3, 4, 8)}",
        f"on its side:{not grid.rows}",
        f"has total:{bool(grid.totals.intersection(selection.rows))}",
        *selection.features,
    )


def _sort_of(term: Term) -> str:
    if term.word[0].isdigit():
        return "number"
    return "name" if term.is_name else f"word {bucket(term.weight, 0.6, 0.7, 0.85)}"
