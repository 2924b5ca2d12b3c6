"""A bi-encoder: one vector for a passage, one for the query, and their product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from wikkg_retriever.channels.protocol import Pending
from wikkg_retriever.records import NONE, EncoderNames, PassageRef, Scores
from wikkg_retriever.stores.protocols import Vectors
from wikkg_runtime.models import DenseEncoder, Floats, Models


@dataclass(frozen=True)
class DenseQuery:
    vector: Floats

    def candidates(self, view: Vectors, depth: int) -> set[PassageRef]:
        return view.nearest(self.vector, depth)

    def scores(self, view: Vectors, refs: Sequence[PassageRef]) -> Scores:
        return Scores.whole(view.products(self.vector, refs))


@dataclass(frozen=True)
class Dense:
    model: DenseEncoder

    @classmethod
    async def load(cls, models: Models, names: EncoderNames, exact: bool) -> Self | None:
        model = None if names.dense == NONE else await models.dense(names.dense, exact)
        return cls(model) if model and not model.late_interaction else None

    async def encode(self, pending: Sequence[Pending]) -> None:
        missing = [entry for entry in pending if entry.passage.pooled is None]
        encoded = await self.model.encode_passages([text for text, _ in missing])
        for (_, passage), (vector,) in zip(missing, encoded, strict=True):
            passage.pooled = vector

    async def queries(self, texts: Sequence[str]) -> list[DenseQuery]:
        return [DenseQuery(vector) for (vector,) in await self.model.encode_queries(texts)]
