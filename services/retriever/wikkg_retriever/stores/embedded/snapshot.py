"""The index of one state of a collection, and how it catches up with the record."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.scoring import bm25
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.segment import Rows, Segment, StoredPassage
from wikkg_runtime.models import Floats, SparseVector

# Bounds the memory that building a segment takes, and the cost of rebuilding one.
_SEGMENT_PASSAGES = 32_768
_KEYS, _ROWS = np.dtype(np.int64), np.dtype(np.int32)

Scalar = TypeVar("Scalar", bound=np.generic)


class Snapshot:
    """Immutable. Its statistics count live passages only, so it ranks as a fresh build would."""

    def __init__(
        self, generation: int, segments: Sequence[Segment], live_keys: NDArray[np.int64]
    ) -> None:
        self.generation, self.segments = generation, segments
        self._firsts = np.cumsum([0, *map(len, segments)])[:-1].tolist()
        self.refs = [ref for segment in segments for ref in segment.refs]
        self.keys = _joined([segment.keys for segment in segments], _KEYS)
        self.documents = _joined([segment.documents for segment in segments], _KEYS)
        self.ordinals = _joined([segment.ordinals for segment in segments], _KEYS)
        self.title_lengths = _joined([segment.title_lengths for segment in segments], _KEYS)
        self.text_starts = _joined([segment.text_starts for segment in segments], _KEYS)
        self.live = np.isin(self.keys, live_keys)
        self._size = len(live_keys)
        lengths = _joined([segment.lengths for segment in segments], _KEYS)
        mean_length = lengths[self.live].mean() if self._size else 1
        self._saturation = bm25.saturation(lengths, mean_length)

    def occurrences(self, phrase: Phrase) -> tuple[Rows, Rows]:
        """Return the row of each live occurrence of a phrase, and its position in that passage."""
        found = [segment.occurrences(phrase) for segment in self.segments]
        shifted = [rows + first for (rows, _), first in zip(found, self._firsts, strict=True)]
        rows, positions = _joined(shifted, _ROWS), _joined([starts for _, starts in found], _ROWS)
        live = self.live[rows]
        return rows[live], positions[live]

    def bm25(self, phrase: Phrase) -> tuple[Rows, Floats]:
        """Return the rows that hold a phrase, in order, and its term of their BM25 sum."""
        rows, counts = np.unique(self.occurrences(phrase)[0], return_counts=True)
        return rows, bm25.term_scores(counts, self._saturation[rows], len(rows), self._size)

    def titled(self, phrases: Iterable[Phrase]) -> dict[Phrase, list[int]]:
        """Return, for each phrase that is a title, the first row of each document that has it."""
        wanted, found = {hash(phrase): phrase for phrase in phrases}, dict[Phrase, list[int]]()
        for segment, first in zip(self.segments, self._firsts, strict=True):
            for key in wanted.keys() & segment.titled.keys():
                found.setdefault(wanted[key], []).extend(first + row for row in segment.titled[key])
        return found

    def splade(self, query: SparseVector) -> Floats:
        return _joined(
            [segment.sparse_scores(query) for segment in self.segments], np.dtype(np.float32)
        )

    def products(self, vector: Floats) -> Floats:
        products = [segment.products(vector) for segment in self.segments]
        return _joined(products, np.dtype(np.float32))


def catch_up(
    db: sqlite3.Connection, encoding: int, generation: int, old: Snapshot | None
) -> Snapshot:
    """Index what `db` has and `old` lacks, rebuilding the segments that have grown wasteful."""
    if old and old.generation == generation:
        return old
    keys = db.execute("SELECT key FROM passages WHERE encoding = ? ORDER BY key", [encoding])
    live_keys = np.fromiter((key for (key,) in keys), _KEYS)

    kept = list(old.segments) if old else []
    for index, segment in enumerate(kept):
        if np.isin(segment.keys, live_keys).mean() < 0.5:
            del kept[index:]
            break
    # A segment joins the new one unless it is over twice as large, so each passage is rebuilt
    # only a logarithmic number of times.
    while kept and len(kept[-1]) < min(
        _SEGMENT_PASSAGES, 2 * (live_keys > kept[-1].keys[-1]).sum()
    ):
        kept.pop()
    after = int(kept[-1].keys[-1]) if kept else 0
    return Snapshot(generation, [*kept, *_segments_after(db, encoding, after)], live_keys)


def _segments_after(db: sqlite3.Connection, encoding: int, after: int) -> Iterator[Segment]:
    cursor = db.execute(
        """SELECT p.key, p.document, d.id, p.ordinal, p.terms, p.pooled, p.sparse
           FROM passages p JOIN documents d ON d.key = p.document
           WHERE p.encoding = ? AND p.key > ? ORDER BY p.key""",
        [encoding, after],
    )
    while rows := cursor.fetchmany(_SEGMENT_PASSAGES):
        yield Segment([StoredPassage(*row) for row in rows])


def _joined(arrays: Sequence[NDArray[Scalar]], dtype: np.dtype[Scalar]) -> NDArray[Scalar]:
    return np.concatenate([np.empty(0, dtype), *arrays])
