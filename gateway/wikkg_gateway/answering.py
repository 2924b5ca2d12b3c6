"""Has a question answered, by DELFT or by the reader, and withholds an answer that is doubtful."""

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
    Support,
)
from wikkg.v1.generator_pb2 import CheckRequest, GenerateRequest, GenerateResponse, ImagineRequest
from wikkg.v1.generator_pb2_grpc import GeneratorServiceStub
from wikkg.v1.linker_pb2 import PIPELINE_REPLUG, Expansion
from wikkg.v1.reasoner_pb2 import ReasonRequest, ReasonResponse
from wikkg.v1.reasoner_pb2_grpc import ReasonerServiceStub
from wikkg.v1.retriever_pb2 import Hit, RetrieveResponse
from wikkg_gateway import confidence, rewrites, routing
from wikkg_gateway.question import Question
from wikkg_gateway.reading import choose_passages, ensemble_weights
from wikkg_gateway.support import delfts_support, readers_support

_REASONER_SHARE, _GENERATOR_SHARE = 0.4, 0.9

_NO_CANDIDATE = StageNote(
    stage="reasoner",
    reason="DELFT found no entity of the question in the collection, or no candidate answer.",
)
_NO_PASSAGE = StageNote(stage="generator", reason="No passage was found to answer from.")


class Answerers:
    def __init__(self, reasoner: grpc.aio.Channel, generator: grpc.aio.Channel) -> None:
        self._reasoner = ReasonerServiceStub(reasoner)
        self._generator = GeneratorServiceStub(generator)

    async def answer(
        self,
        question: Question,
        request: AskRequest,
        expansions: Sequence[Expansion],
        found: RetrieveResponse,
    ) -> AskResponse:
        """Return a reply that has only the answer, and what it rests on."""
        worded = _as_worded(question, expansions, found.passages)
        insisted = request.answerer == ANSWERER_DELFT
        reasoned, written = ReasonResponse(), GenerateResponse()
        if insisted or not (request.answerer == ANSWERER_READER or question.as_published):
            reasoned = await self._reason(question, worded, insisted)
        best = next(iter(reasoned.candidates), None)
        by_delft = best and (insisted or routing.needs_no_reader(reasoned))
        if not by_delft:
            written = await self._read(question, worded, found.passages)

        reply = AskResponse(candidates=reasoned.candidates, doubtful=True)
        if best and (by_delft or routing.beats_reader(reasoned, written)):
            reply.answer, reply.answerer = best.name, "delft"
            reply.citations.extend(reasoned.citations)
            support, evidence = delfts_support(worded, best.name, reasoned.citations, found)
            support.likelihood = best.probability
            await self._judge(question, worded, reply, support, evidence)
        elif written.passages_read:
            reply.answer, reply.answerer = written.answer, "reader"
            reply.citations.extend(written.citations)
            for cited in written.citations[:1]:
                support, evidence = readers_support(worded, written.answer, cited, found)
                if written.HasField("likelihood"):
                    support.likelihood = written.likelihood
                await self._judge(question, worded, reply, support, evidence)

        if reply.doubtful and not (request.always_answer or question.as_published):
            reply.ClearField("answer")
            reply.ClearField("citations")
        reply.abstained = not reply.answer
        return reply

    async def imagine(self, question: Question) -> str:
        with question.timed("hypothesis"):
            imagined = await self._generator.Imagine(ImagineRequest(question=question.text))
        return str(imagined.text)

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

    async def _read(
        self, question: Question, worded: str, passages: Sequence[Hit]
    ) -> GenerateResponse:
        written = GenerateResponse()
        if not passages:
            question.skipped.append(_NO_PASSAGE)
            return written
        request = GenerateRequest(question=worded, passages=passages)
        if question.request.pipeline == PIPELINE_REPLUG:
            request.weights.extend(ensemble_weights(passages))
        elif not question.as_published:
            chosen = choose_passages(passages)
            request.passages.sort(key=[*chosen, *passages].index)
            request.focus = len(chosen)
        with question.optional("generator", _GENERATOR_SHARE):
            written = await self._generate(question, request)
        read = request.passages[: written.passages_read]
        question.explanation.passages_read.extend(each.passage_id for each in read)
        return written

    async def _generate(self, question: Question, request: GenerateRequest) -> GenerateResponse:
        if not question.tell:
            return await self._generator.Generate(request)
        call: Any = self._generator.StreamGenerate(request)
        written = GenerateResponse()
        try:
            async for part in call:
                if part.draft:
                    question.tell(StreamAskResponse(draft=part.draft))
                written = part.written
        finally:
            call.cancel()
        return written

    async def _judge(
        self, question: Question, worded: str, reply: AskResponse, support: Support, evidence: str
    ) -> None:
        with question.optional("check", _GENERATOR_SHARE):
            request = CheckRequest(question=worded, answer=reply.answer, evidence=evidence)
            checked = await self._generator.Check(request)
            support.entailment, support.contradiction = checked.entailment, checked.contradiction
        question.explanation.support.CopyFrom(support)
        reply.confidence, reply.doubtful = confidence.judge(reply.answerer, support)


def _as_worded(question: Question, expansions: Sequence[Expansion], passages: Sequence[Hit]) -> str:
    if question.as_published:
        return rewrites.appended(question.text, expansions)
    if not passages:
        return question.text
    return rewrites.in_the_words_of(passages[0], question.text, expansions)
