"""Encodes documents and queries with a collection's models."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from wikkg.v1.collection_pb2 import Document
from wikkg.v1.retriever_pb2 import (
    CHANNEL_BM25,
    CHANNEL_COLBERT,
    CHANNEL_DENSE,
    CHANNEL_SPLADE,
    Channel,
)
from wikkg_retriever.channels import colbert
from wikkg_retriever.channels.terms import query_phrases
from wikkg_retriever.ingest.analysis import analyse
from wikkg_retriever.ingest.splitter import PASSAGE_TOKENS, TokenCounter, split
from wikkg_retriever.records import (
    NONE,
    EncodedDocument,
    EncodedPassage,
    EncodedQuery,
    EncoderNames,
)
from wikkg_runtime.models import DenseEncoder, Models, SparseEncoder

# Token vectors are compressed after each such group, so a huge document never holds them all.
_PASSAGES_AT_ONCE = 64


@dataclass(frozen=True)
class Encoder:
    names: EncoderNames
    dense: DenseEncoder | None
    sparse: SparseEncoder | None

    @classmethod
    async def load(
        cls,
        models: Models,
        names: EncoderNames,
        only: Collection[Channel.ValueType] = (),
        exact: bool = False,
    ) -> Self:
        """Load the models of a collection's channels, or of only some of them."""
        dense = sparse = None
        if names.dense != NONE and (not only or {CHANNEL_COLBERT, CHANNEL_DENSE} & {*only}):
            dense = await models.dense(names.dense, exact)
        if names.sparse != NONE and (not only or CHANNEL_SPLADE in only):
            sparse = await models.sparse(names.sparse, exact)
        return cls(names, dense, sparse)

    @property
    def channels(self) -> list[Channel.ValueType]:
        """Those that were loaded. Only a dense model itself says which channel it serves."""
        kind = CHANNEL_COLBERT if self.dense and self.dense.late_interaction else CHANNEL_DENSE
        models = {kind: self.dense, CHANNEL_SPLADE: self.sparse}
        return [*(channel for channel, model in models.items() if model), CHANNEL_BM25]

    @property
    def counters(self) -> list[TokenCounter]:
        return [model.count_tokens for model in (self.dense, self.sparse) if model]

    async def query(self, text: str) -> EncodedQuery:
        sparse = (await self.sparse.encode([text]))[0] if self.sparse else None
        query = EncodedQuery(query_phrases(text), sparse=sparse, text=text)
        if not self.dense:
            return query
        vectors = await self.dense.encode_query(text)
        if self.dense.late_interaction:
            return replace(query, token_vectors=vectors)
        return replace(query, embedding=vectors[0])

    async def documents(
        self, documents: Sequence[Document], earlier: Sequence[EncodedDocument] = ()
    ) -> list[EncodedDocument]:
        """`earlier` has the same documents under other encoders. What still holds is reused."""
        analysed = await asyncio.to_thread(
            lambda: [self._analyse(document) for document in documents]
        )
        for pairs, old in zip(analysed, earlier, strict=False):
            self._reuse([passage for _, passage in pairs], old)
        pending = [pair for pairs in analysed for pair in pairs]
        for first in range(0, len(pending), _PASSAGES_AT_ONCE):
            await self._add_vectors(pending[first : first + _PASSAGES_AT_ONCE])
        return [
            EncodedDocument(self.names, [encoded for _, encoded in pairs]) for pairs in analysed
        ]

    def _analyse(self, document: Document) -> list[tuple[str, EncodedPassage]]:
        """Return each passage, without vectors yet, beside the text that the models are to read."""
        room = min(PASSAGE_TOKENS, self.dense.passage_tokens) if self.dense else PASSAGE_TOKENS
        cut = split(document.title, document.text, self.counters, room)
        passages = analyse(document, cut.spans)
        return [(f"{cut.heading} {encoded.passage.text}".strip(), encoded) for encoded in passages]

    def _reuse(self, passages: Sequence[EncodedPassage], old: EncodedDocument) -> None:
        by_text = {encoded.passage.text: encoded for encoded in old.passages}
        for new in passages:
            if same := by_text.get(new.passage.text):
                if old.encoders.dense == self.names.dense:
                    new.token_vectors, new.pooled = same.token_vectors, same.pooled
                if old.encoders.sparse == self.names.sparse:
                    new.sparse = same.sparse

    async def _add_vectors(self, pairs: Sequence[tuple[str, EncodedPassage]]) -> None:
        if self.dense and (todo := [pair for pair in pairs if pair[1].pooled is None]):
            encoded = await self.dense.encode_passages([text for text, _ in todo])
            for (_, passage), vectors in zip(todo, encoded, strict=True):
                passage.pooled = vectors[0]
                if self.dense.late_interaction:
                    passage.token_vectors = colbert.compress(vectors)
                    passage.pooled = colbert.pool(vectors)
        if self.sparse and (todo := [pair for pair in pairs if pair[1].sparse is None]):
            weights = await self.sparse.encode([text for text, _ in todo])
            for (_, passage), sparse in zip(todo, weights, strict=True):
                passage.sparse = sparse
