"""The calls that get a question answered: to the reasoner, and then to the generator."""

from collections.abc import Sequence
from typing import Any

import grpc

from wikkg.v1.evidence_pb2 import FindEvidenceRequest
from wikkg.v1.gateway_pb2 import (
    ANSWERER_DELFT,
    ANSWERER_READER,
    AskRequest,
    AskResponse,
    StageNote,
    StreamAskResponse,
)
from wikkg.v1.generator_service_pb2 import (
    GenerateHypothesisRequest,
    GenerateRequest,
    VerifiedAnswer,
)
from wikkg.v1.generator_service_pb2_grpc import GeneratorServiceStub
from wikkg.v1.linker_pb2 import Mention
from wikkg.v1.reasoner_pb2 import ReasonRequest, ReasonResponse
from wikkg.v1.reasoner_pb2_grpc import ReasonerServiceStub
from wikkg.v1.retriever_pb2 import RetrieveResponse
from wikkg_gateway.question import Question

_REASONER_SHARE, _GENERATOR_SHARE = 0.4, 0.9

_NO_CANDIDATE = StageNote(
    stage="reasoner",
    reason="DELFT found no entity of the question in the collection, or no candidate answer.",
)
_NO_PASSAGE = StageNote(stage="generator", reason="No passage was found to answer from.")
_NOTHING_FOUND = "No document has anything like this."
_NOT_READ = "The passages that were found could not be read just now."


class Answerers:
    def __init__(self, reasoner: grpc.aio.Channel, generator: grpc.aio.Channel) -> None:
        self._reasoner = ReasonerServiceStub(reasoner)
        self._generator = GeneratorServiceStub(generator)

    async def answer(
        self,
        question: Question,
        request: AskRequest,
        worded: str,
        found: RetrieveResponse,
        chosen_senses: Sequence[Mention],
    ) -> AskResponse:
        """Return a reply that has only the answer, and what it rests on."""
        recipe, insisted = question.recipe, request.answerer == ANSWERER_DELFT
        reasoned, verified = ReasonResponse(), VerifiedAnswer()
        if insisted or (recipe.asks_delft and request.answerer != ANSWERER_READER):
            reasoned = await self._reason(question, worded, insisted)
        if found.passages or reasoned.candidates:
            generate = GenerateRequest(
                question=worded,
                found=found,
                context=recipe.context,
                reasoned=reasoned,
                insist_on_delft=insisted,
                encoders=question.encoders,
                chosen_senses=chosen_senses,
            )
            with question.optional("generator", _GENERATOR_SHARE):
                verified = await self._generate(question, generate)
        else:
            question.skipped.append(_NO_PASSAGE)

        question.degraded.extend(verified.degraded)
        question.explanation.passages_read.extend(verified.passages_read)
        if verified.HasField("support"):
            question.explanation.support.CopyFrom(verified.support)
        reply = AskResponse(
            answerer=verified.answerer,
            candidates=reasoned.candidates,
            confidence=verified.confidence,
            doubtful=not verified.trusted,
        )
        if verified.trusted or request.always_answer or not recipe.may_refuse:
            reply.answer = verified.answer
            reply.citations.extend(verified.citations)
            reply.conflicts.extend(verified.conflicts)
            reply.working = verified.working
        if not reply.answer:
            reply.abstained = True
            unread = _NOT_READ if found.passages else _NOTHING_FOUND
            reply.refusal_reason = verified.refusal_reason or unread
        return reply

    async def hypothesis(self, question: Question) -> str:
        with question.timed("hypothesis"):
            request = GenerateHypothesisRequest(
                question=question.text, language=question.encoders.language
            )
            return str((await self._generator.GenerateHypothesis(request)).text)

    async def _reason(self, question: Question, worded: str, insisted: bool) -> ReasonResponse:
        reasoned = ReasonResponse()
        asked = FindEvidenceRequest(
            collection=question.request.collection,
            question=worded,
            filters=question.request.filters,
            document_ids=question.request.document_ids,
        )
        with question.optional("reasoner", _REASONER_SHARE):
            request = ReasonRequest(question=asked, only_if_suited=not insisted)
            reasoned = await self._reasoner.Reason(request)
            if insisted and not reasoned.candidates:
                question.skipped.append(_NO_CANDIDATE)
        return reasoned

    async def _generate(self, question: Question, request: GenerateRequest) -> VerifiedAnswer:
        call: Any = self._generator.Generate(request)
        verified = VerifiedAnswer()
        try:
            async for part in call:
                if part.draft and question.tell:
                    question.tell(StreamAskResponse(draft=part.draft))
                verified = part.verified
        finally:
            call.cancel()
        return verified
