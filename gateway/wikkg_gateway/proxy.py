"""The calls that the gateway passes on to the service that owns their data."""

from collections.abc import AsyncIterator
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor

from wikkg.errors import InvalidArgument, NotFound, WikKGError
from wikkg.v1.collection_pb2 import (
    DropCollectionRequest,
    GetCollectionRequest,
    ImportDocumentsRequest,
    ListCollectionsRequest,
    ListCollectionsResponse,
)
from wikkg.v1.collection_pb2_grpc import CollectionServiceStub
from wikkg.v1.evidence_pb2 import FindEvidenceRequest
from wikkg.v1.evidence_pb2_grpc import EvidenceServiceStub
from wikkg.v1.kg_pb2 import GetGlossaryRequest, PutGlossaryRequest
from wikkg.v1.kg_pb2_grpc import GraphServiceStub
from wikkg_formats.limits import check_document
from wikkg_gateway.access.guard import caller
from wikkg_gateway.limits import check_query
from wikkg_runtime.rpc.channels import Channel, method_of
from wikkg_runtime.rpc.interceptors import Handler
from wikkg_runtime.settings import Settings


def forwarded(channel: Channel, method: MethodDescriptor, settings: Settings) -> Handler:
    send = method_of(channel, method)

    async def relay(request: Any) -> AsyncIterator[Any]:
        refusals: list[WikKGError] = []

        async def until_refused() -> AsyncIterator[Any]:
            try:
                async for message in request:
                    _check_import(settings, message)
                    yield message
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

    return relay if method.server_streaming else send


def with_our_part(
    kg: Channel, retriever: Channel, settings: Settings
) -> dict[MethodDescriptor, Handler]:
    """Return the handlers of those calls to which the gateway adds something."""
    graph, collections = GraphServiceStub(kg), CollectionServiceStub(retriever)
    evidence = EvidenceServiceStub(retriever)

    async def list_readable(request: ListCollectionsRequest) -> ListCollectionsResponse:
        every = (await collections.ListCollections(request)).collections
        return ListCollectionsResponse(
            collections=[
                collection for collection in every if caller.get().reaches(collection.name)
            ]
        )

    async def find_evidence(request: FindEvidenceRequest) -> Any:
        check_query(settings, request.question)
        return await evidence.FindEvidence(request)

    # kg holds a collection's glossary, which must neither precede nor outlive the collection.
    async def put_glossary(request: PutGlossaryRequest) -> Any:
        await collections.GetCollection(GetCollectionRequest(collection=request.collection))
        return await graph.PutGlossary(request)

    async def drop(request: DropCollectionRequest) -> Any:
        name = request.collection
        if not (terms := (await graph.GetGlossary(GetGlossaryRequest(collection=name))).terms):
            return await collections.DropCollection(request)
        # No transaction spans both stores. A write that changes nothing shows that kg can follow.
        await graph.PutGlossary(PutGlossaryRequest(collection=name, terms=terms))
        try:
            return await collections.DropCollection(request)
        finally:
            try:
                await collections.GetCollection(GetCollectionRequest(collection=name))
            except NotFound:
                await graph.PutGlossary(PutGlossaryRequest(collection=name))

    find = descriptor_pool.Default().FindMethodByName
    return {
        find("wikkg.v1.CollectionService.ListCollections"): list_readable,
        find("wikkg.v1.CollectionService.DropCollection"): drop,
        find("wikkg.v1.EvidenceService.FindEvidence"): find_evidence,
        find("wikkg.v1.GraphService.PutGlossary"): put_glossary,
    }


def _check_import(settings: Settings, request: ImportDocumentsRequest) -> None:
    if request.part.HasField("document"):
        try:
            check_document(settings, request.part.document)
        except InvalidArgument as error:
            raise InvalidArgument(f"Cannot import {request.part.document.id}. {error}") from None
