"""The retriever's calls."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from wikkg.errors import InvalidArgument, WikKGError
from wikkg.v1 import collection_pb2 as collection
from wikkg.v1 import evidence_pb2 as evidence
from wikkg.v1 import retriever_pb2 as retriever
from wikkg_retriever.collections import CollectionServicer
from wikkg_retriever.evidence.graph import find_evidence, read_openings
from wikkg_retriever.ingest.catalogue import Catalogue
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ingest.filler import Filler
from wikkg_retriever.ingest.indexer import Indexer
from wikkg_retriever.ranking.comparison import score_passages
from wikkg_retriever.records import EncoderNames
from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.search import Searcher
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.factory import open_store
from wikkg_retriever.stores.protocols import Store, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.rpc.consultations import answer_each
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.languages import require_english
from wikkg_runtime.text.words import name_key

log = logging.getLogger("wikkg.retriever")


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    store = open_store(settings)
    catalogue, filler = Catalogue(store, models, settings), Filler(store, models)
    collections = CollectionServicer(store, catalogue, filler)
    handlers = handlers_of(collections, collection.DESCRIPTOR.services_by_name["CollectionService"])
    handlers |= handlers_of(
        RetrieverServicer(store, models, catalogue, filler),
        retriever.DESCRIPTOR.services_by_name["RetrieverService"],
    )
    handlers |= handlers_of(EvidenceServicer(store), *evidence.DESCRIPTOR.services_by_name.values())

    def load_index(name: str) -> EncoderNames:
        with store.view(name, ()) as view:
            return view.encoders

    async def load_collections() -> None:
        for name in await asyncio.to_thread(store.names):
            try:
                encoders = await asyncio.to_thread(load_index, name)
                await Encoder.load(models, encoders, exact=store.is_attached(name))
                filler.resume(name)
            except WikKGError as error:  # the other collections can still be searched
                log.warning("The collection %s cannot be searched: %s", name, error)

    try:
        yield Service(
            handlers,
            [load_collections],
            lambda: asyncio.to_thread(store.names),
            spare_bytes=settings.max_file_mb * 1_000_000 + settings.max_document_bytes,
        )
    finally:
        await filler.aclose()
        store.close()


class RetrieverServicer:
    def __init__(
        self, store: WithAttached, models: Models, catalogue: Catalogue, filler: Filler
    ) -> None:
        self._filler = filler
        self._store, self._models, self._catalogue = store, models, catalogue
        self._indexer, self._searcher = Indexer(store, models), Searcher(store, models)

    async def upsert(self, request: retriever.UpsertRequest) -> retriever.UpsertResponse:
        documents = list(request.documents)
        self._store.refuse_if_attached(request.collection)
        notice = await self._catalogue.adopt_language(request.collection, documents)
        with self._filler.writing(request.collection):
            statuses = await self._indexer.upsert(
                request.collection, documents, request.replace, request.originals
            )
        if notice:
            statuses[0].notice = notice
        return retriever.UpsertResponse(statuses=statuses)

    async def get_encoders(
        self, request: retriever.GetEncodersRequest
    ) -> retriever.GetEncodersResponse:
        names = await asyncio.to_thread(self._store.encoders, request.collection)
        return retriever.GetEncodersResponse(encoders=names.message())

    async def retrieve(self, request: retriever.RetrieveRequest) -> retriever.RetrieveResponse:
        return await self._searcher.retrieve(request)

    async def score_passages(
        self, request: retriever.ScorePassagesRequest
    ) -> retriever.ScorePassagesResponse:
        return retriever.ScorePassagesResponse(scores=await score_passages(self._models, request))

    def consult_collection(
        self, requests: AsyncIterator[retriever.ConsultCollectionRequest]
    ) -> AsyncIterator[retriever.ConsultCollectionResponse]:
        return answer_each(self, requests, retriever.ConsultCollectionResponse)

    async def count_mentions(
        self, request: retriever.CountMentionsRequest
    ) -> retriever.CountMentionsResponse:
        pairs = [(pair.first, pair.second) for pair in request.pairs]
        if max(map(max, pairs), default=-1) >= len(request.topics):
            raise InvalidArgument("A pair must point at two of the topics.")

        def count() -> retriever.CountMentionsResponse:
            with self._store.view(request.collection, request.filters) as view:
                terms_of = partial(phrase, analyser=view.encoders.analyser)
                topics = [list(map(terms_of, topic.names)) for topic in request.topics]
                alone, together = view.count(topics, pairs)
                size = view.size
            return retriever.CountMentionsResponse(passages=size, topics=alone, pairs=together)

        return await until_fresh(lambda: asyncio.to_thread(count))

    async def lookup_acronyms(
        self, request: retriever.LookupAcronymsRequest
    ) -> retriever.LookupAcronymsResponse:
        def look_up() -> retriever.LookupAcronymsResponse:
            with self._store.view(request.collection, request.filters) as view:
                found = view.acronyms([name_key(name) for name in request.names])
            return retriever.LookupAcronymsResponse(acronyms=found)

        return await until_fresh(lambda: asyncio.to_thread(look_up))


class EvidenceServicer:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def find_evidence(
        self, request: evidence.FindEvidenceRequest
    ) -> evidence.FindEvidenceResponse:
        def find() -> evidence.FindEvidenceResponse:
            with self._store.view(
                request.collection, request.filters, request.document_ids
            ) as view:
                require_english(view.encoders.language, "DELFT")
                return find_evidence(view, request.question)

        return await until_fresh(lambda: asyncio.to_thread(find))

    async def get_openings(
        self, request: evidence.GetOpeningsRequest
    ) -> evidence.GetOpeningsResponse:
        def read() -> evidence.GetOpeningsResponse:
            with self._store.view(request.collection, request.filters) as view:
                return read_openings(view, request.document_ids)

        return await until_fresh(lambda: asyncio.to_thread(read))
