"""Checks incoming documents, and hands the good ones to the retriever."""

from collections.abc import AsyncIterator, Sequence

import grpc

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import (
    OUTCOME_FAILED,
    CreateCollectionRequest,
    Document,
    DocumentStatus,
)
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.gateway_pb2 import IngestRequest, IngestResponse
from wikkg.v1.retriever_pb2 import UpsertRequest
from wikkg.v1.retriever_pb2_grpc import RetrieverServiceStub
from wikkg_gateway.limits import check_document
from wikkg_runtime.settings import Settings

# How often a caller hears of progress, and the most encoding that a crash can waste.
_DOCUMENTS_AT_ONCE = 16


class Ingester:
    def __init__(self, settings: Settings, retriever: grpc.aio.Channel) -> None:
        self._settings = settings
        self._retriever = RetrieverServiceStub(retriever)
        self._collections = CollectionServiceStub(retriever)

    async def ingest(self, requests: AsyncIterator[IngestRequest]) -> AsyncIterator[IngestResponse]:
        ensured = set()
        async for request in requests:
            if request.collection not in ensured:
                ensured.add(request.collection)
                create = CreateCollectionRequest(collection=request.collection)
                if (made := await self._collections.CreateCollection(create)).created:
                    yield IngestResponse(created=made.collection)
            for first in range(0, len(request.documents), _DOCUMENTS_AT_ONCE):
                documents = request.documents[first : first + _DOCUMENTS_AT_ONCE]
                yield IngestResponse(statuses=await self._store(request, documents))

    async def _store(
        self, request: IngestRequest, documents: Sequence[Document]
    ) -> list[DocumentStatus]:
        refusals = [self._refusal(document) for document in documents]
        upsert = UpsertRequest(
            collection=request.collection,
            documents=[
                each for each, refusal in zip(documents, refusals, strict=True) if not refusal
            ],
            replace=request.replace,
        )
        stored = iter((await self._retriever.Upsert(upsert)).statuses)
        return [refusal or next(stored) for refusal in refusals]

    def _refusal(self, document: Document) -> DocumentStatus | None:
        try:
            check_document(self._settings, document)
        except InvalidArgument as error:
            return DocumentStatus(id=document.id, outcome=OUTCOME_FAILED, error=str(error))
        return None
