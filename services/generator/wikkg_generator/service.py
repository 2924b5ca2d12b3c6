"""The generator's calls."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from wikkg.errors import InvalidArgument
from wikkg.v1 import generator_pb2 as generator
from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator import prose
from wikkg_generator.citations import cite
from wikkg_generator.claims import claim, is_denial
from wikkg_generator.prompt import build_prompt, hypothesis_prompt
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings

if TYPE_CHECKING:
    from wikkg_generator.chat import Chat

# As in WikKG-RAG.
_BEAMS = 5
_MAX_TOKENS = 256
# Set by hand, to bound HyDE's time.
_HYPOTHESIS_TOKENS = 64


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    chat = None
    if settings.llm_url:
        from wikkg_generator.chat import Chat

        chat = Chat(settings.llm_url, settings)
    services = generator.DESCRIPTOR.services_by_name.values()
    handlers = handlers_of(GeneratorServicer(models, chat), *services)
    if not chat:
        yield Service(handlers, [models.writer, models.nli], lambda: models.probe("generator"))
        return
    try:
        yield Service(handlers, [models.nli], chat.probe)
    finally:
        await chat.close()


class GeneratorServicer:
    def __init__(self, models: Models, chat: "Chat | None") -> None:
        self._models, self._chat = models, chat

    async def generate(self, request: generator.GenerateRequest) -> generator.GenerateResponse:
        return [part async for part in self.stream_generate(request)][-1].written

    async def stream_generate(
        self, request: generator.GenerateRequest
    ) -> AsyncIterator[generator.StreamGenerateResponse]:
        if not self._chat:
            yield generator.StreamGenerateResponse(written=await self._write_phrase(request))
            return
        if request.weights:
            raise InvalidArgument(
                "REPLUG mixes the model's own probabilities, which an LLM server does not give. "
                "Unset llm_url, or choose another pipeline."
            )
        count = max(request.focus, prose.PASSAGES) if request.focus else None
        passages, text = request.passages[:count], ""
        with stage("llm"):
            prompt = prose.prose_prompt(request.question, passages)
            async with aclosing(self._chat.reply(prompt)) as drafts:
                async for draft in drafts:
                    text += draft
                    yield generator.StreamGenerateResponse(draft=draft)
        answer, citations = prose.checked(request.question, text, passages)
        written = generator.GenerateResponse(
            answer=answer, citations=citations, passages_read=len(passages)
        )
        yield generator.StreamGenerateResponse(written=written)

    async def imagine(self, request: generator.ImagineRequest) -> generator.ImagineResponse:
        prompt = hypothesis_prompt(request.question)
        if self._chat:
            text = ""
            with suppress(prose.CutShort):  # half a passage still serves to search with
                async for draft in self._chat.reply(prompt):
                    text += draft
            return generator.ImagineResponse(text=prose.without_thoughts(text))
        writer = await self._models.writer()
        written = await writer.write({prompt: 1}, beams=1, max_tokens=_HYPOTHESIS_TOKENS)
        return generator.ImagineResponse(text=written.text)

    async def check(self, request: generator.CheckRequest) -> generator.CheckResponse:
        answer = prose.without_marks(request.answer)
        model = await self._models.nli()
        (verdict,) = await model.judge([(request.evidence, claim(request.question, answer))])
        entailment, contradiction = reversed(verdict) if is_denial(answer) else verdict
        return generator.CheckResponse(entailment=entailment, contradiction=contradiction)

    async def _write_phrase(self, request: generator.GenerateRequest) -> generator.GenerateResponse:
        writer, passages = await self._models.writer(), request.passages[: request.focus or None]
        groups = [[each] for each in passages] if request.weights else [passages]
        prompts, read = defaultdict[str, float](float), list[Hit]()
        for group, weight in zip(groups, request.weights or [1], strict=False):
            prompt = await asyncio.to_thread(build_prompt, writer, request.question, group)
            prompts[prompt.text] += weight
            read += prompt.passages
        written = await writer.write(prompts, beams=_BEAMS, max_tokens=_MAX_TOKENS)
        answer, citations = cite(request.question, written.text, read)
        return generator.GenerateResponse(
            answer=answer,
            likelihood=written.likelihood,
            citations=citations,
            passages_read=len(read),
        )
