"""The asyncio client. It mirrors `wikkg.client`, call for call."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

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

Request = TypeVar("Request")
Reply = TypeVar("Reply")
Arguments = ParamSpec("Arguments")
if TYPE_CHECKING:
    Stream = grpc.aio.UnaryStreamCall[Request, Reply] | grpc.aio.StreamStreamCall[Request, Reply]


def _awaited(
    describe: Callable[Concatenate[Connection, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(describe)
    async def method(
        self: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        call = describe(self, *args, **kwargs)
        with calling("gateway", self._address):
            return call.result(await self._start(call))

    return method


class AsyncClient(Connection):
    """A connection to a gateway. Tasks of one event loop may share it. Calls raise WikKGError."""

    _grpc = grpc.aio

    search = _awaited(calls.search)
    ask = _awaited(calls.ask)
    link = _awaited(calls.link)
    delete = _awaited(calls.delete)
    get_document = _awaited(calls.get_document)
    get_table = _awaited(calls.get_table)
    create_collection = _awaited(calls.create_collection)
    get_collection = _awaited(calls.get_collection)
    list_collections = _awaited(calls.list_collections)
    drop_collection = _awaited(calls.drop_collection)
    find_evidence = _awaited(calls.find_evidence)
    get_openings = _awaited(calls.get_openings)
    get_graph = _awaited(calls.get_graph)
    put_items = _awaited(calls.put_items)
    rank_items = _awaited(calls.rank_items)
    put_glossary = _awaited(calls.put_glossary)
    get_glossary = _awaited(calls.get_glossary)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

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
        return self._stream(self._start(Call(self._gateway.StreamAsk, request)))

    async def ingest(
        self,
        documents: Iterable[Document | File] | AsyncIterable[Document | File],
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

        async def requests() -> AsyncIterator[gateway_pb2.IngestRequest]:
            batcher = Batcher(collection, replace, wait)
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

    async def encode(
        self, name: str, *, on_progress: Callable[[int, int], object] | None = None
    ) -> None:
        """Wait for a collection's vectors. `on_progress` gets the passages done and in all."""
        request = collection_pb2.EncodeRequest(collection=name)
        async for reply in self._stream(self._collections.Encode(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.progress.done, reply.progress.total)

    async def get_original(
        self, id: str, *, collection: str = DEFAULT_COLLECTION
    ) -> AsyncIterator[bytes]:
        """Yield the file that a document was read from, in pieces."""
        request = collection_pb2.GetOriginalRequest(collection=collection, id=id)
        async for reply in self._stream(self._collections.GetOriginal(request, metadata=self._key)):
            yield reply.content

    async def list_documents(
        self,
        *,
        collection: str = DEFAULT_COLLECTION,
        origin: str = "",
        filters: Filters = (),
        id_contains: str = "",
        after: str = "",
    ) -> AsyncIterator[Document]:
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
                page = await self._start(Call(self._collections.ListDocuments, request))
            for document in page.documents:
                yield document
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def reindex(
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
        async for reply in self._stream(self._collections.Reindex(request, metadata=self._key)):
            if on_progress:
                on_progress(reply.done, reply.total)
        described: Collection = reply.collection
        return described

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
