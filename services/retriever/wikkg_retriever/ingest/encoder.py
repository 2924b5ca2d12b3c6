"""Encodes documents and queries with a collection's models."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from wikkg.v1.collection_pb2 import Document
from wikkg.v1.retriever_pb2 import CHANNEL_BM25
from wikkg_retriever.channels.protocol import Channel, ChannelId, ChannelQuery, Pending
from wikkg_retriever.channels.registry import CHANNELS
from wikkg_retriever.ingest.analysis import analyse
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import PASSAGE_TOKENS, Splitter
from wikkg_retriever.records import EncodedDocument, EncodedPassage, EncoderNames, Whole
from wikkg_runtime.models import Models
from wikkg_runtime.text.citations import under_subject

# Token vectors are compressed after each such group, so a huge document never holds them all.
_PASSAGES_AT_ONCE = 64


@dataclass(frozen=True)
class Encoder:
    names: EncoderNames
    channels: Mapping[ChannelId, Channel]

    @classmethod
    async def load(
        cls,
        models: Models,
        names: EncoderNames,
        only: Collection[ChannelId] = (),
        exact: bool = False,
    ) -> Self:
        """Load a collection's channels, or only some of them and BM25, which needs no model."""
        channels = {
            id: channel
            for id, kind in CHANNELS.items()
            if not only or id in (*only, CHANNEL_BM25)
            if (channel := await kind.load(models, names, exact))
        }
        return cls(names, channels)

    async def query(self, text: str) -> dict[ChannelId, ChannelQuery]:
        return {id: await channel.query(text) for id, channel in self.channels.items()}

    async def documents(
        self, documents: Sequence[Document], earlier: Sequence[Whole] = ()
    ) -> list[EncodedDocument]:
        """`earlier` has stored versions of some of them. Vectors that still hold are reused."""
        analysed = await asyncio.to_thread(lambda: list(map(self._analyse, documents)))
        encoded = [[passage for _, passage in of_document] for of_document in analysed]
        stored = {(document.id, document.title): old for document, old in earlier}
        for document, passages in zip(documents, encoded, strict=True):
            if old := stored.get((document.id, document.title)):
                self._reuse(passages, old)
        pending = [entry for of_document in analysed for entry in of_document]
        for first in range(0, len(pending), _PASSAGES_AT_ONCE):
            for channel in self.channels.values():
                await channel.encode(pending[first : first + _PASSAGES_AT_ONCE])
        return [EncodedDocument(self.names, passages) for passages in encoded]

    def _analyse(self, document: Document) -> list[Pending]:
        models = [channel.model for channel in self.channels.values() if channel.model]
        room = min([PASSAGE_TOKENS, *(model.passage_tokens for model in models)])
        splitter = Splitter([model.count_tokens for model in models], room)
        heading = splitter.heading(document.title)
        return [
            Pending(under_subject(heading, new.passage.context, new.passage.text), new)
            for new in analyse(document, cut(document, splitter), self.names.analyser)
        ]

    def _reuse(self, passages: Sequence[EncodedPassage], old: EncodedDocument) -> None:
        by_text = {(kept.passage.context, kept.passage.text): kept for kept in old.passages}
        for new in passages:
            if same := by_text.get((new.passage.context, new.passage.text)):
                if old.encoders.dense == self.names.dense:
                    new.token_vectors, new.pooled = same.token_vectors, same.pooled
                if old.encoders.sparse == self.names.sparse:
                    new.sparse = same.sparse
