"""Encodes documents and queries with a collection's models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from wikkg.v1.collection_pb2 import Document
from wikkg.v1.retriever_pb2 import CHANNEL_BM25
from wikkg_retriever.channels.protocol import Channel, ChannelId, ChannelQuery, Pending
from wikkg_retriever.channels.registry import CHANNELS
from wikkg_retriever.ingest.analysis import analyse
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import PASSAGE_TOKENS, Splitter
from wikkg_retriever.records import EncodedDocument, EncodedPassage, EncoderNames, Unencoded, Whole
from wikkg_retriever.stores.codec import PackedVectors, pack_vectors
from wikkg_runtime.models import Models
from wikkg_runtime.text.citations import under_subject

# Token vectors are compressed after each such group, so a huge document never holds them all.
_PASSAGES_AT_ONCE = 64
_NO_TERMS = np.empty(0, np.uint64)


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

    async def queries(self, texts: Sequence[str]) -> list[dict[ChannelId, ChannelQuery]]:
        by_channel = {id: await channel.queries(texts) for id, channel in self.channels.items()}
        return [{id: made[n] for id, made in by_channel.items()} for n in range(len(texts))]

    def analyse(
        self, documents: Sequence[Document], earlier: Sequence[Whole] = ()
    ) -> list[EncodedDocument]:
        """Cut documents into passages that have their words, and no vectors but those that still
        hold from `earlier`, which has stored versions of some of them. It blocks.
        """
        stored, analysed = {(document.id, document.title): old for document, old in earlier}, []
        for document in documents:
            passages = analyse(document, cut(document, self._splitter), self.names.analyser)
            if old := stored.get((document.id, document.title)):
                self._reuse(passages, old)
            analysed.append(EncodedDocument(self.names, passages))
        return analysed

    async def encode(self, passages: Sequence[tuple[str, EncodedPassage]]) -> None:
        """Give passages, each after its title, the vectors that they lack."""
        firsts: dict[str, EncodedPassage] = {}
        for first in range(0, len(passages), _PASSAGES_AT_ONCE):
            some = passages[first : first + _PASSAGES_AT_ONCE]
            pending = [Pending(self._text_of(title, new), new) for title, new in some]
            distinct = [it for it in pending if firsts.setdefault(*it) is it.passage]
            for channel in self.channels.values():
                await channel.encode(distinct)
            for text, new in pending:
                same = firsts[text]
                new.token_vectors, new.pooled, new.sparse = (
                    same.token_vectors,
                    same.pooled,
                    same.sparse,
                )

    async def vectors(self, waiting: Sequence[Unencoded]) -> list[PackedVectors]:
        passages = [(title, EncodedPassage(passage, _NO_TERMS)) for title, passage in waiting]
        await self.encode(passages)
        return [pack_vectors(encoded) for _, encoded in passages]

    @cached_property
    def _splitter(self) -> Splitter:
        models = [channel.model for channel in self.channels.values() if channel.model]
        room = min([PASSAGE_TOKENS, *(model.passage_tokens for model in models)])
        return Splitter([model.count_tokens for model in models], room)

    def _text_of(self, title: str, new: EncodedPassage) -> str:
        return under_subject(self._splitter.heading(title), new.passage.context, new.passage.text)

    def _reuse(self, passages: Sequence[EncodedPassage], old: EncodedDocument) -> None:
        by_text = {(kept.passage.context, kept.passage.text): kept for kept in old.passages}
        for new in passages:
            if same := by_text.get((new.passage.context, new.passage.text)):
                if old.encoders.dense == self.names.dense:
                    new.token_vectors, new.pooled = same.token_vectors, same.pooled
                if old.encoders.sparse == self.names.sparse:
                    new.sparse = same.sparse
