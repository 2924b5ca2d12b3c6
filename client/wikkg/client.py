"""The blocking client."""

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar, Unpack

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


class Client:
    """A connection to a gateway. Threads may share it. Calls raise `wikkg.WikKGError`.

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
            self._channel = grpc.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._gateway = GatewayServiceStub(self._channel)
        self._collections = CollectionServiceStub(self._channel)
        self._evidence = EvidenceServiceStub(self._channel)
        self._graph = GraphServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def search(self, query: str, **options: Unpack[SearchOptions]) -> gateway_pb2.SearchResponse:
        """Find the documents that best match a query."""
        request = with_options(gateway_pb2.SearchRequest(query=query), options)
        return self._call(self._gateway.Search, request)

    def ask(
        self,
        question: str,
        *,
        always_answer: bool = False,
        answerer: Answerers = "auto",
        **options: Unpack[SearchOptions],
    ) -> gateway_pb2.AskResponse:
        """Answer a question, with citations."""
        request = ask_request(question, always_answer, answerer, options)
        return self._call(self._gateway.Ask, request)

    def stream_ask(
        self,
        question: str,
        *,
        always_answer: bool = False,
        answerer: Answerers = "auto",
        **options: Unpack[SearchOptions],
    ) -> Iterator[gateway_pb2.StreamAskResponse]:
        """Yield what was `found`, any `draft` text, and then the whole reply as `answered`."""
        request = ask_request(question, always_answer, answerer, options)
        return self._stream(
            self._gateway.StreamAsk(request, timeout=self._timeout, metadata=self._key)
        )

    def link(
        self, text: str, *, collection: str = "", senses: Iterable[str] = ()
    ) -> gateway_pb2.LinkResponse:
        """Find the entities in a text and, given a collection, their expansions."""
        request = gateway_pb2.LinkRequest(text=text, collection=collection, senses=senses)
        return self._call(self._gateway.Link, request)

    def ingest(
        self,
        documents: Iterable[Document | File],
        *,
        collection: str = DEFAULT_COLLECTION,
        replace: bool = False,
        on_status: Callable[[DocumentStatus], object] | None = None,
    ) -> list[DocumentStatus]:
        """Add or replace documents and files, and return the statuses of those that failed.

        `on_status` is told of every document, in order, as soon as it is searchable or refused.
        """
        raised: list[Exception] = []

        def requests() -> Iterator[gateway_pb2.IngestRequest]:
            batcher = Batcher(collection, replace)
            try:
                for document in documents:
                    yield from batcher.add(document)
            except Exception as error:  # gRPC would log it and report UNKNOWN
                raised.append(error)
            yield batcher.flush()

        failed = []
        try:
            for reply in self._stream(self._gateway.Ingest(requests(), metadata=self._key)):
                failed += [status for status in reply.statuses if status.error]
                for status in reply.statuses:
                    if on_status:
                        on_status(status)
        finally:
            if raised:  # it may be why the server found a file cut short
                raise raised[0]
        return failed

    def delete(
        self, *ids: str, collection: str = DEFAULT_COLLECTION
    ) -> collection_pb2.DeleteDocumentsResponse:
        """Delete documents, and say which of them were there."""
        request = collection_pb2.DeleteDocumentsRequest(collection=collection, ids=ids)
        return self._call(self._collections.DeleteDocuments, request)

    def get_document(
        self, id: str, *, collection: str = DEFAULT_COLLECTION
    ) -> collection_pb2.GetDocumentResponse:
        """Return a document and its passages."""
        request = collection_pb2.GetDocumentRequest(collection=collection, id=id)
        return self._call(self._collections.GetDocument, request)

    def list_documents(
        self, *, collection: str = DEFAULT_COLLECTION, origin: str = ""
    ) -> Iterator[Document]:
        """Yield every document, without its text, in the order of their ids."""
        request = collection_pb2.ListDocumentsRequest(collection=collection, origin=origin)
        while True:
            page = self._call(self._collections.ListDocuments, request)
            yield from page.documents
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def create_collection(
        self, name: str, *, dense: str = "", sparse: str = ""
    ) -> collection_pb2.CreateCollectionResponse:
        """Create a collection unless it exists. An encoder is a hub name, a folder or "none"."""
        encoders = Encoders(dense=dense, sparse=sparse)
        request = collection_pb2.CreateCollectionRequest(collection=name, encoders=encoders)
        return self._call(self._collections.CreateCollection, request)

    def get_collection(self, name: str) -> Collection:
        request = collection_pb2.GetCollectionRequest(collection=name)
        return self._call(self._collections.GetCollection, request).collection

    def list_collections(self) -> list[Collection]:
        request = collection_pb2.ListCollectionsRequest()
        return list(self._call(self._collections.ListCollections, request).collections)

    def drop_collection(self, name: str) -> None:
        request = collection_pb2.DropCollectionRequest(collection=name)
        self._call(self._collections.DropCollection, request)

    def reindex(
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
        for reply in self._stream(self._collections.Reindex(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.done, reply.total)
        return reply.collection

    def export_documents(self, name: str) -> Iterator[collection_pb2.EncodedPart]:
        """Yield a collection's documents with their vectors, for `import_documents`."""
        request = collection_pb2.ExportDocumentsRequest(collection=name)
        for reply in self._stream(self._collections.ExportDocuments(request, metadata=self._key)):
            yield reply.part

    def import_documents(
        self,
        name: str,
        encoders: Encoders,
        parts: Iterable[collection_pb2.EncodedPart],
        *,
        replace: bool = False,
    ) -> Iterator[DocumentStatus]:
        """Store exported documents without encoding them, and yield the status of each."""
        raised: list[Exception] = []

        def requests() -> Iterator[collection_pb2.ImportDocumentsRequest]:
            yield import_request(name, encoders, replace)
            try:
                for part in parts:
                    yield import_request(name, encoders, replace, part)
            except Exception as error:
                raised.append(error)

        try:
            call = self._collections.ImportDocuments(requests(), metadata=self._key)
            for reply in self._stream(call):
                yield from reply.statuses
        finally:
            if raised:  # it is also why the server found a document cut short
                raise raised[0]

    def find_evidence(
        self, request: evidence_pb2.FindEvidenceRequest
    ) -> evidence_pb2.FindEvidenceResponse:
        """Return the free-text graph around a question, as DELFT gets it."""
        return self._call(self._evidence.FindEvidence, request)

    def get_openings(
        self, request: evidence_pb2.GetOpeningsRequest
    ) -> evidence_pb2.GetOpeningsResponse:
        """Return the first passage of each of some documents."""
        return self._call(self._evidence.GetOpenings, request)

    def get_graph(self) -> kg_pb2.GetGraphResponse:
        """Count the knowledge graph's items and edges."""
        return self._call(self._graph.GetGraph, kg_pb2.GetGraphRequest())

    def put_items(self, items: Iterable[kg_pb2.Item]) -> None:
        """Store up to 10,000 items in the knowledge graph. Call `rank_items` after the last."""
        self._call(self._graph.PutItems, kg_pb2.PutItemsRequest(items=items))

    def rank_items(self) -> None:
        """Compute the knowledge graph's PageRank."""
        self._call(self._graph.RankItems, kg_pb2.RankItemsRequest())

    def put_glossary(
        self, terms: Iterable[kg_pb2.Term], *, collection: str = DEFAULT_COLLECTION
    ) -> None:
        """Replace a collection's glossary. No terms delete it."""
        request = kg_pb2.PutGlossaryRequest(collection=collection, terms=terms)
        self._call(self._graph.PutGlossary, request)

    def get_glossary(self, *, collection: str = DEFAULT_COLLECTION) -> list[kg_pb2.Term]:
        request = kg_pb2.GetGlossaryRequest(collection=collection)
        return list(self._call(self._graph.GetGlossary, request).terms)

    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Reply]", request: Request
    ) -> Reply:
        with calling("gateway", self._address):
            return method(request, timeout=self._timeout, metadata=self._key)

    def _stream(self, call: "grpc._CallIterator[Reply]") -> Iterator[Reply]:
        try:
            with calling("gateway", self._address):
                yield from call
        finally:
            call.cancel()
