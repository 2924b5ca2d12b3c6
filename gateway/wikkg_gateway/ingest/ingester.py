"""Checks incoming documents and files, and hands the good ones to the retriever."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import grpc

from wikkg.errors import InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import (
    OUTCOME_FAILED,
    OUTCOME_REMOVED,
    CreateCollectionRequest,
    DeleteDocumentsRequest,
    Document,
    DocumentStatus,
    EncodeRequest,
    GetDocumentRequest,
)
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.gateway_pb2 import IngestRequest, IngestResponse, ReadingProgress
from wikkg.v1.retriever_pb2 import UpsertRequest
from wikkg.v1.retriever_pb2_grpc import RetrieverServiceStub
from wikkg_formats.limits import Blank, check_document
from wikkg_formats.structure.documents import READER_VERSION
from wikkg_gateway.access.guard import Access
from wikkg_gateway.ingest.converters import Converters
from wikkg_gateway.ingest.receiver import Arrival, Receiver
from wikkg_runtime.settings import Settings

# Each batch waits for the disk once, and then its caller hears of it.
_DOCUMENTS_AT_ONCE, _BYTES_AT_ONCE = 256, 500_000
# A call with more documents than this waits for its whole collection.
_MOST_AWAITED = 1000


class Ingester:
    def __init__(
        self,
        settings: Settings,
        retriever: grpc.aio.Channel,
        access: Access,
        converters: Converters,
    ) -> None:
        self._settings, self._access = settings, access
        self._retriever = RetrieverServiceStub(retriever)
        self._collections = CollectionServiceStub(retriever)
        self._converters = converters

    async def ingest(self, requests: AsyncIterator[IngestRequest]) -> AsyncIterator[IngestResponse]:
        """OCR's progress comes while the next reply is awaited, so the two share a queue."""
        replies: asyncio.Queue[IngestResponse | None] = asyncio.Queue()
        working = asyncio.create_task(self._ingest(requests, replies))
        working.add_done_callback(lambda _: replies.put_nowait(None))
        try:
            while reply := await replies.get():
                yield reply
                replies.task_done()
            await working
        finally:
            working.cancel()
            await asyncio.wait([working])

    async def _ingest(
        self, requests: AsyncIterator[IngestRequest], replies: asyncio.Queue[IngestResponse | None]
    ) -> None:
        def tell(progress: ReadingProgress) -> None:
            replies.put_nowait(IngestResponse(reading=progress))

        ensured, awaited = set(), defaultdict[str, set[str]](set)
        async with aclosing(Receiver(self._settings, self._converters, tell)) as receiver:
            async for request in requests:
                if request.collection not in ensured:
                    ensured.add(request.collection)
                    create = CreateCollectionRequest(collection=request.collection)
                    if (made := await self._collections.CreateCollection(create)).created:
                        replies.put_nowait(IngestResponse(created=made.collection))
                async for batch in _batches(_arrivals(request, receiver)):
                    statuses = await self._store(request, batch)
                    if not request.no_wait and len(awaited[request.collection]) <= _MOST_AWAITED:
                        awaited[request.collection] |= {it.id for it in statuses if not it.error}
                    replies.put_nowait(IngestResponse(statuses=statuses))
                    await replies.join()  # a caller that does not listen holds the work up
            if receiver.is_within_file:
                raise receiver.cut_short()
        for collection, ids in awaited.items():
            if ids:
                await self._encode(collection, ids if len(ids) <= _MOST_AWAITED else ())

    async def _encode(self, collection: str, ids: Iterable[str]) -> None:
        call: Any = self._collections.Encode(EncodeRequest(collection=collection, document_ids=ids))
        try:
            async for _ in call:
                self._access.confirm_caller()
        finally:
            call.cancel()

    async def _store(
        self, request: IngestRequest, batch: Sequence[Arrival]
    ) -> list[DocumentStatus]:
        self._access.confirm_caller()  # reading a file can take minutes
        batch = await asyncio.to_thread(lambda: list(map(self._checked, batch)))
        good = [arrival for arrival in batch if not arrival.error]
        upsert = UpsertRequest(
            collection=request.collection,
            documents=[arrival.document for arrival in good],
            originals={n: arrival.original for n, arrival in enumerate(good) if arrival.original},
            replace=request.replace,
        )
        stored, statuses = iter((await self._retriever.Upsert(upsert)).statuses), []
        for arrival in batch:
            refusal = DocumentStatus(
                id=arrival.document.id, outcome=OUTCOME_FAILED, error=arrival.error
            )
            status = refusal if arrival.error else next(stored)
            status.file, status.notice = arrival.file, f"{arrival.notice} {status.notice}".strip()
            if arrival.blank and await self._remove_earlier_text(request, arrival.document):
                status.outcome, status.error = OUTCOME_REMOVED, ""
                status.notice = f"{arrival.place}{arrival.error} Its earlier text has been removed."
            status.error = status.error and arrival.place + status.error
            statuses.append(status)
        return statuses

    async def _remove_earlier_text(self, request: IngestRequest, blank: Document) -> bool:
        """Only the input that a document came from can empty it, as only that can overwrite it."""
        collection = request.collection
        try:
            get = GetDocumentRequest(collection=collection, id=blank.id)
            stored = (await self._collections.GetDocument(get)).document
        except (InvalidArgument, NotFound):
            return False
        if not (request.replace or (blank.origin and blank.origin == stored.origin)):
            return False
        delete = DeleteDocumentsRequest(collection=collection, ids=[blank.id])
        return bool((await self._collections.DeleteDocuments(delete)).deleted)

    def _checked(self, arrival: Arrival) -> Arrival:
        arrival.document.reader_version = READER_VERSION
        try:
            if not arrival.error:
                check_document(self._settings, arrival.document)
        except InvalidArgument as error:
            return replace(arrival, error=str(error), blank=isinstance(error, Blank))
        return arrival


async def _arrivals(request: IngestRequest, receiver: Receiver) -> AsyncIterator[Arrival]:
    for document in request.documents:
        document.ClearField("blocks")
        document.ClearField("original")
        yield Arrival(document)
    for part in request.files:
        async for arrival in receiver.take(request.collection, part):
            yield arrival


async def _batches(arrivals: AsyncIterator[Arrival]) -> AsyncIterator[list[Arrival]]:
    batch, size = list[Arrival](), 0
    async for arrival in arrivals:
        batch.append(arrival)
        size += arrival.document.ByteSize() + len(arrival.original)
        if len(batch) == _DOCUMENTS_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
