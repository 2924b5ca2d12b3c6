"""The calls that manage collections, and read their documents."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import partial

from wikkg.errors import NotFound
from wikkg.v1 import collection_pb2 as collection
from wikkg_formats.structure.documents import structure_of
from wikkg_formats.structure.rows import with_cells
from wikkg_retriever.ingest import transfer
from wikkg_retriever.ingest.catalogue import Catalogue
from wikkg_retriever.ingest.filler import Filler
from wikkg_retriever.records import Selection, count_pieces
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.protocols import meets, until_fresh

_PAGE_SIZE = 100

_OfDocument = collection.GetTableRequest | collection.GetOriginalRequest


class CollectionServicer:
    def __init__(self, store: WithAttached, catalogue: Catalogue, filler: Filler) -> None:
        self._store, self._catalogue, self._filler = store, catalogue, filler

    async def create_collection(
        self, request: collection.CreateCollectionRequest
    ) -> collection.CreateCollectionResponse:
        created = await self._catalogue.ensure(request.collection, request.encoders)
        described = await self._describe(request.collection)
        return collection.CreateCollectionResponse(collection=described, created=created)

    async def get_collection(
        self, request: collection.GetCollectionRequest
    ) -> collection.GetCollectionResponse:
        return collection.GetCollectionResponse(
            collection=await self._describe(request.collection, request.filters)
        )

    async def list_collections(
        self, request: collection.ListCollectionsRequest
    ) -> collection.ListCollectionsResponse:
        described = [
            await self._describe(name, request.filters)
            for name in await asyncio.to_thread(self._store.names)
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
        self._filler.resume(request.collection)
        described = await self._describe(request.collection)
        total = described.documents
        yield collection.ReindexResponse(done=total, total=total, collection=described)

    async def encode(
        self, request: collection.EncodeRequest
    ) -> AsyncIterator[collection.EncodeResponse]:
        async for progress in self._filler.fill(request.collection, request.document_ids):
            yield collection.EncodeResponse(progress=progress)

    async def get_document(
        self, request: collection.GetDocumentRequest
    ) -> collection.GetDocumentResponse:
        read = partial(asyncio.to_thread, self._store.read, request.collection, [request.id])
        found = await until_fresh(read)
        if not (
            found and await meets(self._store, request.collection, found[0][0], request.filters)
        ):
            raise _missing(request.collection, request.id)
        ((document, encoded),) = found
        if not document.blocks:
            document.blocks.extend((await asyncio.to_thread(structure_of, document)).blocks)
        passages = [stored.passage for stored in encoded.passages]
        if request.HasField("only_passage"):
            passages = [passage for passage in passages if passage.id == request.only_passage]
        return collection.GetDocumentResponse(document=document, passages=passages)

    async def get_table(self, request: collection.GetTableRequest) -> collection.GetTableResponse:
        document = await self._document(request)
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
        document = await self._document(request)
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
        selection = Selection(request.filters, request.origin, request.id_contains)
        listed = partial(self._store.documents, request.collection, selection, request.page_token)
        found = await until_fresh(lambda: asyncio.to_thread(listed, size + 1))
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
        async for part in transfer.export(self._store, request.collection, request.filters):
            yield collection.ExportDocumentsResponse(part=part)

    async def import_documents(
        self, requests: AsyncIterator[collection.ImportDocumentsRequest]
    ) -> AsyncIterator[collection.ImportDocumentsResponse]:
        if (first := await anext(requests, None)) is None:
            return
        with self._filler.writing(first.collection):
            async for statuses in transfer.import_(self._store, first, requests):
                yield collection.ImportDocumentsResponse(statuses=statuses)

    async def _document(self, request: _OfDocument) -> collection.Document:
        name, id = request.collection, request.id
        document = await until_fresh(partial(asyncio.to_thread, self._store.document, name, id))
        if not (document and await meets(self._store, name, document, request.filters)):
            raise _missing(name, id)
        return document

    async def _describe(
        self, name: str, filters: Sequence[collection.Filter] = ()
    ) -> collection.Collection:
        return await until_fresh(lambda: asyncio.to_thread(self._store.describe, name, filters))


def _missing(name: str, id: str) -> NotFound:
    return NotFound(f"The collection {name!r} has no document {id!r}.")
