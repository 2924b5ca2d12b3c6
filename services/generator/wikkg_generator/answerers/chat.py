"""An LLM server reads passages and writes sentences."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from wikkg.errors import InvalidArgument
from wikkg.v1.generator_service_pb2 import READER_CONTEXT_ENSEMBLE, GenerateRequest
from wikkg_generator.answerers import prose
from wikkg_generator.answerers.passages import context_of
from wikkg_generator.answerers.prompt import hypothesis_prompt
from wikkg_generator.answerers.protocol import Answerer, Proposal
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.text.analysers import analyser_for

# Imported late, since most meshes need no HTTP client.
if TYPE_CHECKING:
    from wikkg_generator.answerers.chat_client import ChatClient

_PASSAGES = 6


class ChatAnswerer(Answerer):
    def serves(self, language: str) -> bool:
        return bool(self._settings.llm_url)

    @cached_property
    def _client(self) -> "ChatClient":
        from wikkg_generator.answerers.chat_client import ChatClient

        return ChatClient(self._settings.llm_url or "", self._settings)

    async def probe(self) -> None:
        await self._client.probe()

    async def aclose(self) -> None:
        if self._settings.llm_url:
            await self._client.aclose()

    async def propose(self, request: GenerateRequest) -> AsyncGenerator[str | Proposal, None]:
        if request.context == READER_CONTEXT_ENSEMBLE:
            raise InvalidArgument(
                "REPLUG mixes the model's own probabilities, which an LLM server does not give. "
                "Unset llm_url, or choose another pipeline."
            )
        passages, text = context_of(request, at_least=_PASSAGES), ""
        analyser = analyser_for(request.encoders.language)
        with stage("llm"):
            prompt = prose.prose_prompt(request.question, passages, analyser)
            async with aclosing(self._client.reply(prompt)) as drafts:
                async for draft in drafts:
                    text += draft
                    yield draft
        answer, citations = prose.checked(request.question, text, passages, analyser)
        yield Proposal("reader", answer, citations, passages_read=passages)

    async def hypothesis(self, question: str) -> str:
        from wikkg_generator.answerers.chat_client import CutShort

        text = ""
        with suppress(CutShort):  # half a passage still serves to search with
            async for draft in self._client.reply(hypothesis_prompt(question)):
                text += draft
        return prose.without_thoughts(text)
