"""The calls that the gateway passes on to the service that owns their data."""

from collections.abc import AsyncIterator
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor

from wikkg.errors import InvalidArgument, WikKGError
from wikkg.v1.collection_pb2 import (
    DropCollectionRequest,
    GetCollectionRequest,
    ImportDocumentsRequest,
    ListCollectionsResponse,
)
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.kg_pb2 import PutGlossaryRequest
from wikkg.v1.kg_pb2_grpc import GraphServiceStub
from wikkg_gateway.access import caller
from wikkg_gateway.limits import check_document, check_query
from wikkg_runtime.calling import Channel, method_of
from wikkg_runtime.handling import Handler
from wikkg_runtime.settings import Settings


def forwarded(channel: Channel, method: MethodDescriptor, settings: Settings) -> Handler:
    send = method_of(channel, method)

    async def readable_only(request: Any) -> ListCollectionsResponse:
        every = (await send(request)).collections
        return ListCollectionsResponse(
            collections=[each for each in every if caller.get().reaches(each.name)]
        )

    def within_limits(request: Any) -> Any:
        check_query(settings, request.question)
        return send(request)

    async def relay(request: Any) -> AsyncIterator[Any]:
        refusals: list[WikKGError] = []

        async def until_refused() -> AsyncIterator[Any]:
            try:
                async for each in request:
                    _check_import(settings, each)
                    yield each
            except WikKGError as refusal:  # gRPC would swallow it, and cancel the call
                refusals.append(refusal)

        call = send(until_refused() if method.client_streaming else request)
        try:
            async for reply in call:
                yield reply
        finally:
            call.cancel()
            if refusals:
                raise refusals[0]

    if method.name == "ListCollections":
        return readable_only
    if method.name == "FindEvidence":
        return within_limits
    return relay if method.server_streaming else send


def with_glossaries(kg: Channel, retriever: Channel) -> dict[MethodDescriptor, Handler]:
    """kg holds a collection's glossary, which must neither precede nor outlive the collection."""
    graph, collections = GraphServiceStub(kg), CollectionServiceStub(retriever)

    async def put(request: PutGlossaryRequest) -> Any:
        await collections.GetCollection(GetCollectionRequest(collection=request.collection))
        return await graph.PutGlossary(request)

    async def drop(request: DropCollectionRequest) -> Any:
        await graph.PutGlossary(PutGlossaryRequest(collection=request.collection))
        return await collections.DropCollection(request)

    find = descriptor_pool.Default().FindMethodByName
    return {
        find("wikkg.v1.GraphService.PutGlossary"): put,
        find("wikkg.v1.CollectionService.DropCollection"): drop,
    }


def _check_import(settings: Settings, request: ImportDocumentsRequest) -> None:
    if request.part.HasField("document"):
        try:
            check_document(settings, request.part.document)
        except InvalidArgument as error:
            raise InvalidArgument(f"Cannot import {request.part.document.id}. {error}") from None
