"""An LLM server reads passages and writes sentences."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from wikkg.errors import InvalidArgument
from wikkg.v1.generator_service_pb2 import READER_CONTEXT_ENSEMBLE, READER_CONTEXT_UNSPECIFIED
from wikkg_generator.answerers.chat_check import checked
from wikkg_generator.answerers.chat_prompt import prose_prompt, without_thoughts
from wikkg_generator.answerers.prompt import hypothesis_prompt
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.table import table_proposal
from wikkg_generator.evidence.blocks import whole_blocks
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.passages import close_extracts
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_runtime.observability.telemetry import stage

# Imported late, since most meshes need no HTTP client.
if TYPE_CHECKING:
    from wikkg_generator.answerers.chat_client import ChatClient

_PASSAGES = 6


class ChatAnswerer(Answerer):
    answers_alone = True

    def serves(self, inquiry: Inquiry) -> bool:
        return bool(self._settings.llm_url)

    def writes(self, language: str) -> bool:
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

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[str | Proposal, None]:
        request, text = inquiry.request, ""
        if request.context == READER_CONTEXT_ENSEMBLE:
            raise InvalidArgument(
                "REPLUG mixes the model's own probabilities, which an LLM server does not give. "
                "Unset llm_url, or choose another pipeline."
            )
        computed = await table_proposal(inquiry) if inquiry.is_selective else None
        extracts = _context(inquiry)
        inquiry.note_read(extracts)
        with stage("llm"):
            prompt = prose_prompt(inquiry.question, extracts, request.encoders.language)
            async with aclosing(self._client.reply(prompt)) as drafts:
                async for draft in drafts:
                    text += draft
                    yield draft
        yield await checked(inquiry, text, extracts, computed)

    async def hypothesis(self, question: str) -> str:
        from wikkg_generator.answerers.chat_client import CutShort

        text = ""
        with suppress(CutShort):  # half a passage still serves to search with
            async for draft in self._client.reply(hypothesis_prompt(question)):
                text += draft
        return without_thoughts(text)


def _context(inquiry: Inquiry) -> list[Extract]:
    extracts = inquiry.extracts
    if inquiry.request.context == READER_CONTEXT_UNSPECIFIED:
        close = close_extracts(extracts)
        extracts = list(dict.fromkeys([*close, *extracts]))[: max(_PASSAGES, len(close))]
    return whole_blocks(extracts)
