"""The generator's call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg.v1 import generator_pb2 as generator
from wikkg_generator.citations import cite
from wikkg_generator.prompt import build_prompt
from wikkg_runtime.models import Models
from wikkg_runtime.serving import Service, handlers_of
from wikkg_runtime.settings import Settings

# As in WikKG-RAG.
_BEAMS = 5
_MAX_TOKENS = 256


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    services = generator.DESCRIPTOR.services_by_name.values()
    handlers = handlers_of(GeneratorServicer(models), *services)
    yield Service(handlers, [models.writer], lambda: models.probe("generator"))


class GeneratorServicer:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def generate(self, request: generator.GenerateRequest) -> generator.GenerateResponse:
        writer = await self._models.writer()
        prompt = await asyncio.to_thread(build_prompt, writer, request.question, request.passages)
        written = await writer.write(prompt.text, beams=_BEAMS, max_tokens=_MAX_TOKENS)
        answer, citations = cite(request.question, written.text, prompt.passages)
        return generator.GenerateResponse(
            answer=answer,
            likelihood=written.likelihood,
            citations=citations,
            passages_read=len(prompt.passages),
        )
