"""The gateway's calls: its own, and those that it forwards."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from wikkg.errors import Unavailable
from wikkg.v1 import collection_pb2, evidence_pb2, gateway_pb2, kg_pb2
from wikkg_gateway.access.guard import Access
from wikkg_gateway.answers import Answerers
from wikkg_gateway.ingest.converters import Converters
from wikkg_gateway.ingest.ingester import Ingester
from wikkg_gateway.pipeline import Pipeline
from wikkg_gateway.proxy import forwarded, with_our_part
from wikkg_runtime.rpc.channels import Channel, connect
from wikkg_runtime.rpc.interceptors import Handler
from wikkg_runtime.rpc.server import Service
from wikkg_runtime.settings import Settings

GATEWAY = gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"]
COLLECTIONS = collection_pb2.DESCRIPTOR.services_by_name["CollectionService"]
EVIDENCE = evidence_pb2.DESCRIPTOR.services_by_name["EvidenceService"]
GRAPH = kg_pb2.DESCRIPTOR.services_by_name["GraphService"]
PUBLIC_SERVICES = (GATEWAY, COLLECTIONS, EVIDENCE, GRAPH)

_REPLICAS_ASKED = 8


@asynccontextmanager
async def start(settings: Settings, *, private: bool) -> AsyncIterator[Service]:
    access = Access(settings, private=private)
    async with (
        connect("kg service", settings.kg_address, settings) as kg,
        connect("linker", settings.linker_address, settings) as linker,
        connect("retriever", settings.retriever_address, settings) as retriever,
        connect("reasoner", settings.reasoner_address, settings) as reasoner,
        connect("generator", settings.generator_address, settings) as generator,
        aclosing(Converters(settings)) as converters,
    ):
        pipeline = Pipeline(settings, linker, retriever, Answerers(reasoner, generator))
        own: dict[str, Handler] = {
            "Search": pipeline.search,
            "Ask": pipeline.ask,
            "StreamAsk": pipeline.stream_ask,
            "Link": pipeline.link,
            "Ingest": Ingester(settings, retriever, access, converters).ingest,
        }
        handlers = {method: own[method.name] for method in GATEWAY.methods}
        for service, owner in ((COLLECTIONS, retriever), (EVIDENCE, retriever), (GRAPH, kg)):
            handlers |= {method: forwarded(owner, method, settings) for method in service.methods}
        handlers |= with_our_part(kg, retriever, settings)
        yield Service(
            {method: access.guarded(method, handler) for method, handler in handlers.items()},
            probe=lambda: _some_replica_is_ready(retriever),
            guard=access,
        )


async def _some_replica_is_ready(retriever: Channel) -> None:
    """Only the retriever is needed. Without the other services, replies are degraded."""
    health: Any = HealthStub(retriever)
    for _ in range(_REPLICAS_ASKED):  # each call goes to the next
        if (await health.Check(HealthCheckRequest())).status == HealthCheckResponse.SERVING:
            return
    raise Unavailable("It is waiting for the retriever.")
