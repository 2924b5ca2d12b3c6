"""Looks a cell up, or computes over a whole table."""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from typing import NamedTuple

from wikkg.v1.collection_pb2 import Row
from wikkg.v1.retriever_pb2 import Hit, SourceTable
from wikkg_formats.structure.rows import labelled
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.evidence.blocks import location_of
from wikkg_generator.evidence.conflicts import Rival, is_same_value, rivals_among
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import Kind
from wikkg_generator.tables.bridges import bridged
from wikkg_generator.tables.candidates import Candidate, candidates_of
from wikkg_generator.tables.grid import Grid
from wikkg_generator.tables.plans import LOOK_UP, Plan
from wikkg_generator.tables.ranker import shipped_ranker
from wikkg_generator.tables.vetoes import is_vetoed
from wikkg_generator.verification.support import log_odds

# In the retriever's scores: how far behind the best passage a table's best row may be.
_MARGIN = 0.4
_LIKELY, _LEAST, _CITED_ROWS = 0.5, 1e-9, 20


class _Found(NamedTuple):
    # The best row that the search found in it.
    extract: Extract
    table: SourceTable
    # By where they start, those of its rows that the search found.
    passage_ids: dict[int, str]


class _Result(NamedTuple):
    found: _Found
    candidate: Candidate
    grid: Grid
    plan: Plan
    # Of all the plans that give this answer, and that give any.
    probability: float
    in_table: float


class TableAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        is_for_cells = inquiry.question.kind in (Kind.FACT, Kind.PROCEDURE)
        return inquiry.is_selective and is_for_cells and any(it.is_row for it in inquiry.extracts)

    async def load(self) -> None:
        await self._models.embedder(self._settings.table_embedder, hosted=True)

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        if proposal := await table_proposal(inquiry):
            yield proposal


async def table_proposal(inquiry: Inquiry) -> Proposal | None:
    if not (results := await _results(inquiry)):
        return None
    places = {
        _places(it)[0]: it for it in results if it.probability > _LIKELY and not it.plan.working
    }
    rivals = rivals_among(inquiry.question, list(places)) if results[0] in places.values() else []
    best = places[rivals[0].against] if rivals and rivals[0].against else results[0]
    inquiry.rivals += rivals
    reasons = dict(inquiry.superseded)
    for found in _tables(list(reasons)) if places else ():
        old = await _result(inquiry, found, inquiry.question.text)
        if old and old.probability > _LIKELY and not old.plan.working:
            inquiry.rivals.append(Rival(_places(old)[0], reasons[found.extract]))
    others = [
        it for it in results if not (rivals or is_same_value(it.plan.answer, best.plan.answer))
    ]
    return _proposal(inquiry, best, max((it.probability for it in others), default=0))


async def _results(inquiry: Inquiry) -> list[_Result]:
    """Return the best answer of each table that was found, likeliest first."""
    top, results = max((it.hit.score for it in inquiry.extracts), default=0), []
    for found in _tables([it for it in inquiry.extracts if it.hit.score >= top - _MARGIN]):
        result = await _result(inquiry, found, inquiry.question.text)
        if not result or result.probability < _LIKELY:
            bridge = bridged(inquiry.question, found.table.block.table, inquiry.extracts)
            by_bridge = bridge and await _result(inquiry, found, bridge.question)
            if bridge and by_bridge and by_bridge.probability > _LIKELY:
                result, inquiry.bridges[found.extract] = by_bridge, bridge.place
        results += [result] if result else []
    return sorted(results, key=lambda it: -it.probability - it.found.extract.hit.score / 2)


def _tables(extracts: list[Extract]) -> Iterator[_Found]:
    seen = set()
    for extract in extracts:
        for table in extract.source.tables if extract.is_row else ():
            if (
                table.position == extract.hit.table
                and (key := (extract.hit.document_id, table.position)) not in seen
            ):
                seen.add(key)
                hits = [it.hit for it in extracts if it.source is extract.source]
                yield _Found(extract, table, {hit.span.start: hit.passage_id for hit in hits})


async def _result(inquiry: Inquiry, found: _Found, question: str) -> _Result | None:
    extract, block = found.extract, found.table.block
    context = " ".join([extract.provenance.partition("|")[0], *block.headings, block.table.caption])
    candidates = await candidates_of(question, block.table, context, inquiry.embedder)
    probabilities = (await asyncio.to_thread(shipped_ranker().probabilities, candidates)).tolist()
    by_answer, likeliest, computed = defaultdict[str, float](float), dict[str, Candidate](), 0.0
    for probability, candidate in sorted(
        zip(probabilities, candidates, strict=True), key=lambda it: -it[0]
    ):
        if candidate.plan:
            by_answer[candidate.plan.answer] += probability
            likeliest.setdefault(candidate.plan.answer, candidate)
            computed += probability * bool(candidate.plan.working)
    in_table = sum(probability for answer, probability in by_answer.items() if answer)
    inquiry.in_table = max(inquiry.in_table, in_table)
    inquiry.computed = max(inquiry.computed, computed)
    # If the likeliest is an empty cell, or is vetoed, the next is no better.
    if not (answer := max(by_answer, key=by_answer.__getitem__, default="")):
        return None
    grid, plan, _ = best = likeliest[answer]
    if not (grid and plan) or is_vetoed(best, question, partial=found.table.partial):
        return None
    return _Result(found, best, grid, plan, min(1, by_answer[answer]), in_table)


def _proposal(inquiry: Inquiry, result: _Result, doubt: float) -> Proposal:
    """`doubt` is the probability of another table's answer."""
    plan, found, places = result.plan, result.found.extract, _places(result)
    bridges = [inquiry.bridges[found]] if found in inquiry.bridges else []
    inquiry.note_read([found, *(place.extract for place in bridges)])
    # What the answer is checked against: the header, the rows that were used, and how.
    used = Hit()
    used.CopyFrom(found.hit)
    names = [column.name for column in plan.selection.columns]
    lines = [place.extract.with_subject for place in [*places, *bridges]]
    used.text = "\n".join([*lines, *names, plan.selection.description])
    features = [name for group in result.candidate.features for name in group]

    def count(pattern: str) -> float:
        return math.log1p(sum(bool(re.fullmatch(pattern, name)) for name in features))

    return Proposal(
        "table",
        "computed" if plan.working and plan.operation != LOOK_UP else "cell",
        plan.answer,
        [place.citation for place in [*places, *bridges]],
        Extract.whole(used, found.source),
        likelihood=result.probability**2 / max(_LEAST, result.probability + doubt),
        working=plan.working,
        features={
            "several": len(plan.rows) > 1,
            "counts": plan.column is None,
            "in_table": log_odds(min(1, result.in_table)),
            "among_plans": log_odds(min(1, result.probability / max(_LEAST, result.in_table))),
            "behind": inquiry.extracts[0].hit.score - found.hit.score,
            "unknown_words": count(r"left word [23] in nothing"),
            "unknown_names": count(r"left (name|number) in nothing"),
            "unknown_beside": count(r"left (word [123]|name|number) beside, in nothing"),
            "unused_cells": count(r"left \w+( \d)? in (a whole cell|a cell)"),
            "unused_names": count(r"left \w+( \d)? in a name"),
            "column_unnamed": "column share:0" in features,
        },
    )


def _places(result: _Result) -> list[Place]:
    """Return the cells that an answer rests on, each in its row."""
    plan, grid, column = result.plan, result.grid, result.plan.column or result.grid.key
    if grid.rows:
        cells = [(grid.rows[at], column.name, column.values[at].text) for at in plan.rows]
    else:
        line = next(
            (it for it in (plan.by, column, *plan.selection.columns) if it and it.row),
            grid.columns[1],
        )
        names = grid.columns[0].values
        cells = [(line.row, names[at].text, line.values[at].text) for at in plan.rows if line.row]
    return [_place(result.found, *cell) for cell in cells[:_CITED_ROWS]]


def _place(found: _Found, row: Row, column: str, cell: str) -> Place:
    hit = Hit()
    hit.CopyFrom(found.extract.hit)
    hit.text = labelled(found.table.block.table.columns, [it.text for it in row.cells])
    hit.passage_id = found.passage_ids.get(row.span.start, "")
    del hit.locations[:]
    hit.locations.append(location_of(found.extract.hit, found.table, row))
    # Another column may hold the same value.
    leads = rf"(?:^|; ){re.escape(column)}: ", rf"{re.escape(column)}[^:;]*: ", "(?:^|[:;] )"
    matches = (re.search(rf"{lead}({re.escape(cell)})(?:;|$)", hit.text) for lead in leads)
    at = next(filter(None, matches), None)
    return Place(
        Extract.whole(hit, found.extract.source), at.span(1) if at and cell else (0, len(hit.text))
    )
