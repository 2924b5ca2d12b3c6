"""What every answerer offers."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator

from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings


class Answerer(ABC):
    # Whether the later ones are left out wherever it serves.
    answers_alone = False

    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._models = settings, models

    @abstractmethod
    def serves(self, inquiry: Inquiry) -> bool:
        """Say whether, with these settings, it has anything to offer to such a question."""

    @abstractmethod
    def propose(self, inquiry: Inquiry) -> AsyncGenerator[str | Proposal, None]:
        """Yield any drafts of the text, and then its proposals, best first."""

    def writes(self, language: str) -> bool:
        """Say whether it can write a hypothesis in this language."""
        return False

    async def hypothesis(self, question: str) -> str:
        """Write a passage that might answer the question, from no source."""
        raise NotImplementedError

    async def load(self) -> None:  # noqa: B027
        """Load its models before the first question."""

    async def probe(self) -> None:  # noqa: B027
        """Raise if a server that it relies on cannot answer now."""

    async def aclose(self) -> None:  # noqa: B027
        """Let go of any connection."""
