"""What every answerer offers."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from typing import NamedTuple

from wikkg.errors import FailedPrecondition
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import Hit
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings


class Proposal(NamedTuple):
    answerer: str = ""
    answer: str = ""
    citations: Sequence[Citation] = ()
    # The probability that its model gave to it, if that is known.
    likelihood: float | None = None
    passages_read: Sequence[Hit] = ()
    # The cosine of the answer and the question, by the encoder that the confidence was fitted on.
    similarity: float | None = None


class Answerer(ABC):
    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._models = settings, models

    @abstractmethod
    def serves(self, language: str) -> bool:
        """Say whether, with these settings, it can answer from a collection in this language."""

    @abstractmethod
    def propose(self, request: GenerateRequest) -> AsyncGenerator[str | Proposal, None]:
        """Yield any drafts of the text, and then the proposal."""

    async def hypothesis(self, question: str) -> str:
        """Write a passage that might answer the question, from no source."""
        raise FailedPrecondition("HyDE needs a model that writes this language. Set llm_url.")

    async def load(self) -> None:  # noqa: B027
        """Load its models before the first question."""

    async def probe(self) -> None:  # noqa: B027
        """Raise if a server that it relies on cannot answer now."""

    async def aclose(self) -> None:  # noqa: B027
        """Let go of any connection."""
