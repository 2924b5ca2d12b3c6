"""Searches one snapshot, reading texts and token vectors from the matching transaction."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Passage
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT, CHANNEL_SPLADE, Hit
from wikkg_retriever import vectors
from wikkg_retriever.embedded.segment import Rows
from wikkg_retriever.embedded.snapshot import Snapshot
from wikkg_retriever.records import EncodedQuery, EncoderNames, PassageRef, Scores
from wikkg_retriever.terms import Phrase
from wikkg_runtime.models import Floats

# BLAS sums in an order that depends on a row's position. This drops the noise, so ties stay ties.
_MAXSIM_DECIMALS = 3


class EmbeddedView:
    def __init__(
        self,
        db: sqlite3.Connection,
        encoders: EncoderNames,
        snapshot: Snapshot,
        documents: Sequence[int] | None,
    ) -> None:
        self.encoders = encoders
        self._db, self._snapshot = db, snapshot
        self._visible = snapshot.live
        if documents is not None:
            self._visible = snapshot.live & np.isin(snapshot.documents, documents)
        self._rows: dict[PassageRef, int] = {}

    @property
    def size(self) -> int:
        return int(self._visible.sum())

    def candidates(self, query: EncodedQuery, depth: int) -> set[PassageRef]:
        found = set()
        for scores in self._sparse_scores(query).values():
            found |= self._top(scores, self._visible & (scores > 0), depth)
        if query.token_vectors is not None:
            cosines = self._snapshot.cosines(vectors.pool(query.token_vectors))
            found |= self._top(cosines, self._visible, depth)
        return found

    def scores(self, queries: Sequence[EncodedQuery], refs: Sequence[PassageRef]) -> list[Scores]:
        rows = [self._rows[ref] for ref in refs]
        scored = [
            {channel: every[rows] for channel, every in self._sparse_scores(query).items()}
            for query in queries
        ]
        if dense := [query.token_vectors for query in queries if query.token_vectors is not None]:
            blobs = self._read("c.token_vectors", refs)
            matches = vectors.best_matches(np.concatenate(dense), [blob for (blob,) in blobs])
            parts = np.split(matches, np.cumsum([len(each) for each in dense[:-1]]), axis=1)
            for scores, part in zip(scored, parts, strict=True):
                scores[CHANNEL_COLBERT] = part.sum(axis=1).round(_MAXSIM_DECIMALS)
        return scored

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        hits = []
        for message, id, title, metadata in self._read(
            "c.message, d.id, d.title, d.metadata", refs
        ):
            passage = Passage.FromString(message)
            hit = Hit(
                document_id=id,
                passage_id=passage.id,
                title=title,
                text=passage.text,
                span=passage.span,
            )
            hit.metadata.SetInParent()
            hit.metadata.update(json.loads(metadata))
            hits.append(hit)
        return hits

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        rows = [self._mentioning(phrases) for phrases in topics]
        both = [len(np.intersect1d(rows[a], rows[b], assume_unique=True)) for a, b in pairs]
        return [len(each) for each in rows], both

    def _mentioning(self, phrases: Sequence[Phrase]) -> Rows:
        found = [self._snapshot.frequencies(phrase)[0] for phrase in phrases]
        rows: Rows = np.unique(np.concatenate([np.empty(0, np.int32), *found]))
        return rows[self._visible[rows]]

    def _sparse_scores(self, query: EncodedQuery) -> Scores:
        scores = {CHANNEL_BM25: self._snapshot.bm25(query.phrases)}
        if query.sparse is not None:
            scores[CHANNEL_SPLADE] = self._snapshot.splade(query.sparse)
        return scores

    def _top(self, scores: Floats, eligible: NDArray[np.bool_], depth: int) -> set[PassageRef]:
        refs, rows = self._snapshot.refs, np.flatnonzero(eligible)
        reach = 2 * depth
        while reach < len(rows):  # widen until enough documents are in reach, ties included
            best = rows[scores[rows] >= np.partition(scores[rows], -reach)[-reach]]
            if len(np.unique(self._snapshot.documents[best])) >= depth:
                rows = best
                break
            reach *= 4
        ranked = sorted(zip((-scores[rows]).tolist(), [refs[r] for r in rows], rows, strict=True))
        chosen: set[PassageRef] = set()
        documents: set[str] = set()
        for rank, (_, ref, row) in enumerate(ranked):
            if len(documents) == depth:
                break
            if rank < depth or ref.document_id not in documents:
                chosen.add(ref)
                documents.add(ref.document_id)
                self._rows[ref] = int(row)
        return chosen

    def _read(self, columns: str, refs: Sequence[PassageRef]) -> list[Any]:
        keys = self._snapshot.keys[[self._rows[ref] for ref in refs]]
        return self._db.execute(
            f"""SELECT {columns} FROM json_each(?) wanted
                CROSS JOIN contents c ON c.passage = wanted.value
                LEFT JOIN passages p ON p.key = c.passage
                LEFT JOIN documents d ON d.key = p.document""",
            [json.dumps(keys.tolist())],
        ).fetchall()
