"""The retriever's calls."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from wikkg.errors import NotFound, WikKGError
from wikkg.v1 import collection_pb2 as collection
from wikkg.v1 import evidence_pb2 as evidence
from wikkg.v1 import retriever_pb2 as retriever
from wikkg_formats.structure.documents import structure_of
from wikkg_formats.structure.rows import with_cells
from wikkg_retriever.evidence.graph import find_evidence, read_openings
from wikkg_retriever.ingest import transfer
from wikkg_retriever.ingest.catalogue import Catalogue
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ingest.indexer import Indexer
from wikkg_retriever.records import EncoderNames, count_pieces
from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.search import Searcher
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.factory import open_store
from wikkg_retriever.stores.protocols import Store, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.languages import require_english
from wikkg_runtime.text.words import name_key

log = logging.getLogger("wikkg.retriever")

_PAGE_SIZE = 100


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    store = open_store(settings)
    catalogue = Catalogue(store, models, settings)
    collections = CollectionServicer(store, catalogue)
    handlers = handlers_of(collections, collection.DESCRIPTOR.services_by_name["CollectionService"])
    handlers |= handlers_of(
        RetrieverServicer(store, models, catalogue),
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
        store.close()


class RetrieverServicer:
    def __init__(self, store: WithAttached, models: Models, catalogue: Catalogue) -> None:
        self._store, self._catalogue = store, catalogue
        self._indexer, self._searcher = Indexer(store, models), Searcher(store, models)

    async def upsert(self, request: retriever.UpsertRequest) -> retriever.UpsertResponse:
        documents = list(request.documents)
        self._store.refuse_if_attached(request.collection)
        notice = await self._catalogue.adopt_language(request.collection, documents)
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

    async def count_mentions(
        self, request: retriever.CountMentionsRequest
    ) -> retriever.CountMentionsResponse:
        def count() -> retriever.CountMentionsResponse:
            with self._store.view(request.collection, request.filters) as view:
                terms_of = partial(phrase, analyser=view.encoders.analyser)
                topics = [list(map(terms_of, topic.names)) for topic in request.topics]
                alone, together = view.count(topics, [(p.first, p.second) for p in request.pairs])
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


class CollectionServicer:
    def __init__(self, store: WithAttached, catalogue: Catalogue) -> None:
        self._store, self._catalogue = store, catalogue

    async def create_collection(
        self, request: collection.CreateCollectionRequest
    ) -> collection.CreateCollectionResponse:
        created = await self._catalogue.ensure(request.collection, request.encoders)
        described = await self._describe(request.collection)
        return collection.CreateCollectionResponse(collection=described, created=created)

    async def get_collection(
        self, request: collection.GetCollectionRequest
    ) -> collection.GetCollectionResponse:
        return collection.GetCollectionResponse(collection=await self._describe(request.collection))

    async def list_collections(
        self, request: collection.ListCollectionsRequest
    ) -> collection.ListCollectionsResponse:
        described = [
            await self._describe(name) for name in await asyncio.to_thread(self._store.names)
        ]
        return collection.ListCollectionsResponse(collections=described)

    async def drop_collection(
        self, request: collection.DropCollectionRequest
    ) -> collection.DropCollectionResponse:
        await asyncio.to_thread(self._store.drop, request.collection)
        return collection.DropCollectionResponse()

    async def reindex(
        self, request: collection.ReindexRequest
    ) -> AsyncIterator[collection.ReindexResponse]:
        self._store.refuse_if_attached(request.collection)
        total = (await self._describe(request.collection)).documents
        async for done in self._catalogue.reindex(request.collection, request.encoders):
            yield collection.ReindexResponse(done=done, total=max(done, total))
        described = await self._describe(request.collection)
        total = described.documents
        yield collection.ReindexResponse(done=total, total=total, collection=described)

    async def get_document(
        self, request: collection.GetDocumentRequest
    ) -> collection.GetDocumentResponse:
        read = partial(asyncio.to_thread, self._store.read, request.collection, [request.id])
        if not (found := await until_fresh(read)):
            raise _missing(request.collection, request.id)
        ((document, encoded),) = found
        if not document.blocks:
            document.blocks.extend((await asyncio.to_thread(structure_of, document)).blocks)
        passages = [stored.passage for stored in encoded.passages]
        return collection.GetDocumentResponse(document=document, passages=passages)

    async def get_table(self, request: collection.GetTableRequest) -> collection.GetTableResponse:
        document = await self._document(request.collection, request.id)
        text, blocks = await asyncio.to_thread(structure_of, document)
        if request.table >= len(blocks) or not blocks[request.table].HasField("table"):
            raise NotFound(
                f"Block {request.table} of {request.id!r} is no table. Use a hit's `table`."
            )
        block = await asyncio.to_thread(with_cells, text, blocks[request.table])
        return collection.GetTableResponse(block=block)

    async def get_original(
        self, request: collection.GetOriginalRequest
    ) -> AsyncIterator[collection.GetOriginalResponse]:
        document = await self._document(request.collection, request.id)
        if not document.HasField("original"):
            raise NotFound(
                f"No file is kept for {request.id!r}. It came as text, or before files were kept. "
                "Index its file again."
            )
        for number in range(count_pieces(document)):
            piece = await asyncio.to_thread(self._store.piece, request.collection, document, number)
            yield collection.GetOriginalResponse(original=document.original, content=piece)

    async def list_documents(
        self, request: collection.ListDocumentsRequest
    ) -> collection.ListDocumentsResponse:
        size = request.page_size or _PAGE_SIZE
        found = await asyncio.to_thread(
            self._store.documents, request.collection, request.origin, request.page_token, size + 1
        )
        token = found[size - 1].id if len(found) > size else ""
        return collection.ListDocumentsResponse(documents=found[:size], next_page_token=token)

    async def delete_documents(
        self, request: collection.DeleteDocumentsRequest
    ) -> collection.DeleteDocumentsResponse:
        delete = partial(asyncio.to_thread, self._store.delete, request.collection, request.ids)
        deleted = await until_fresh(delete)
        missing = sorted(set(request.ids) - set(deleted))
        return collection.DeleteDocumentsResponse(deleted=deleted, missing=missing)

    async def export_documents(
        self, request: collection.ExportDocumentsRequest
    ) -> AsyncIterator[collection.ExportDocumentsResponse]:
        self._store.refuse_if_attached(request.collection)
        async for part in transfer.export(self._store, request.collection):
            yield collection.ExportDocumentsResponse(part=part)

    async def import_documents(
        self, requests: AsyncIterator[collection.ImportDocumentsRequest]
    ) -> AsyncIterator[collection.ImportDocumentsResponse]:
        async for statuses in transfer.import_(self._store, requests):
            yield collection.ImportDocumentsResponse(statuses=statuses)

    async def _document(self, name: str, id: str) -> collection.Document:
        read = partial(asyncio.to_thread, self._store.document, name, id)
        if not (document := await until_fresh(read)):
            raise _missing(name, id)
        return document

    async def _describe(self, name: str) -> collection.Collection:
        return await until_fresh(lambda: asyncio.to_thread(self._store.describe, name))


def _missing(name: str, id: str) -> NotFound:
    return NotFound(f"The collection {name!r} has no document {id!r}.")
