"""Searches one snapshot, reading texts and token vectors from the matching transaction."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Passage
from wikkg.v1.retriever_pb2 import Acronym, Hit
from wikkg_retriever.records import (
    COMMON_NAME_DOCUMENTS,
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
from wikkg_retriever.stores.candidate_vectors import CandidateVectors
from wikkg_retriever.stores.codec import PackedVectors, make_hit, most_used_first
from wikkg_retriever.stores.embedded.selection import contenders, first_of_each
from wikkg_retriever.stores.embedded.snapshot import Snapshot
from wikkg_retriever.stores.postings import (
    OPENING_MERIT,
    TITLE_MERIT,
    Occurrences,
    Rows,
    among,
    changes,
    joined,
)
from wikkg_retriever.stores.shortlist import shortlist
from wikkg_runtime.models import Floats, SparseVector

# How many neighbours are looked at for each document that is wanted.
_REACH = 20
# Of fewer passages than this, or than a quarter of all, it is quicker to pick out the vectors.
_MANY_ROWS = 20_000


class State(NamedTuple):
    db: sqlite3.Connection
    encoding: int
    encoders: EncoderNames
    snapshot: Snapshot
    # The keys of the documents that pass the filters. None if there are no filters.
    documents: Sequence[int] | None


class _Name(NamedTuple):
    documents: int
    namesakes: int
    # Where it first stands in each passage. Of a common name, only where it is the title.
    rows: Rows
    offsets: NDArray[np.int32]


class EmbeddedView(CandidateVectors):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._db, self._encoding, self.encoders, self._snapshot, documents = state
        self._words, self._visible = self._snapshot.words, self._snapshot.live
        self.size = self._snapshot.size
        if documents is not None:
            self._visible = self._visible & np.isin(self._words.documents, documents)
            self.size = int(np.count_nonzero(self._visible))
        self._has_models = self.encoders.has_models
        self._rows: dict[PassageRef, int] = {}
        self._named: dict[Phrase, _Name] = {}

    @cached_property
    def backlog(self) -> int:
        encoded = np.count_nonzero(self._visible & self._snapshot.encoded)
        return self.size - int(encoded) if self._has_models else 0

    def unencoded(self) -> list[PassageRef]:
        return self._as_candidates(np.flatnonzero(self._visible & ~self._snapshot.encoded))

    def best_by_phrases(
        self, phrases: Mapping[Phrase, float], depth: int, text: str = ""
    ) -> set[PassageRef]:
        scores, postings = (
            np.zeros(len(self._visible), np.float32),
            self._snapshot.postings(phrases),
        )
        for phrase, weight in phrases.items():
            rows, weights = postings[phrase]
            np.add.at(scores, rows, weights * np.float32(weight))
        matching = np.flatnonzero((scores > 0) & self._visible)
        return self._top(matching, scores[matching], depth)

    def bm25(
        self, phrases: Mapping[Phrase, float], refs: Sequence[PassageRef], text: str = ""
    ) -> Scores:
        matrix = self._bm25(phrases, self._rows_of(refs))
        return Scores(matrix.sum(axis=1), matrix)

    def nearest(self, vector: Floats, depth: int) -> set[PassageRef]:
        if self.size - self.backlog > max(_MANY_ROWS, self._snapshot.size // 4):
            rows, products = self._snapshot.neighbours(vector, self._visible, _REACH * depth)
            if len(np.unique(self._words.documents[rows])) >= depth:
                return self._top(rows, products, depth)
        return self._top(*self._snapshot.products(vector, self._visible), depth)

    def best_by_tokens(self, tokens: Floats, depth: int) -> set[PassageRef]:
        return self.nearest(token_vectors.pool(tokens), depth)

    def best_by_weights(self, weights: SparseVector, depth: int) -> set[PassageRef]:
        rows, scores = self._snapshot.sparse_products(weights)
        return self._top(rows[self._visible[rows]], scores[self._visible[rows]], depth)

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        rows = self._read("d.id, d.title, d.metadata, c.message", refs)
        return [make_hit(*row) for row in rows]

    def passages(self, refs: Sequence[PassageRef]) -> list[tuple[str, Passage]]:
        rows = self._read("d.title, c.message", refs)
        return [(title, Passage.FromString(message)) for title, message in rows]

    def titles(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        found = self._words.titled(phrases).items()
        return {phrase for phrase, rows in found if self._visible[rows].any()}

    def titled(self, phrases: Iterable[Phrase], limit: int) -> dict[Phrase, list[str]]:
        found = {}
        for phrase, rows in self._words.titled(phrases).items():
            if refs := self._words.refs(rows[self._visible[rows]]):
                found[phrase] = sorted(ref.document_id for ref in refs)[:limit]
        return found

    def survey(self, ids: Sequence[str], phrases: Sequence[Phrase]) -> Survey:
        found, postings = self._first_rows(ids), self._snapshot.postings(phrases)
        # A document's rows are consecutive, so the first row of each marks where the last ends.
        firsts = np.array([found[id][0] for id in ids], np.int32)
        ends = np.append(np.flatnonzero(self._words.ordinals == 0), len(self._words.ordinals))
        ends = ends[ends.searchsorted(firsts, side="right")]
        bounds = np.array([firsts, firsts + 1, ends], np.int32)
        counts = np.zeros((len(ids), len(phrases)), np.int64)
        opening = np.zeros_like(counts, bool)
        for column, phrase in enumerate(phrases):
            before, within, after = postings[phrase][0].searchsorted(bounds)
            counts[:, column], opening[:, column] = after - before, within > before
        return Survey([found[id][1] for id in ids], (ends - firsts).tolist(), counts, opening)

    def openings(self, ids: Sequence[str]) -> list[PassageRef]:
        rows = {PassageRef(id, 0): row for id, (row, _) in self._first_rows(ids).items()}
        self._rows |= rows
        return list(rows)

    def mentions(
        self, phrases: Sequence[Phrase], prefer: Mapping[Phrase, float], limit: int
    ) -> list[Mentions]:
        index, named = self._words, self._names(phrases)
        found = Occurrences(
            np.repeat(np.arange(len(named), dtype=np.int32), [len(it.rows) for it in named]),
            joined((it.rows for it in named), np.int32),
            joined((it.offsets for it in named), np.int32),
        )
        places = index.places(found, phrases)
        merit = self._bm25(prefer, found.rows).sum(axis=1) + TITLE_MERIT * places.is_title
        merit += OPENING_MERIT * (places.offsets < OPENING_WORDS)
        best = first_of_each(index, found.owners, found.rows, merit, limit)
        columns = (column[best].tolist() for column in (found.owners, -merit, *places))
        refs = self._as_candidates(found.rows[best])
        mentions = [Mentions(it.documents, it.namesakes, []) for it in named]
        ranked = zip(next(columns), next(columns), refs, *columns, strict=True)
        for owner, _, *place in sorted(ranked):
            if len(mentions[owner].places) < limit:
                mentions[owner].places.append(Place(*place))
        return mentions

    def acronyms(self, keys: Sequence[str]) -> list[Acronym]:
        rows = self._db.execute(
            """SELECT passage, short, long FROM acronyms
               WHERE encoding = ? AND name IN (SELECT value FROM json_each(?))""",
            [self._encoding, json.dumps(keys)],
        ).fetchall()
        visible = self._visible[self._words.keys.searchsorted([row[0] for row in rows])]
        uses = Counter(row[1:] for row, shown in zip(rows, visible, strict=True) if shown)
        return most_used_first(uses)

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        postings = self._snapshot.postings(phrase for topic in topics for phrase in topic)
        rows = [self._holders([postings[phrase][0] for phrase in topic]) for topic in topics]
        by_size = (sorted((rows[a], rows[b]), key=len) for a, b in pairs)
        both = [int(np.count_nonzero(among(*two))) if len(two[0]) else 0 for two in by_size]
        return [len(holders) for holders in rows], both

    def _names(self, phrases: Sequence[Phrase]) -> list[_Name]:
        """A search's best passages have many names in common, so each is looked for once."""
        index = self._words
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._named]:
            found = index.occurrences(new)
            found = found.where(changes(found.owners, found.rows) & self._visible[found.rows])
            is_title = index.are_titles(found, new)
            documents, namesakes = (
                np.bincount(owners[changes(owners, index.documents[rows])], minlength=len(new))
                for owners, rows, _ in (found, found.where(is_title))
            )
            found = found.where(is_title | (documents <= COMMON_NAME_DOCUMENTS)[found.owners])
            bounds = pairwise(found.owners.searchsorted(np.arange(len(new) + 1)).tolist())
            for owner, (a, b) in enumerate(bounds):
                counts = int(documents[owner]), int(namesakes[owner])
                self._named[new[owner]] = _Name(*counts, found.rows[a:b], found.offsets[a:b])
        return [self._named[phrase] for phrase in phrases]

    def _first_rows(self, ids: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Return the first row and the title of each document that is in view."""
        found = self._db.execute(
            """SELECT d.id, p.key, d.title FROM encodings e CROSS JOIN json_each(?) wanted
               CROSS JOIN documents d ON d.collection = e.collection AND d.id = wanted.value
               CROSS JOIN passages p ON p.document = d.key AND p.encoding = e.key AND ordinal = 0
               WHERE e.key = ?""",
            [json.dumps(list(ids)), self._encoding],
        ).fetchall()
        rows = self._words.keys.searchsorted([key for _, key, _ in found]).tolist()
        pairs = zip(found, rows, strict=True)
        return {id: (row, title) for (id, _, title), row in pairs if self._visible[row]}

    def _holders(self, postings: Sequence[Rows]) -> Rows:
        rows = np.empty(0, np.int32)
        if postings:
            rows = np.unique(np.concatenate(postings)) if postings[1:] else postings[0]
        return rows[self._visible[rows]] if self.size < self._snapshot.size else rows

    def _bm25(self, phrases: Mapping[Phrase, float], wanted: Rows) -> Floats:
        matrix = np.zeros((len(wanted), len(phrases)), np.float32)
        postings = self._snapshot.postings(phrases)
        for column, (phrase, weight) in enumerate(phrases.items()):
            rows, weights = postings[phrase]
            if len(rows):
                nearest = np.minimum(rows.searchsorted(wanted), len(rows) - 1)
                matrix[:, column] = (rows[nearest] == wanted) * (weight * weights[nearest])
        return matrix

    def _rows_of(self, refs: Sequence[PassageRef]) -> Rows:
        return np.array([self._rows[ref] for ref in refs], np.int32)

    def _as_candidates(self, rows: NDArray[Any]) -> list[PassageRef]:
        refs = self._words.refs(rows)
        self._rows.update(zip(refs, rows.tolist(), strict=True))
        return refs

    def _top(self, rows: NDArray[Any], scores: Floats, depth: int) -> set[PassageRef]:
        near = contenders(self._words, rows, scores, depth)
        refs = self._as_candidates(rows[near])
        return shortlist(dict(zip(refs, scores[near].tolist(), strict=True)), depth)

    def _read_vectors(self, refs: Sequence[PassageRef]) -> list[PackedVectors | None]:
        encoded = self._snapshot.encoded[self._rows_of(refs)].tolist()
        read = self._read("c.token_vectors, p.pooled, p.sparse", refs)
        return [
            PackedVectors(*row) if is_so else None for row, is_so in zip(read, encoded, strict=True)
        ]

    def _read(self, columns: str, refs: Sequence[PassageRef]) -> list[Any]:
        keys = self._words.keys[self._rows_of(refs)]
        return self._db.execute(
            f"""SELECT {columns} FROM json_each(?) wanted
                CROSS JOIN contents c ON c.passage = wanted.value
                LEFT JOIN passages p ON p.key = c.passage
                LEFT JOIN documents d ON d.key = p.document""",
            [json.dumps(keys.tolist())],
        ).fetchall()
