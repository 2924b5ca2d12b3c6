"""Each call that has one request and one reply, described once for both clients."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, Unpack

from wikkg import channels
from wikkg.messages import DEFAULT_COLLECTION, Answerers, SearchOptions, ask_request, with_options
from wikkg.v1 import collection_pb2, evidence_pb2, gateway_pb2, kg_pb2
from wikkg.v1.collection_pb2 import Collection, Encoders
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.evidence_pb2_grpc import EvidenceServiceStub
from wikkg.v1.gateway_pb2_grpc import GatewayServiceStub
from wikkg.v1.kg_pb2_grpc import GraphServiceStub

Result = TypeVar("Result")


@dataclass(frozen=True)
class Call(Generic[Result]):
    """A request, the stub's method that takes it, and what the caller wants of its reply."""

    method: Callable[..., Any]
    request: object
    result: Callable[[Any], Result] = lambda reply: reply


class Connection:
    # `grpc` or `grpc.aio`.
    _grpc: Any

    def __init__(
        self,
        address: str = channels.DEFAULT_ADDRESS,
        *,
        timeout: float | None = None,
        api_key: str | None = None,
        ca_file: channels.FilePath | None = None,
    ) -> None:
        """`timeout` is the deadline in seconds of each call, except those that stream.

        The connection uses TLS beyond loopback, or if `ca_file` names the authority that signed
        the gateway's certificate.
        """
        self._address, self._timeout = address, timeout
        self._key = channels.key_metadata(api_key)
        target, options = channels.target(address), channels.CHANNEL_OPTIONS
        if credentials := channels.gateway_credentials(address, ca_file):
            self._channel = self._grpc.secure_channel(target, credentials, options)
        else:
            self._channel = self._grpc.insecure_channel(target, options)
        self._gateway: Any = GatewayServiceStub(self._channel)
        self._collections: Any = CollectionServiceStub(self._channel)
        self._evidence: Any = EvidenceServiceStub(self._channel)
        self._graph: Any = GraphServiceStub(self._channel)

    def _start(self, call: Call[Any]) -> Any:
        return call.method(call.request, timeout=self._timeout, metadata=self._key)


def search(
    self: Connection, query: str, **options: Unpack[SearchOptions]
) -> Call[gateway_pb2.SearchResponse]:
    """Find the documents that best match a query."""
    request = with_options(gateway_pb2.SearchRequest(query=query), options)
    return Call(self._gateway.Search, request)


def ask(
    self: Connection,
    question: str,
    *,
    always_answer: bool = False,
    answerer: Answerers = "auto",
    **options: Unpack[SearchOptions],
) -> Call[gateway_pb2.AskResponse]:
    """Answer a question, with citations."""
    request = ask_request(question, always_answer, answerer, options)
    return Call(self._gateway.Ask, request)


def link(
    self: Connection, text: str, *, collection: str = "", senses: Iterable[str] = ()
) -> Call[gateway_pb2.LinkResponse]:
    """Find the entities in a text and, given a collection, their expansions."""
    request = gateway_pb2.LinkRequest(text=text, collection=collection, senses=senses)
    return Call(self._gateway.Link, request)


def delete(
    self: Connection, *ids: str, collection: str = DEFAULT_COLLECTION
) -> Call[collection_pb2.DeleteDocumentsResponse]:
    """Delete documents, and say which of them were there."""
    request = collection_pb2.DeleteDocumentsRequest(collection=collection, ids=ids)
    return Call(self._collections.DeleteDocuments, request)


def get_document(
    self: Connection, id: str, *, collection: str = DEFAULT_COLLECTION
) -> Call[collection_pb2.GetDocumentResponse]:
    """Return a document, with its blocks and its passages."""
    request = collection_pb2.GetDocumentRequest(collection=collection, id=id)
    return Call(self._collections.GetDocument, request)


def get_table(
    self: Connection, id: str, table: int, *, collection: str = DEFAULT_COLLECTION
) -> Call[collection_pb2.Block]:
    """Return a whole table with its cells. A hit that is one of its rows gives `table`."""
    request = collection_pb2.GetTableRequest(collection=collection, id=id, table=table)
    return Call(self._collections.GetTable, request, lambda reply: reply.block)


def create_collection(
    self: Connection, name: str, *, dense: str = "", sparse: str = "", language: str = ""
) -> Call[collection_pb2.CreateCollectionResponse]:
    """Create a collection unless it exists. An encoder is a hub name, a folder or "none"."""
    encoders = Encoders(dense=dense, sparse=sparse, language=language)
    request = collection_pb2.CreateCollectionRequest(collection=name, encoders=encoders)
    return Call(self._collections.CreateCollection, request)


def get_collection(self: Connection, name: str) -> Call[Collection]:
    request = collection_pb2.GetCollectionRequest(collection=name)
    return Call(self._collections.GetCollection, request, lambda reply: reply.collection)


def list_collections(self: Connection) -> Call[list[Collection]]:
    request = collection_pb2.ListCollectionsRequest()
    return Call(self._collections.ListCollections, request, lambda reply: list(reply.collections))


def drop_collection(self: Connection, name: str) -> Call[None]:
    request = collection_pb2.DropCollectionRequest(collection=name)
    return Call(self._collections.DropCollection, request, lambda _: None)


def find_evidence(
    self: Connection, request: evidence_pb2.FindEvidenceRequest
) -> Call[evidence_pb2.FindEvidenceResponse]:
    """Return the free-text graph around a question, as DELFT gets it."""
    return Call(self._evidence.FindEvidence, request)


def get_openings(
    self: Connection, request: evidence_pb2.GetOpeningsRequest
) -> Call[evidence_pb2.GetOpeningsResponse]:
    """Return the first passage of each of some documents."""
    return Call(self._evidence.GetOpenings, request)


def get_graph(self: Connection) -> Call[kg_pb2.GetGraphResponse]:
    """Count the knowledge graph's items and edges."""
    return Call(self._graph.GetGraph, kg_pb2.GetGraphRequest())


def put_items(self: Connection, items: Iterable[kg_pb2.Item]) -> Call[None]:
    """Store up to 10,000 items in the knowledge graph. Call `rank_items` after the last."""
    return Call(self._graph.PutItems, kg_pb2.PutItemsRequest(items=items), lambda _: None)


def rank_items(self: Connection) -> Call[None]:
    """Compute the knowledge graph's PageRank."""
    return Call(self._graph.RankItems, kg_pb2.RankItemsRequest(), lambda _: None)


def put_glossary(
    self: Connection, terms: Iterable[kg_pb2.Term], *, collection: str = DEFAULT_COLLECTION
) -> Call[None]:
    """Replace a collection's glossary. No terms delete it."""
    request = kg_pb2.PutGlossaryRequest(collection=collection, terms=terms)
    return Call(self._graph.PutGlossary, request, lambda _: None)


def get_glossary(
    self: Connection, *, collection: str = DEFAULT_COLLECTION
) -> Call[list[kg_pb2.Term]]:
    request = kg_pb2.GetGlossaryRequest(collection=collection)
    return Call(self._graph.GetGlossary, request, lambda reply: list(reply.terms))
