"""Searches an attached collection. A passage's row in the embedded store is its PLAID id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wikkg.errors import FailedPrecondition
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT, CHANNEL_SPLADE
from wikkg_retriever.channels.terms import query_phrases
from wikkg_retriever.records import EncodedQuery, PassageRef, Scored
from wikkg_retriever.stores.attached import lucene, plaid
from wikkg_retriever.stores.attached.attachment import Attachment, doc_numbers_file
from wikkg_retriever.stores.attached.lucene import LuceneChannel, LuceneIndex
from wikkg_retriever.stores.attached.plaid import PlaidIndex
from wikkg_retriever.stores.embedded.view import EmbeddedView, State
from wikkg_retriever.stores.segment import Rows

# A filter that leaves no more passages than this has them all scored, so that none is missed.
_FEW = 2_000


@dataclass(frozen=True)
class Indexes:
    colbert: PlaidIndex | None
    splade: LuceneChannel | None
    bm25: LuceneChannel | None


def open_indexes(folder: Path, attachment: Attachment) -> Indexes:
    paths = {channel: folder / pinned.path for channel, pinned in attachment.indexes.items()}
    for channel, path in paths.items():
        digest = plaid.digest if channel == "colbert" else lucene.digest
        if digest(path) != attachment.indexes[channel].digest:
            raise FailedPrecondition(
                f"The {channel} index of {attachment.name!r} has changed or gone since it was "
                "attached. Put it back, or drop the collection and attach it again."
            )

    def in_lucene(channel: str, model: str | None) -> LuceneChannel | None:
        if channel not in paths:
            return None
        numbers = np.load(doc_numbers_file(folder, channel))
        return LuceneChannel(LuceneIndex(paths[channel]), numbers, model)

    return Indexes(
        PlaidIndex(paths["colbert"]) if "colbert" in paths else None,
        in_lucene("splade", attachment.sparse),
        in_lucene("bm25", None),
    )


class AttachedView(EmbeddedView):
    """Without a Lucene index for BM25, that channel is the embedded store's own."""

    def __init__(self, state: State, indexes: Indexes) -> None:
        super().__init__(state)
        self._indexes = indexes
        self._allowed = None if state.documents is None else self._visible

    def candidates(self, query: EncodedQuery, depth: int) -> set[PassageRef]:
        colbert, vectors = self._indexes.colbert, query.token_vectors
        if self._allowed is not None and self.size <= _FEW and query.text:
            return self._as_candidates(np.flatnonzero(self._allowed).tolist())
        if colbert and vectors is not None and query.colbert_alone:
            return self._as_candidates(self._best(colbert.search, vectors, query.colbert_alone))
        rows: list[int] = []
        own = query.phrases
        if colbert and vectors is not None:
            rows += self._best(colbert.search, vectors, depth)
        if self._indexes.splade and query.sparse is not None:
            rows += self._best(self._indexes.splade.search, query.sparse, depth)
        if self._indexes.bm25 and query.text:
            rows += self._best(self._indexes.bm25.search, query.text, depth)
            own = own if own.keys() - query_phrases(query.text).keys() else {}
        return self._as_candidates(rows) | super().candidates(EncodedQuery(own), depth)

    def scores(self, queries: Sequence[EncodedQuery], refs: Sequence[PassageRef]) -> list[Scored]:
        rows = np.array([self._rows[ref] for ref in refs], np.int32)
        lexical = super().scores([EncodedQuery(query.phrases) for query in queries], refs)
        return [self._rescored(*pair, rows) for pair in zip(queries, lexical, strict=True)]

    def _rescored(self, query: EncodedQuery, own: Scored, rows: Rows) -> Scored:
        indexes, channels = self._indexes, own.channels
        if indexes.bm25 and query.text:
            # Expansions are phrases, which Lucene can match only if it was told to keep positions.
            typed = query_phrases(query.text)
            added = own.by_phrase[:, [words not in typed for words in query.phrases]].sum(axis=1)
            channels[CHANNEL_BM25] = indexes.bm25.scores(query.text, rows) + added
        if indexes.splade and query.sparse is not None:
            channels[CHANNEL_SPLADE] = indexes.splade.scores(query.sparse, rows)
        if indexes.colbert and query.token_vectors is not None:
            own = replace(own, by_token=indexes.colbert.maxsim(query.token_vectors, rows))
            channels[CHANNEL_COLBERT] = own.by_token.sum(axis=1)
        return own

    def _best(self, search: Callable[..., list[int]], asked: object, depth: int) -> list[int]:
        """Reach further if one document has so many passages that it crowds out the others."""
        reach = depth
        while True:
            rows = search(asked, reach, self._allowed)
            firsts = np.unique(self._snapshot.documents[rows], return_index=True)[1]
            if len(firsts) >= depth or len(rows) < reach:
                return rows[:depth] + [rows[first] for first in np.sort(firsts)[:depth]]
            reach *= 4

    def _as_candidates(self, rows: Sequence[int]) -> set[PassageRef]:
        found = {self._snapshot.refs[row]: row for row in rows}
        self._rows |= found
        return set(found)
