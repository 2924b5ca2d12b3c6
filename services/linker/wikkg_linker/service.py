"""The linker's call, and its calls to kg and the retriever."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import grpc

from wikkg.v1 import linker_pb2 as linker
from wikkg.v1.kg_pb2 import GetNeighboursRequest, LookupNamesRequest, Neighbour
from wikkg.v1.kg_pb2_grpc import KgServiceStub
from wikkg.v1.retriever_pb2 import CountMentionsRequest, Topic, TopicPair
from wikkg.v1.retriever_pb2_grpc import RetrieverServiceStub
from wikkg_linker.expansion import Expander
from wikkg_linker.linker import link
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Counts, Lookup
from wikkg_runtime.calling import connect
from wikkg_runtime.models import Models
from wikkg_runtime.serving import Service, handlers_of
from wikkg_runtime.settings import Settings

_NEIGHBOURS = 8


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    async with (
        connect("kg service", settings.kg_address) as kg,
        connect("retriever", settings.retriever_address) as retriever,
    ):
        servicer = LinkerServicer(RemoteGraph(kg), retriever, models)
        handlers = handlers_of(servicer, *linker.DESCRIPTOR.services_by_name.values())
        yield Service(handlers, [models.embedder, models.nli])


class RemoteGraph:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._kg = KgServiceStub(channel)

    async def lookup(self, names: Sequence[str]) -> Lookup:
        reply = await self._kg.LookupNames(LookupNamesRequest(names=names))
        return Lookup({senses.name: senses.items for senses in reply.senses}, reply.graph_empty)

    async def neighbours(self, ids: Sequence[str]) -> Sequence[Neighbour]:
        if not ids:
            return []
        request = GetNeighboursRequest(ids=dict.fromkeys(ids), limit=_NEIGHBOURS)
        return (await self._kg.GetNeighbours(request)).neighbours


class RemoteCorpus:
    """The collection of one request, under that request's filters."""

    def __init__(self, channel: grpc.aio.Channel, request: linker.AnalyseRequest) -> None:
        self._retriever, self._request = RetrieverServiceStub(channel), request

    async def count(self, pairs: Sequence[tuple[str, str]]) -> Counts:
        names = list(dict.fromkeys(name for pair in pairs for name in pair))
        places = {name: index for index, name in enumerate(names)}
        reply = await self._retriever.CountMentions(
            CountMentionsRequest(
                collection=self._request.collection,
                filters=self._request.filters,
                topics=[Topic(names=[name]) for name in names],
                pairs=[TopicPair(first=places[a], second=places[b]) for a, b in pairs],
            )
        )
        alone = dict(zip(names, reply.topics, strict=True))
        return Counts(reply.passages, alone, dict(zip(pairs, reply.pairs, strict=True)))


class LinkerServicer:
    def __init__(self, graph: RemoteGraph, retriever: grpc.aio.Channel, models: Models) -> None:
        self._graph, self._retriever = graph, retriever
        self._similarities = Similarities(models)
        self._expander = Expander(graph, self._similarities, models)

    async def analyse(self, request: linker.AnalyseRequest) -> linker.AnalyseResponse:
        mentions, graph_empty = await link(request.text, self._graph, self._similarities)
        reply = linker.AnalyseResponse(
            mentions=[mention.message() for mention in mentions], graph_empty=graph_empty
        )
        if request.collection:
            expansions = await self._expander.expand(
                request.text,
                mentions,
                RemoteCorpus(self._retriever, request),
                paper=request.pipeline == linker.PIPELINE_PAPER,
                nli=not request.no_nli,
            )
            reply.expansions.extend(expansions)
        return reply
