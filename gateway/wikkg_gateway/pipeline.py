"""The method: understand the question, retrieve, and answer."""

import asyncio
import copy
import logging
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple, TypeVar

import grpc
from opentelemetry import trace

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.collection_pb2 import Encoders
from wikkg.v1.gateway_pb2 import (
    AskRequest,
    AskResponse,
    LinkRequest,
    LinkResponse,
    SearchRequest,
    SearchResponse,
    StageNote,
    StreamAskResponse,
)
from wikkg.v1.linker_pb2 import AnalyseRequest, AnalyseResponse
from wikkg.v1.linker_pb2_grpc import LinkerServiceStub
from wikkg.v1.retriever_pb2 import (
    CHANNEL_BM25,
    GetEncodersRequest,
    RetrieveRequest,
    RetrieveResponse,
    ScorePassagesRequest,
)
from wikkg.v1.retriever_pb2_grpc import RetrieverServiceStub
from wikkg_gateway import merging
from wikkg_gateway.answers import Answerers
from wikkg_gateway.conversation import resolve
from wikkg_gateway.limits import check_query
from wikkg_gateway.question import Question, Tell
from wikkg_runtime.observability import telemetry
from wikkg_runtime.settings import ENGLISH_ONLY, Settings
from wikkg_runtime.text.analysers import UNDETERMINED, analyser_for, is_english
from wikkg_runtime.text.languages import is_in_latin
from wikkg_runtime.text.words import respelt

log = logging.getLogger("wikkg.gateway")

Reply = TypeVar("Reply", SearchResponse, AskResponse)

_TOP_K = 10
# Whatever the caller's top_k, so that it moves neither the answer nor its confidence.
_HITS_FOR_AN_ANSWER = 10
_LINKER_SHARE = 0.4

_STILL_ENCODING = "Some documents are still being encoded, and may have it in other words."
_NO_GRAPH = StageNote(
    stage="linker",
    reason="No knowledge graph has been imported. With one, a question can call a thing by "
    "another name than your documents do. `wikkg kg fetch` gets what they need from Wikidata, and "
    "`wikkg kg import FILE` reads a dump or your own glossary.",
)


class Search(NamedTuple):
    question: Question
    analysis: AnalyseResponse
    found: RetrieveResponse


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        linker: grpc.aio.Channel,
        retriever: grpc.aio.Channel,
        answerers: Answerers,
    ) -> None:
        self._settings = settings
        self._linker = LinkerServiceStub(linker)
        self._retriever = RetrieverServiceStub(retriever)
        self._answerers = answerers
        # Asking first would cost each search a call, so they are checked against its reply.
        self._known_encoders: dict[str, Encoders] = {}

    async def search(self, request: SearchRequest) -> SearchResponse:
        searches = await self._search_each(request.query, request)
        return _with_findings(SearchResponse(), await self._joined(searches))

    async def ask(self, request: AskRequest, tell: Tell | None = None) -> AskResponse:
        searches = await self._search_each(request.question, request, tell)
        question, analysis, found = search = await self._joined(searches)
        if tell:
            tell(StreamAskResponse(found=_with_findings(SearchResponse(), search)))
        read = RetrieveResponse(
            hits=found.hits[:_HITS_FOR_AN_ANSWER],
            passages=found.passages[:_HITS_FOR_AN_ANSWER],
            query_vectors=found.query_vectors,
            sources=found.sources,
        )
        if len(searches) > 1:
            # An answerer reads one language, which is that of the best passage.
            language = analyser_for(question.encoders.language).language
            readable = {
                name: it.found
                for name, it in searches.items()
                if analyser_for(it.question.encoders.language).language == language
            }
            read = merging.to_read(readable, _HITS_FOR_AN_ANSWER)
        worded = question.recipe.for_answer(question.text, analysis, read.passages)
        worded = respelt(worded, {fix.typed: fix.spelling for fix in found.corrections})
        chosen = [mention for mention in analysis.mentions if mention.pinned]
        reply = await self._answerers.answer(question, request, worded, read, chosen)
        if len(searches) > 1:
            merging.restore_ids(reply, question.request.collection)
        if reply.abstained and found.HasField("encoding"):
            reply.refusal_reason += f" {_STILL_ENCODING}"
        return _with_findings(reply, search)

    async def stream_ask(self, request: AskRequest) -> AsyncIterator[StreamAskResponse]:
        parts: asyncio.Queue[StreamAskResponse | None] = asyncio.Queue()
        asking = asyncio.create_task(self.ask(request, parts.put_nowait))
        asking.add_done_callback(lambda _: parts.put_nowait(None))
        try:
            while part := await parts.get():
                yield part
            yield StreamAskResponse(answered=await asking)
        finally:
            asking.cancel()

    async def link(self, request: LinkRequest) -> LinkResponse:
        check_query(self._settings, request.text)
        analyse = AnalyseRequest(
            text=request.text,
            collection=request.collection,
            senses=request.senses,
            filters=request.filters,
        )
        if request.collection:
            analyse.language = (await self._encoders(request.collection)).language
        analysis = await self._linker.Analyse(analyse)
        return LinkResponse(
            mentions=analysis.mentions,
            expansions=analysis.expansions,
            skipped=[_NO_GRAPH] if analysis.graph_empty else [],
            trace_id=telemetry.trace_id(),
        )

    async def _search_each(
        self, text: str, request: SearchRequest | AskRequest, tell: Tell | None = None
    ) -> dict[str, Search]:
        searches = {}
        for collection in dict.fromkeys([request.collection, *request.other_collections]):
            own = copy.copy(request)
            own.collection = collection
            if collection != request.collection:  # a glossary's ids hold in its collection alone
                own.senses[:] = [id for id in request.senses if id.startswith("Q")]
            searches[collection] = await self._search_one(text, own, tell)
        return searches

    async def _search_one(
        self, text: str, request: SearchRequest | AskRequest, tell: Tell | None
    ) -> Search:
        check_query(self._settings, text, request.top_k)
        if known := self._known_encoders.get(request.collection):
            try:
                search = await self._search_by(known, text, request, tell)
                if search.found.encoders == known:
                    return search
            except FailedPrecondition:
                if await self._encoders(request.collection) == known:
                    raise
        return await self._search_by(await self._encoders(request.collection), text, request, tell)

    async def _search_by(
        self, encoders: Encoders, text: str, request: SearchRequest | AskRequest, tell: Tell | None
    ) -> Search:
        question = self._accept(copy.copy(encoders), text, copy.copy(request), tell)
        analysis, is_asked = await self._understand(question), isinstance(request, AskRequest)
        depth = max(question.top_k, _HITS_FOR_AN_ANSWER * is_asked)
        with_sources = is_asked and question.recipe.may_refuse
        found = await self._retrieve(question, analysis, depth, with_sources)
        return Search(question, analysis, found)

    async def _joined(self, searches: Mapping[str, Search]) -> Search:
        """Return the search that found the best passage, with what they all found."""
        first, *others = searches.values()
        if not others:
            return first
        is_mixed = not all(is_english(it.question.encoders.language) for it in searches.values())
        scores = {}
        for name, (question, _, found) in searches.items():
            request = ScorePassagesRequest(
                query=respelt(question.text, {it.typed: it.spelling for it in found.corrections}),
                passages=merging.to_score(found),
                multilingual=is_mixed,
            )
            with question.timed("retriever"):
                scores[name] = (await self._retriever.ScorePassages(request)).scores
        found = merging.merged({name: it.found for name, it in searches.items()}, scores)
        best = searches[found.hits[0].collection] if found.hits else first
        for other in (it.question for it in searches.values() if it is not best):
            best.question.explanation.times.extend(other.explanation.times)
            best.question.degraded += [
                it for it in other.degraded if it not in best.question.degraded
            ]
        best.question.explanation.candidates = found.candidates
        found.corrections.extend(best.found.corrections)
        return best._replace(found=found)

    def _accept(
        self, encoders: Encoders, text: str, request: SearchRequest | AskRequest, tell: Tell | None
    ) -> Question:
        top_k = request.top_k or min(_TOP_K, self._settings.max_top_k)
        if is_english(encoders.language) and not is_in_latin(text):
            # It can only be meant for the odd foreign document, which English models cannot read.
            encoders.language = UNDETERMINED
            if encoders.dense in ENGLISH_ONLY and not request.channels:
                request.channels.append(CHANNEL_BM25)
        text, context = resolve(text, request.history, encoders.language)
        question = Question(
            text, request, encoders, top_k, self._settings.stage_timeout_seconds, tell, context
        )
        if request.senses and (request.no_expand or not question.recipe.takes_senses):
            raise InvalidArgument(
                "Senses can be chosen only in the default pipeline, with expansion."
            )
        if self._settings.log_user_text:
            trace.get_current_span().set_attribute("wikkg.query", text)
            log.info("Query of %s: %r", request.collection, text)
        return question

    async def _encoders(self, collection: str) -> Encoders:
        reply = await self._retriever.GetEncoders(GetEncodersRequest(collection=collection))
        self._known_encoders[collection] = reply.encoders
        return reply.encoders

    async def _understand(self, question: Question) -> AnalyseResponse:
        request, analysis = question.request, AnalyseResponse()
        if not request.no_expand and (rule := question.recipe.expansion) is not None:
            analyse = AnalyseRequest(
                text=question.text,
                collection=request.collection,
                filters=request.filters,
                rule=rule,
                no_nli=request.no_nli,
                senses=request.senses,
                language=question.encoders.language,
            )
            with question.optional("linker", _LINKER_SHARE):
                analysis = await self._linker.Analyse(analyse)
        if analysis.graph_empty:
            question.skipped.append(_NO_GRAPH)
        return analysis

    async def _retrieve(
        self, question: Question, analysis: AnalyseResponse, depth: int, with_sources: bool = False
    ) -> RetrieveResponse:
        request, recipe = question.request, question.recipe
        retrieve = recipe.for_search(question.text, analysis)
        if recipe.adds_hypothesis:
            retrieve.query += f" {await self._answerers.hypothesis(question)}"
        stages = request.tuning.stages or recipe.stages
        no_hop = request.no_hop or (len(set(request.channels)) == 1 and not request.tuning.stages)
        retrieve.MergeFrom(
            RetrieveRequest(
                collection=request.collection,
                top_k=depth,
                filters=request.filters,
                channels=request.channels or recipe.channels,
                top_passages=depth,
                sourced_passages=_HITS_FOR_AN_ANSWER * with_sources,
                fusion=recipe.fusion,
                context=question.context,
                tuning=request.tuning,
                document_ids=request.document_ids,
                match_spellings=recipe.matches_spellings and not request.no_expand,
                collapse=recipe.collapses and not request.no_collapse,
            )
        )
        retrieve.tuning.stages[:] = [name for name in stages if not (name == "hops" and no_hop)]
        with question.timed("retriever"):
            found = await self._retriever.Retrieve(retrieve)
        question.explanation.readings.add(text=retrieve.query, weight=1)
        for variant in retrieve.variants:
            question.explanation.readings.add(text=variant.text, weight=variant.weight)
        question.explanation.context.extend(retrieve.context)
        question.explanation.candidates = found.candidates
        return found


def _with_findings(reply: Reply, search: Search) -> Reply:
    question, analysis, found = search
    reply.resolved_question = question.text
    reply.hits.extend(found.hits[: question.top_k])
    reply.passages.extend(found.passages[: question.top_k])
    reply.corrections.extend(found.corrections)
    if found.HasField("encoding"):
        reply.encoding.CopyFrom(found.encoding)
    reply.mentions.extend(analysis.mentions)
    reply.expansions.extend(analysis.expansions)
    reply.degraded.extend(question.degraded)
    reply.skipped.extend(question.skipped)
    reply.explanation.CopyFrom(question.explanation)
    reply.trace_id = telemetry.trace_id()
    return reply
