"""Searches an attached collection. A passage's row in the embedded store is its PLAID id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wikkg.errors import FailedPrecondition
from wikkg_retriever.records import PassageRef, Scores
from wikkg_retriever.scoring.terms import Phrase, query_phrases
from wikkg_retriever.stores.attached import lucene, plaid
from wikkg_retriever.stores.attached.attachment import Attachment, doc_numbers_file
from wikkg_retriever.stores.attached.lucene import LuceneChannel, LuceneIndex
from wikkg_retriever.stores.attached.plaid import PlaidIndex
from wikkg_retriever.stores.embedded.view import EmbeddedView, State
from wikkg_runtime.models import Floats, SparseVector

# A filter that leaves no more passages than this has them all scored, so that none is missed.
_FEW = 2_000

Index = TypeVar("Index", PlaidIndex, LuceneChannel)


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
        self._indexes, self._has_models = indexes, False  # its vectors are in those
        self._allowed = None if state.documents is None else self._visible

    def best_by_phrases(
        self, phrases: Mapping[Phrase, float], depth: int, text: str = ""
    ) -> set[PassageRef]:
        if not (self._indexes.bm25 and text):
            return super().best_by_phrases(phrases, depth)
        expanded = phrases if phrases.keys() - query_phrases(text).keys() else {}
        found = self._best(self._indexes.bm25, text, depth)
        return found | super().best_by_phrases(expanded, depth)

    def bm25(
        self, phrases: Mapping[Phrase, float], refs: Sequence[PassageRef], text: str = ""
    ) -> Scores:
        own = super().bm25(phrases, refs)
        if not (self._indexes.bm25 and text):
            return own
        # Expansions are phrases, which Lucene can match only if it was told to keep positions.
        typed = query_phrases(text)
        added = own.by_part[:, [words not in typed for words in phrases]].sum(axis=1)
        return own._replace(total=self._indexes.bm25.scores(text, self._rows_of(refs)) + added)

    def best_by_tokens(self, tokens: Floats, depth: int) -> set[PassageRef]:
        return self._best(_present(self._indexes.colbert), tokens, depth)

    def maxsim(self, tokens: Floats, refs: Sequence[PassageRef]) -> Floats:
        return _present(self._indexes.colbert).maxsim(tokens, self._rows_of(refs))

    def best_by_weights(self, weights: SparseVector, depth: int) -> set[PassageRef]:
        return self._best(_present(self._indexes.splade), weights, depth)

    def sparse_products(self, weights: SparseVector, refs: Sequence[PassageRef]) -> Floats:
        return _present(self._indexes.splade).scores(weights, self._rows_of(refs))

    def _best(self, index: PlaidIndex | LuceneChannel, asked: Any, depth: int) -> set[PassageRef]:
        """Reach further if one document has so many passages that it crowds out the others."""
        if self._allowed is not None and self.size <= _FEW:
            return set(self._as_candidates(np.flatnonzero(self._allowed)))
        reach = depth
        while True:
            rows = index.search(asked, reach, self._allowed)
            firsts = np.sort(np.unique(self._words.documents[rows], return_index=True)[1])
            if len(firsts) >= depth or len(rows) < reach:
                chosen = rows[:depth] + [rows[first] for first in firsts[:depth]]
                return set(self._as_candidates(np.array(chosen, np.int32)))
            reach *= 4


def _present(index: Index | None) -> Index:
    assert index, "an attachment names a model only if it has that model's index"
    return index
