"""Late interaction: a vector for each token, and the sum of each query token's best match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from wikkg_retriever.channels.protocol import Pending
from wikkg_retriever.records import NONE, EncoderNames, PassageRef, Scores
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.stores.protocols import Vectors
from wikkg_runtime.models import DenseEncoder, Floats, Models

# BLAS sums in an order that depends on a row's position. This drops the noise, so ties stay ties.
_DECIMALS = 3


@dataclass(frozen=True)
class ColbertQuery:
    tokens: Floats

    def candidates(self, view: Vectors, depth: int) -> set[PassageRef]:
        return view.best_by_tokens(self.tokens, depth)

    def scores(self, view: Vectors, refs: Sequence[PassageRef]) -> Scores:
        by_token = view.maxsim(self.tokens, refs)
        return Scores(by_token.sum(axis=1).round(_DECIMALS), by_token)


@dataclass(frozen=True)
class Colbert:
    model: DenseEncoder

    @classmethod
    async def load(cls, models: Models, names: EncoderNames, exact: bool) -> Self | None:
        model = None if names.dense == NONE else await models.dense(names.dense, exact)
        return cls(model) if model and model.late_interaction else None

    async def encode(self, pending: Sequence[Pending]) -> None:
        missing = [entry for entry in pending if entry.passage.pooled is None]
        encoded = await self.model.encode_passages([text for text, _ in missing])
        for (_, passage), tokens in zip(missing, encoded, strict=True):
            passage.token_vectors = token_vectors.compress(tokens)
            passage.pooled = token_vectors.pool(tokens)

    async def queries(self, texts: Sequence[str]) -> list[ColbertQuery]:
        return list(map(ColbertQuery, await self.model.encode_queries(texts)))
