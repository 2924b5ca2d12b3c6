"""Learned sparse retrieval: weights over a model's vocabulary, and their product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from wikkg_retriever.channels.protocol import Pending
from wikkg_retriever.records import NONE, EncoderNames, PassageRef, Scores
from wikkg_retriever.stores.protocols import Vectors
from wikkg_runtime.models import Models, SparseEncoder, SparseVector
from wikkg_runtime.models.worker import urgently


@dataclass(frozen=True)
class SpladeQuery:
    weights: SparseVector

    def candidates(self, view: Vectors, depth: int) -> set[PassageRef]:
        return view.best_by_weights(self.weights, depth)

    def scores(self, view: Vectors, refs: Sequence[PassageRef]) -> Scores:
        return Scores.whole(view.sparse_products(self.weights, refs))


@dataclass(frozen=True)
class Splade:
    model: SparseEncoder

    @classmethod
    async def load(cls, models: Models, names: EncoderNames, exact: bool) -> Self | None:
        return None if names.sparse == NONE else cls(await models.sparse(names.sparse, exact))

    async def encode(self, pending: Sequence[Pending]) -> None:
        missing = [entry for entry in pending if entry.passage.sparse is None]
        encoded = await self.model.encode([text for text, _ in missing])
        for (_, passage), weights in zip(missing, encoded, strict=True):
            passage.sparse = weights

    async def queries(self, texts: Sequence[str]) -> list[SpladeQuery]:
        with urgently():
            return list(map(SpladeQuery, await self.model.encode(texts)))
