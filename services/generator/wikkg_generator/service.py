"""The generator's calls."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager

from wikkg.errors import FailedPrecondition
from wikkg.v1 import generator_service_pb2 as generator
from wikkg.v1.generator_service_pb2 import GenerateRequest, GenerateResponse
from wikkg_generator import choice, routing
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.registry import ANSWERERS
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.replies import verdict
from wikkg_generator.verification.verifier import verify
from wikkg_runtime.models import CachedEmbedder, Models
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.analysers import ENGLISH


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    answerers = [kind(settings, models) for kind in ANSWERERS]
    servicer = GeneratorServicer(models, answerers)
    handlers = handlers_of(servicer, *generator.DESCRIPTOR.services_by_name.values())
    usual = [it for it in answerers if it.answers_alone and it.writes(ENGLISH)] or [
        it for it in answerers if not it.answers_alone
    ]

    async def probe() -> None:
        for answerer in usual:
            await answerer.probe()

    try:
        yield Service(handlers, [*(answerer.load for answerer in usual), models.nli], probe)
    finally:
        for answerer in answerers:
            await answerer.aclose()


class GeneratorServicer:
    def __init__(self, models: Models, answerers: Sequence[Answerer]) -> None:
        self._models, self._answerers = models, answerers
        self._embedder = CachedEmbedder(models, models.settings.table_embedder, hosted=True)

    async def generate(self, request: GenerateRequest) -> AsyncIterator[GenerateResponse]:
        inquiry, judged = await Inquiry.open(request, self._models, self._embedder), []
        if routing.needs_reader(request) and inquiry.extracts:
            async with aclosing(choice.proposals(inquiry, self._answerers)) as parts:
                async for part in parts:
                    if isinstance(part, str):
                        yield GenerateResponse(draft=part)
                    else:
                        judged.append(part)
        chosen = choice.best_of(judged)
        if reasoned := routing.delft_proposal(request, chosen.proposal if chosen else None):
            by_graph = await verify(inquiry, reasoned)
            # It does not displace an answer that can be given with one that cannot.
            chosen = chosen if chosen and chosen.is_trusted > by_graph.is_trusted else by_graph
        yield GenerateResponse(verified=verdict(inquiry, chosen))

    async def generate_hypothesis(
        self, request: generator.GenerateHypothesisRequest
    ) -> generator.GenerateHypothesisResponse:
        for answerer in self._answerers:
            if answerer.writes(request.language):
                text = await answerer.hypothesis(request.question)
                return generator.GenerateHypothesisResponse(text=text)
        raise FailedPrecondition("HyDE needs a model that writes this language. Set llm_url.")
