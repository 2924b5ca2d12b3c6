"""The linker's call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg.v1 import linker_pb2 as linker
from wikkg.v1.kg_pb2 import ConsultGraphRequest
from wikkg.v1.kg_pb2_grpc import KgServiceStub
from wikkg.v1.retriever_pb2 import ConsultCollectionRequest
from wikkg.v1.retriever_pb2_grpc import RetrieverServiceStub
from wikkg_linker.expansion import Expander
from wikkg_linker.linker import link
from wikkg_linker.remote import RemoteCorpus, RemoteGraph
from wikkg_linker.similarity import Similarities
from wikkg_linker.spans import Text
from wikkg_runtime.models import CachedEmbedder, Models
from wikkg_runtime.rpc.channels import Channel, connect
from wikkg_runtime.rpc.consultations import Consultation
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.analysers import is_english


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    async with (
        connect("kg service", settings.kg_address, settings) as kg,
        connect("retriever", settings.retriever_address, settings) as retriever,
    ):
        servicer = LinkerServicer(kg, retriever, models, settings.similarity_instruction)
        handlers = handlers_of(servicer, *linker.DESCRIPTOR.services_by_name.values())
        yield Service(handlers, [models.embedder, models.nli], lambda: models.probe("nli"))


class LinkerServicer:
    def __init__(self, kg: Channel, retriever: Channel, models: Models, instruction: str) -> None:
        self._kg, self._retriever = KgServiceStub(kg), RetrieverServiceStub(retriever)
        self._models = models
        self._similarities = Similarities(CachedEmbedder(models), instruction)

    async def analyse(self, request: linker.AnalyseRequest) -> linker.AnalyseResponse:
        async with (
            Consultation(self._kg.ConsultGraph, ConsultGraphRequest) as kg,
            Consultation(self._retriever.ConsultCollection, ConsultCollectionRequest) as retriever,
        ):
            return await self._analyse(request, kg, retriever)

    async def _analyse(
        self, request: linker.AnalyseRequest, kg: Consultation, retriever: Consultation
    ) -> linker.AnalyseResponse:
        # The names in the graph are English, and so are the models that weigh them.
        in_english = is_english(request.language)
        text, graph = Text(request.text), RemoteGraph(kg, request.collection, in_english)
        similarities = self._similarities if in_english else Similarities(None)
        corpus = RemoteCorpus(retriever, request) if request.collection else None
        mentions, graph_empty = await link(text, graph, similarities, corpus, request.senses)
        mentions = [mention for mention in mentions if in_english or mention.found.is_term]
        expander = Expander(graph, similarities, self._models)
        rules = {linker.EXPANSION_RULE_NEIGHBOURS: expander.by_neighbours}
        expand = rules.get(request.rule, expander.by_need)
        return linker.AnalyseResponse(
            mentions=[mention.message() for mention in mentions],
            expansions=await expand(text, mentions, corpus, nli=in_english and not request.no_nli)
            if corpus
            else [],
            graph_empty=graph_empty,
        )
