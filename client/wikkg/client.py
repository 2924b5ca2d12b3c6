"""The blocking client."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar, Unpack

import grpc

from wikkg import calls
from wikkg.calls import Call, Connection, Result
from wikkg.errors import calling
from wikkg.messages import (
    DEFAULT_COLLECTION,
    Answerers,
    Batcher,
    File,
    Filters,
    SearchOptions,
    ask_request,
    import_request,
    make_filters,
)
from wikkg.v1 import collection_pb2, gateway_pb2
from wikkg.v1.collection_pb2 import Collection, Document, DocumentStatus, Encoders

Reply = TypeVar("Reply")
Arguments = ParamSpec("Arguments")


def _blocking(
    describe: Callable[Concatenate[Connection, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], Result]:
    @wraps(describe)
    def method(self: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = describe(self, *args, **kwargs)
        with calling("gateway", self._address):
            return call.result(self._start(call))

    return method


class Client(Connection):
    """A connection to a gateway. Threads may share it. Calls raise `wikkg.WikKGError`."""

    _grpc = grpc

    search = _blocking(calls.search)
    ask = _blocking(calls.ask)
    link = _blocking(calls.link)
    delete = _blocking(calls.delete)
    get_document = _blocking(calls.get_document)
    get_table = _blocking(calls.get_table)
    create_collection = _blocking(calls.create_collection)
    get_collection = _blocking(calls.get_collection)
    list_collections = _blocking(calls.list_collections)
    drop_collection = _blocking(calls.drop_collection)
    find_evidence = _blocking(calls.find_evidence)
    get_openings = _blocking(calls.get_openings)
    get_graph = _blocking(calls.get_graph)
    put_items = _blocking(calls.put_items)
    rank_items = _blocking(calls.rank_items)
    put_glossary = _blocking(calls.put_glossary)
    get_glossary = _blocking(calls.get_glossary)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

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
        return self._stream(self._start(Call(self._gateway.StreamAsk, request)))

    def ingest(
        self,
        documents: Iterable[Document | File],
        *,
        collection: str = DEFAULT_COLLECTION,
        replace: bool = False,
        wait: bool = True,
        on_status: Callable[[DocumentStatus], object] | None = None,
        on_reading: Callable[[gateway_pb2.ReadingProgress], object] | None = None,
    ) -> list[DocumentStatus]:
        """Add or replace documents and files, and return the statuses of those that failed.

        `on_status` is told of every document, in order, as soon as it is searchable or refused.
        `on_reading` is told of each page that OCR has read. Unless `wait`, it returns once the
        documents are searchable by their words, and their vectors follow.
        """
        raised: list[Exception] = []

        def requests() -> Iterator[gateway_pb2.IngestRequest]:
            batcher = Batcher(collection, replace, wait)
            try:
                for document in documents:
                    yield from batcher.add(document)
            except Exception as error:  # gRPC would log it and report UNKNOWN
                raised.append(error)
            yield batcher.flush()

        failed = []
        try:
            for reply in self._stream(self._gateway.Ingest(requests(), metadata=self._key)):
                if on_reading and reply.HasField("reading"):
                    on_reading(reply.reading)
                failed += [status for status in reply.statuses if status.error]
                for status in reply.statuses:
                    if on_status:
                        on_status(status)
        finally:
            if raised:  # it may be why the server found a file cut short
                raise raised[0]
        return failed

    def encode(self, name: str, *, on_progress: Callable[[int, int], object] | None = None) -> None:
        """Wait for a collection's vectors. `on_progress` gets the passages done and in all."""
        request = collection_pb2.EncodeRequest(collection=name)
        for reply in self._stream(self._collections.Encode(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.progress.done, reply.progress.total)

    def get_original(self, id: str, *, collection: str = DEFAULT_COLLECTION) -> Iterator[bytes]:
        """Yield the file that a document was read from, in pieces."""
        request = collection_pb2.GetOriginalRequest(collection=collection, id=id)
        for reply in self._stream(self._collections.GetOriginal(request, metadata=self._key)):
            yield reply.content

    def list_documents(
        self,
        *,
        collection: str = DEFAULT_COLLECTION,
        origin: str = "",
        filters: Filters = (),
        id_contains: str = "",
        after: str = "",
    ) -> Iterator[Document]:
        """Yield documents, without their text, in the order of their ids."""
        request = collection_pb2.ListDocumentsRequest(
            collection=collection,
            origin=origin,
            filters=make_filters(filters),
            id_contains=id_contains,
            page_token=after,
        )
        while True:
            with calling("gateway", self._address):
                page = self._start(Call(self._collections.ListDocuments, request))
            yield from page.documents
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def reindex(
        self,
        name: str,
        *,
        dense: str = "",
        sparse: str = "",
        language: str = "",
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Collection:
        """Change encoders or the language. `on_progress` gets the documents done and in all."""
        encoders = Encoders(dense=dense, sparse=sparse, language=language)
        request = collection_pb2.ReindexRequest(collection=name, encoders=encoders)
        for reply in self._stream(self._collections.Reindex(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.done, reply.total)
        described: Collection = reply.collection
        return described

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

    def _stream(self, call: "grpc._CallIterator[Reply]") -> Iterator[Reply]:
        try:
            with calling("gateway", self._address):
                yield from call
        finally:
            call.cancel()
