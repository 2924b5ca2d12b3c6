"""Searches one snapshot, reading texts and token vectors from the matching transaction."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Passage
from wikkg.v1.retriever_pb2 import Acronym, Hit
from wikkg_retriever.records import (
    OPENING_WORDS,
    EncoderNames,
    Mentions,
    PassageRef,
    Place,
    Scores,
    Survey,
)
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.codec import make_hit, most_used_first
from wikkg_retriever.stores.embedded.snapshot import Snapshot
from wikkg_retriever.stores.places import OPENING_MERIT, TITLE_MERIT, first_places
from wikkg_retriever.stores.segment import Rows
from wikkg_retriever.stores.shortlist import shortlist
from wikkg_runtime.models import Floats, SparseVector


class State(NamedTuple):
    db: sqlite3.Connection
    encoding: int
    encoders: EncoderNames
    snapshot: Snapshot
    # The keys of the documents that pass the filters. None if there are no filters.
    documents: Sequence[int] | None


class EmbeddedView:
    def __init__(self, state: State) -> None:
        self._db, self._encoding, self.encoders, self._snapshot, documents = state
        self._visible = self._snapshot.live
        if documents is not None:
            self._visible = self._visible & np.isin(self._snapshot.documents, documents)
        self._rows: dict[PassageRef, int] = {}
        self._postings: dict[Phrase, tuple[Rows, Floats]] = {}
        self._splade_scores: dict[bytes, Floats] = {}
        self._vector_scores: dict[bytes, Floats] = {}

    @property
    def size(self) -> int:
        return int(self._visible.sum())

    def best_by_phrases(
        self, phrases: Mapping[Phrase, float], depth: int, text: str = ""
    ) -> set[PassageRef]:
        scores = self._bm25(phrases)
        return self._top(scores, self._visible & (scores > 0), depth)

    def bm25(
        self, phrases: Mapping[Phrase, float], refs: Sequence[PassageRef], text: str = ""
    ) -> Scores:
        wanted, matrix = self._rows_of(refs), np.zeros((len(refs), len(phrases)), np.float32)
        for column, (phrase, weight) in enumerate(phrases.items()):
            rows, weights = self._weights(phrase)
            if len(rows):
                nearest = rows.searchsorted(wanted).clip(max=len(rows) - 1)
                matrix[:, column] = np.where(rows[nearest] == wanted, weight * weights[nearest], 0)
        return Scores(matrix.sum(axis=1), matrix)

    def nearest(self, vector: Floats, depth: int) -> set[PassageRef]:
        return self._top(self._products(vector), self._visible, depth)

    def products(self, vector: Floats, refs: Sequence[PassageRef]) -> Floats:
        return self._products(vector)[self._rows_of(refs)]

    def best_by_tokens(self, tokens: Floats, depth: int) -> set[PassageRef]:
        return self.nearest(token_vectors.pool(tokens), depth)

    def maxsim(self, tokens: Floats, refs: Sequence[PassageRef]) -> Floats:
        return token_vectors.maxsim(tokens, [row[0] for row in self._read("c.token_vectors", refs)])

    def best_by_weights(self, weights: SparseVector, depth: int) -> set[PassageRef]:
        scores = self._splade(weights)
        return self._top(scores, self._visible & (scores > 0), depth)

    def sparse_products(self, weights: SparseVector, refs: Sequence[PassageRef]) -> Floats:
        return self._splade(weights)[self._rows_of(refs)]

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        rows = self._read("d.id, d.title, d.metadata, c.message", refs)
        return [make_hit(*row) for row in rows]

    def passages(self, refs: Sequence[PassageRef]) -> list[tuple[str, Passage]]:
        rows = self._read("d.title, c.message", refs)
        return [(title, Passage.FromString(message)) for title, message in rows]

    def titles(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        return set(self.titled(phrases, 1))

    def titled(self, phrases: Iterable[Phrase], limit: int) -> dict[Phrase, list[str]]:
        refs, found = self._snapshot.refs, {}
        for phrase, rows in self._snapshot.titled(phrases).items():
            if ids := sorted(refs[row].document_id for row in rows if self._visible[row]):
                found[phrase] = ids[:limit]
        return found

    def survey(self, ids: Sequence[str], phrases: Sequence[Phrase]) -> Survey:
        index, found = self._snapshot, self._first_rows(ids)
        # A document's rows are consecutive, so the first row of each marks where the last ends.
        firsts = np.array([found[id][0] for id in ids], np.int32)
        ends = np.append(np.flatnonzero(index.ordinals == 0), len(index.ordinals))
        ends = ends[ends.searchsorted(firsts, side="right")]
        counts = np.zeros((len(ids), len(phrases)), np.int64)
        opening = np.zeros_like(counts, bool)
        for column, phrase in enumerate(phrases):
            before, within, after = self._weights(phrase)[0].searchsorted(
                [firsts, firsts + 1, ends]
            )
            counts[:, column], opening[:, column] = after - before, within > before
        return Survey([found[id][1] for id in ids], (ends - firsts).tolist(), counts, opening)

    def openings(self, ids: Sequence[str]) -> list[PassageRef]:
        rows = {PassageRef(id, 0): row for id, (row, _) in self._first_rows(ids).items()}
        self._rows |= rows
        return list(rows)

    def mentions(
        self, phrases: Sequence[Phrase], prefer: Mapping[Phrase, float], limit: int
    ) -> list[Mentions]:
        preferred = self._bm25(prefer)
        return [self._mentions(phrase, preferred, limit) for phrase in phrases]

    def acronyms(self, keys: Sequence[str]) -> list[Acronym]:
        rows = self._db.execute(
            """SELECT passage, short, long FROM acronyms
               WHERE encoding = ? AND name IN (SELECT value FROM json_each(?))""",
            [self._encoding, json.dumps(keys)],
        ).fetchall()
        visible = self._visible[self._snapshot.keys.searchsorted([row[0] for row in rows])]
        uses = Counter(row[1:] for row, shown in zip(rows, visible, strict=True) if shown)
        return most_used_first(uses)

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        rows = [self._holders(phrases) for phrases in topics]
        both = [len(np.intersect1d(rows[a], rows[b], assume_unique=True)) for a, b in pairs]
        return [len(holders) for holders in rows], both

    def _first_rows(self, ids: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Return the first row and the title of each document that is in view."""
        found = self._db.execute(
            """SELECT d.id, p.key, d.title FROM encodings e CROSS JOIN json_each(?) wanted
               CROSS JOIN documents d ON d.collection = e.collection AND d.id = wanted.value
               CROSS JOIN passages p ON p.document = d.key AND p.encoding = e.key AND ordinal = 0
               WHERE e.key = ?""",
            [json.dumps(list(ids)), self._encoding],
        ).fetchall()
        rows = self._snapshot.keys.searchsorted([key for _, key, _ in found]).tolist()
        pairs = zip(found, rows, strict=True)
        return {id: (row, title) for (id, _, title), row in pairs if self._visible[row]}

    def _holders(self, phrases: Sequence[Phrase]) -> Rows:
        postings = [self._weights(phrase)[0] for phrase in phrases or [()]]
        rows = postings[0] if len(postings) == 1 else np.unique(np.concatenate(postings))
        return rows[self._visible[rows]]

    def _occurrences(self, phrase: Phrase) -> tuple[Rows, Rows]:
        rows, positions = self._snapshot.occurrences(phrase)
        return rows[self._visible[rows]], positions[self._visible[rows]]

    def _mentions(self, phrase: Phrase, preferred: Floats, limit: int) -> Mentions:
        index = self._snapshot
        rows, is_title, in_title, offsets = first_places(index, *self._occurrences(phrase), phrase)
        merit = preferred[rows] + TITLE_MERIT * is_title + OPENING_MERIT * (offsets < OPENING_WORDS)
        floor = np.partition(merit, -limit)[-limit] if len(rows) > limit else 0
        best = sorted(
            np.flatnonzero(merit >= floor), key=lambda i: (-merit[i], index.refs[rows[i]])
        )
        places = []
        for i in best[:limit]:
            self._rows[ref := index.refs[rows[i]]] = int(rows[i])
            places.append(Place(ref, bool(is_title[i]), bool(in_title[i]), float(offsets[i])))
        documents = index.documents[rows]
        return Mentions(len(np.unique(documents)), len(np.unique(documents[is_title])), places)

    def _weights(self, phrase: Phrase) -> tuple[Rows, Floats]:
        if phrase not in self._postings:
            self._postings[phrase] = self._snapshot.bm25(phrase)
        return self._postings[phrase]

    def _splade(self, query: SparseVector) -> Floats:
        """Every hop scores the same query again, and its postings are long."""
        if (key := query.terms.tobytes() + query.weights.tobytes()) not in self._splade_scores:
            self._splade_scores[key] = self._snapshot.splade(query)
        return self._splade_scores[key]

    def _products(self, vector: Floats) -> Floats:
        if (key := vector.tobytes()) not in self._vector_scores:
            self._vector_scores[key] = self._snapshot.products(vector)
        return self._vector_scores[key]

    def _bm25(self, phrases: Mapping[Phrase, float]) -> Floats:
        scores = np.zeros(len(self._visible), np.float32)
        for phrase, weight in phrases.items():
            rows, weights = self._weights(phrase)
            scores[rows] += weight * weights
        return scores

    def _rows_of(self, refs: Sequence[PassageRef]) -> Rows:
        return np.array([self._rows[ref] for ref in refs], np.int32)

    def _top(self, scores: Floats, eligible: NDArray[np.bool_], depth: int) -> set[PassageRef]:
        refs, rows = self._snapshot.refs, np.flatnonzero(eligible)
        reach = 2 * depth
        while reach < len(rows):  # widen until enough documents are in reach, ties included
            best = rows[scores[rows] >= np.partition(scores[rows], -reach)[-reach]]
            if len(np.unique(self._snapshot.documents[best])) >= depth:
                rows = best
                break
            reach *= 4
        reached = {refs[row]: row for row in rows.tolist()}
        chosen = shortlist(dict(zip(reached, scores[rows].tolist(), strict=True)), depth)
        self._rows |= {ref: reached[ref] for ref in chosen}
        return chosen

    def _read(self, columns: str, refs: Sequence[PassageRef]) -> list[Any]:
        keys = self._snapshot.keys[self._rows_of(refs)]
        return self._db.execute(
            f"""SELECT {columns} FROM json_each(?) wanted
                CROSS JOIN contents c ON c.passage = wanted.value
                LEFT JOIN passages p ON p.key = c.passage
                LEFT JOIN documents d ON d.key = p.document""",
            [json.dumps(keys.tolist())],
        ).fetchall()
