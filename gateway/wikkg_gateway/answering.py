"""Has a question answered: by DELFT, by the reader, or by whichever is likelier to be right."""

from collections.abc import Sequence

import grpc

from wikkg.v1.evidence_pb2 import FindEvidenceRequest
from wikkg.v1.gateway_pb2 import (
    ANSWERER_DELFT,
    ANSWERER_READER,
    AskRequest,
    AskResponse,
    StageNote,
)
from wikkg.v1.generator_pb2 import GenerateRequest, GenerateResponse
from wikkg.v1.generator_pb2_grpc import GeneratorServiceStub
from wikkg.v1.linker_pb2 import Expansion
from wikkg.v1.reasoner_pb2 import ReasonRequest, ReasonResponse
from wikkg.v1.reasoner_pb2_grpc import ReasonerServiceStub
from wikkg.v1.retriever_pb2 import Hit
from wikkg_gateway import rewriting, routing
from wikkg_gateway.question import Question
from wikkg_gateway.reading import choose_passages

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
        passages: Sequence[Hit],
    ) -> AskResponse:
        """Return a reply that has only the answer, and what it rests on."""
        worded = _as_worded(question, expansions, passages)
        insisted = request.answerer == ANSWERER_DELFT
        reasoned = ReasonResponse()
        if insisted or not (request.answerer == ANSWERER_READER or question.as_published):
            reasoned = await self._reason(question, worded, insisted)
        best = next(iter(reasoned.candidates), None)
        if best and (insisted or routing.needs_no_reader(reasoned)):
            return _by_delft(reasoned)
        written = await self._read(question, worded, passages)
        if best and routing.beats_reader(reasoned, written):
            return _by_delft(reasoned)
        trusted = written.citations or request.always_answer or question.as_published
        answer = written.answer if trusted else ""
        return AskResponse(
            answer=answer,
            abstained=not answer,
            confidence=written.likelihood if answer else 0,
            answerer="reader" if written.passages_read else "",
            citations=written.citations,
            candidates=reasoned.candidates,
        )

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
        if not question.as_published:
            passages = choose_passages(passages)
        with question.optional("generator", _GENERATOR_SHARE):
            request = GenerateRequest(question=worded, passages=passages)
            written = await self._generator.Generate(request)
        read = passages[: written.passages_read]
        question.explanation.passages_read.extend(each.passage_id for each in read)
        return written


def _by_delft(reasoned: ReasonResponse) -> AskResponse:
    best = reasoned.candidates[0]
    return AskResponse(
        answer=best.name,
        confidence=best.probability,
        answerer="delft",
        citations=reasoned.citations,
        candidates=reasoned.candidates,
    )


def _as_worded(question: Question, expansions: Sequence[Expansion], passages: Sequence[Hit]) -> str:
    if question.as_published:
        return rewriting.appended(question.text, expansions)
    if not passages:
        return question.text
    return rewriting.in_the_words_of(passages[0], question.text, expansions)
