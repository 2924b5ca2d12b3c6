"""What each kind of model offers, wherever it runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class SparseVector(NamedTuple):
    """The non-zero weights over a model's vocabulary, in the order of their terms."""

    terms: NDArray[np.int32]
    weights: Floats


class Verdict(NamedTuple):
    """Two of an NLI model's three probabilities. The rest is "neutral"."""

    entailment: float
    contradiction: float


class Written(NamedTuple):
    text: str
    likelihood: float
    # The probability that it would have written the refusal instead.
    refusal: float = 0.0


class Reading(NamedTuple):
    """The span of a passage that best answers a question."""

    start: int
    end: int
    # Its probability, given that the passage has an answer.
    likelihood: float
    # How far its logit is above that of "no answer".
    margin: float


class Tokenizing(Protocol):
    # The most that it reads of a passage.
    passage_tokens: int

    def count_tokens(self, text: str) -> int: ...


class DenseEncoder(Tokenizing, Protocol):
    """A text is a unit vector for each token with late interaction, and else a single row."""

    late_interaction: bool

    async def encode_query(self, text: str) -> Floats:
        """With late interaction, encode all of a query, however long."""

    async def encode_queries(self, texts: Sequence[str]) -> list[Floats]:
        return [await self.encode_query(text) for text in texts]

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        """Encode as much of each text as fits. It is for the caller to split those that do not."""


class SparseEncoder(Tokenizing, Protocol):
    async def encode(self, texts: Sequence[str]) -> list[SparseVector]:
        """Encode all of each text, however long."""


class Embedder(Protocol):
    async def embed(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text."""


class Reranker(Protocol):
    async def relevance(self, query: str, passages: Sequence[str]) -> Floats:
        """Return a logit for each passage."""


class SpanReader(Protocol):
    async def read(self, question: str, passages: Sequence[tuple[str, str]]) -> list[Reading]:
        """Find a span in the text of each (subject, text)."""


class NliModel(Protocol):
    async def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """Judge each (premise, hypothesis)."""


class Writer(Protocol):
    def count_tokens(self, text: str) -> int: ...

    def can_write(self, character: str) -> bool:
        """Say whether the character is in the model's vocabulary."""

    async def write(
        self, prompts: Mapping[str, float], *, beams: int, max_tokens: int, refusal: str = ""
    ) -> Written:
        """Write one text, with each token's probability the weighted mean under the prompts.

        It is never the `refusal`, so that one search gives both an answer and the doubt about it.
        That search is greedy.
        """
