"""The generator's calls."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager

from wikkg.errors import InvalidArgument, WikKGError
from wikkg.v1 import generator_service_pb2 as generator
from wikkg.v1.generator_service_pb2 import GenerateRequest, GenerateResponse, VerifiedAnswer
from wikkg_generator import routing
from wikkg_generator.answerers.protocol import Answerer, Proposal
from wikkg_generator.answerers.registry import ANSWERERS
from wikkg_generator.verification import confidence
from wikkg_generator.verification.entailment import entailment
from wikkg_generator.verification.support import support_of
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.analysers import ENGLISH, is_english


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    answerers = [kind(settings, models) for kind in ANSWERERS]
    servicer = GeneratorServicer(models, answerers)
    handlers = handlers_of(servicer, *generator.DESCRIPTOR.services_by_name.values())
    usual = servicer.answerer_for(ENGLISH)
    try:
        yield Service(handlers, [usual.load, models.nli], usual.probe)
    finally:
        for answerer in answerers:
            await answerer.aclose()


class GeneratorServicer:
    def __init__(self, models: Models, answerers: Sequence[Answerer]) -> None:
        self._models, self._answerers = models, answerers

    def answerer_for(self, language: str) -> Answerer:
        return next(answerer for answerer in self._answerers if answerer.serves(language))

    async def generate(self, request: GenerateRequest) -> AsyncIterator[GenerateResponse]:
        verified, read = VerifiedAnswer(), Proposal()
        if routing.needs_reader(request):
            with _optional("generator", verified):
                answerer = self.answerer_for(request.encoders.language)
                async with aclosing(answerer.propose(request)) as parts:
                    async for part in parts:
                        if isinstance(part, str):
                            yield GenerateResponse(draft=part)
                        else:
                            read = part
        chosen = routing.choose(request, read)
        verified.answer, verified.answerer = chosen.answer, chosen.answerer
        verified.citations.extend(chosen.citations)
        verified.passages_read.extend(passage.passage_id for passage in read.passages_read)
        if chosen.citations or chosen.answerer == "delft":
            await self._verify(request, chosen, verified)
        yield GenerateResponse(verified=verified)

    async def generate_hypothesis(
        self, request: generator.GenerateHypothesisRequest
    ) -> generator.GenerateHypothesisResponse:
        text = await self.answerer_for(request.language).hypothesis(request.question)
        return generator.GenerateHypothesisResponse(text=text)

    async def _verify(
        self, request: GenerateRequest, proposal: Proposal, verified: VerifiedAnswer
    ) -> None:
        support, evidence = support_of(request, proposal)
        if is_english(request.encoders.language):
            with _optional("check", verified):
                model = await self._models.nli()
                verdict = await entailment(model, request.question, proposal.answer, evidence)
                support.entailment, support.contradiction = verdict
        verified.support.CopyFrom(support)
        verified.confidence, doubtful = confidence.judge(proposal.answerer, support)
        verified.trusted = not doubtful


@contextmanager
def _optional(step: str, verified: VerifiedAnswer) -> Iterator[None]:
    """DELFT can answer without the reader, and an answer can be judged without NLI."""
    try:
        with stage(step):
            yield
    except InvalidArgument:
        raise  # the request is at fault, not the step
    except WikKGError as error:
        verified.degraded.add(stage=step, reason=str(error))
