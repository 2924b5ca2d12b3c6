"""The asyncio client. It mirrors `wikkg.client`, call for call."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING, Self, TypeVar, Unpack

import grpc

from wikkg import channels
from wikkg.errors import calling
from wikkg.messages import (
    DEFAULT_COLLECTION,
    Answerers,
    Batcher,
    File,
    SearchOptions,
    ask_request,
    import_request,
    with_options,
)
from wikkg.v1 import collection_pb2, evidence_pb2, gateway_pb2, kg_pb2
from wikkg.v1.collection_pb2 import Collection, Document, DocumentStatus, Encoders
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.evidence_pb2_grpc import EvidenceServiceStub
from wikkg.v1.gateway_pb2_grpc import GatewayServiceStub
from wikkg.v1.kg_pb2_grpc import GraphServiceStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")
if TYPE_CHECKING:
    Stream = grpc.aio.UnaryStreamCall[Request, Reply] | grpc.aio.StreamStreamCall[Request, Reply]


class AsyncClient:
    """A connection to a gateway. Tasks of one event loop may share it. Calls raise WikKGError.

    `timeout` is the deadline in seconds of each call, except those that stream. The connection
    uses TLS beyond loopback, or if `ca_file` names the authority that signed the gateway's
    certificate.
    """

    def __init__(
        self,
        address: str = channels.DEFAULT_ADDRESS,
        *,
        timeout: float | None = None,
        api_key: str | None = None,
        ca_file: channels.FilePath | None = None,
    ) -> None:
        self._address, self._timeout = address, timeout
        self._key = channels.key_metadata(api_key)
        target, options = channels.target(address), channels.CHANNEL_OPTIONS
        if credentials := channels.gateway_credentials(address, ca_file):
            self._channel = grpc.aio.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.aio.insecure_channel(target, options)
        self._gateway = GatewayServiceStub(self._channel)
        self._collections = CollectionServiceStub(self._channel)
        self._evidence = EvidenceServiceStub(self._channel)
        self._graph = GraphServiceStub(self._channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def search(
        self, query: str, **options: Unpack[SearchOptions]
    ) -> gateway_pb2.SearchResponse:
        """Find the documents that best match a query."""
        request = with_options(gateway_pb2.SearchRequest(query=query), options)
        return await self._call(self._gateway.Search, request)

    async def ask(
        self,
        question: str,
        *,
        always_answer: bool = False,
        answerer: Answerers = "auto",
        **options: Unpack[SearchOptions],
    ) -> gateway_pb2.AskResponse:
        """Answer a question, with citations."""
        request = ask_request(question, always_answer, answerer, options)
        return await self._call(self._gateway.Ask, request)

    def stream_ask(
        self,
        question: str,
        *,
        always_answer: bool = False,
        answerer: Answerers = "auto",
        **options: Unpack[SearchOptions],
    ) -> AsyncIterator[gateway_pb2.StreamAskResponse]:
        """Yield what was `found`, any `draft` text, and then the whole reply as `answered`."""
        request = ask_request(question, always_answer, answerer, options)
        return self._stream(
            self._gateway.StreamAsk(request, timeout=self._timeout, metadata=self._key)
        )

    async def link(
        self, text: str, *, collection: str = "", senses: Iterable[str] = ()
    ) -> gateway_pb2.LinkResponse:
        """Find the entities in a text and, given a collection, their expansions."""
        request = gateway_pb2.LinkRequest(text=text, collection=collection, senses=senses)
        return await self._call(self._gateway.Link, request)

    async def ingest(
        self,
        documents: Iterable[Document | File] | AsyncIterable[Document | File],
        *,
        collection: str = DEFAULT_COLLECTION,
        replace: bool = False,
        on_status: Callable[[DocumentStatus], object] | None = None,
    ) -> list[DocumentStatus]:
        """Add or replace documents and files, and return the statuses of those that failed.

        `on_status` is told of every document, in order, as soon as it is searchable or refused.
        """
        raised: list[Exception] = []

        async def requests() -> AsyncIterator[gateway_pb2.IngestRequest]:
            batcher = Batcher(collection, replace)
            try:
                async for document in _each(documents):
                    for request in batcher.add(document):
                        yield request
            except Exception as error:  # gRPC would log it and cancel the call
                raised.append(error)
            yield batcher.flush()

        failed = []
        try:
            async for reply in self._stream(self._gateway.Ingest(requests(), metadata=self._key)):
                failed += [status for status in reply.statuses if status.error]
                for status in reply.statuses:
                    if on_status:
                        on_status(status)
        finally:
            if raised:  # it may be why the server found a file cut short
                raise raised[0]
        return failed

    async def delete(
        self, *ids: str, collection: str = DEFAULT_COLLECTION
    ) -> collection_pb2.DeleteDocumentsResponse:
        """Delete documents, and say which of them were there."""
        request = collection_pb2.DeleteDocumentsRequest(collection=collection, ids=ids)
        return await self._call(self._collections.DeleteDocuments, request)

    async def get_document(
        self, id: str, *, collection: str = DEFAULT_COLLECTION
    ) -> collection_pb2.GetDocumentResponse:
        """Return a document and its passages."""
        request = collection_pb2.GetDocumentRequest(collection=collection, id=id)
        return await self._call(self._collections.GetDocument, request)

    async def list_documents(
        self, *, collection: str = DEFAULT_COLLECTION, origin: str = ""
    ) -> AsyncIterator[Document]:
        """Yield every document, without its text, in the order of their ids."""
        request = collection_pb2.ListDocumentsRequest(collection=collection, origin=origin)
        while True:
            page = await self._call(self._collections.ListDocuments, request)
            for document in page.documents:
                yield document
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def create_collection(
        self, name: str, *, dense: str = "", sparse: str = ""
    ) -> collection_pb2.CreateCollectionResponse:
        """Create a collection unless it exists. An encoder is a hub name, a folder or "none"."""
        encoders = Encoders(dense=dense, sparse=sparse)
        request = collection_pb2.CreateCollectionRequest(collection=name, encoders=encoders)
        return await self._call(self._collections.CreateCollection, request)

    async def get_collection(self, name: str) -> Collection:
        request = collection_pb2.GetCollectionRequest(collection=name)
        return (await self._call(self._collections.GetCollection, request)).collection

    async def list_collections(self) -> list[Collection]:
        request = collection_pb2.ListCollectionsRequest()
        return list((await self._call(self._collections.ListCollections, request)).collections)

    async def drop_collection(self, name: str) -> None:
        request = collection_pb2.DropCollectionRequest(collection=name)
        await self._call(self._collections.DropCollection, request)

    async def reindex(
        self,
        name: str,
        *,
        dense: str = "",
        sparse: str = "",
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Collection:
        """Add, change or remove an encoder. `on_progress` gets the documents done and in all."""
        encoders = Encoders(dense=dense, sparse=sparse)
        request = collection_pb2.ReindexRequest(collection=name, encoders=encoders)
        async for reply in self._stream(self._collections.Reindex(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.done, reply.total)
        return reply.collection

    async def export_documents(self, name: str) -> AsyncIterator[collection_pb2.EncodedPart]:
        """Yield a collection's documents with their vectors, for `import_documents`."""
        request = collection_pb2.ExportDocumentsRequest(collection=name)
        call = self._collections.ExportDocuments(request, metadata=self._key)
        async for reply in self._stream(call):
            yield reply.part

    async def import_documents(
        self,
        name: str,
        encoders: Encoders,
        parts: Iterable[collection_pb2.EncodedPart] | AsyncIterable[collection_pb2.EncodedPart],
        *,
        replace: bool = False,
    ) -> AsyncIterator[DocumentStatus]:
        """Store exported documents without encoding them, and yield the status of each."""
        raised: list[Exception] = []

        async def requests() -> AsyncIterator[collection_pb2.ImportDocumentsRequest]:
            yield import_request(name, encoders, replace)
            try:
                async for part in _each(parts):
                    yield import_request(name, encoders, replace, part)
            except Exception as error:
                raised.append(error)

        try:
            call = self._collections.ImportDocuments(requests(), metadata=self._key)
            async for reply in self._stream(call):
                for status in reply.statuses:
                    yield status
        finally:
            if raised:  # it is also why the server found a document cut short
                raise raised[0]

    async def find_evidence(
        self, request: evidence_pb2.FindEvidenceRequest
    ) -> evidence_pb2.FindEvidenceResponse:
        """Return the free-text graph around a question, as DELFT gets it."""
        return await self._call(self._evidence.FindEvidence, request)

    async def get_openings(
        self, request: evidence_pb2.GetOpeningsRequest
    ) -> evidence_pb2.GetOpeningsResponse:
        """Return the first passage of each of some documents."""
        return await self._call(self._evidence.GetOpenings, request)

    async def get_graph(self) -> kg_pb2.GetGraphResponse:
        """Count the knowledge graph's items and edges."""
        return await self._call(self._graph.GetGraph, kg_pb2.GetGraphRequest())

    async def put_items(self, items: Iterable[kg_pb2.Item]) -> None:
        """Store up to 10,000 items in the knowledge graph. Call `rank_items` after the last."""
        await self._call(self._graph.PutItems, kg_pb2.PutItemsRequest(items=items))

    async def rank_items(self) -> None:
        """Compute the knowledge graph's PageRank."""
        await self._call(self._graph.RankItems, kg_pb2.RankItemsRequest())

    async def put_glossary(
        self, terms: Iterable[kg_pb2.Term], *, collection: str = DEFAULT_COLLECTION
    ) -> None:
        """Replace a collection's glossary. No terms delete it."""
        request = kg_pb2.PutGlossaryRequest(collection=collection, terms=terms)
        await self._call(self._graph.PutGlossary, request)

    async def get_glossary(self, *, collection: str = DEFAULT_COLLECTION) -> list[kg_pb2.Term]:
        request = kg_pb2.GetGlossaryRequest(collection=collection)
        return list((await self._call(self._graph.GetGlossary, request)).terms)

    async def _call(
        self, method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]", request: Request
    ) -> Reply:
        with calling("gateway", self._address):
            return await method(request, timeout=self._timeout, metadata=self._key)

    async def _stream(
        self,
        call: "Stream[Request, Reply]",
    ) -> AsyncIterator[Reply]:
        try:
            with calling("gateway", self._address):
                async for reply in call:
                    yield reply
        finally:
            call.cancel()


async def _each(things: Iterable[Request] | AsyncIterable[Request]) -> AsyncIterator[Request]:
    if isinstance(things, AsyncIterable):
        async for thing in things:
            yield thing
    else:
        for thing in things:
            yield thing
