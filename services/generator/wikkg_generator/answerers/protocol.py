"""What every answerer offers."""

from collections.abc import AsyncGenerator, Sequence
from typing import NamedTuple, Protocol

from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import Hit


class Proposal(NamedTuple):
    answerer: str = ""
    answer: str = ""
    citations: Sequence[Citation] = ()
    # The probability that its model gave to it, if that is known.
    likelihood: float | None = None
    passages_read: Sequence[Hit] = ()


class Answerer(Protocol):
    def propose(self, request: GenerateRequest) -> AsyncGenerator[str | Proposal, None]:
        """Yield any drafts of the text, and then the proposal."""

    async def hypothesis(self, question: str) -> str:
        """Write a passage that might answer the question, from no source."""
