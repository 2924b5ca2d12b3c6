"""The gateway's calls: its own, and those that it forwards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg.v1 import collection_pb2, gateway_pb2, kg_pb2
from wikkg_gateway.ingest import Ingester
from wikkg_gateway.pipeline import Pipeline
from wikkg_runtime.calling import connect, method_of
from wikkg_runtime.models import Models
from wikkg_runtime.serving import Handler, Service
from wikkg_runtime.settings import Settings

GATEWAY = gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"]
COLLECTIONS = collection_pb2.DESCRIPTOR.services_by_name["CollectionService"]
GRAPH = kg_pb2.DESCRIPTOR.services_by_name["GraphService"]
PUBLIC_SERVICES = (GATEWAY, COLLECTIONS, GRAPH)


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    async with (
        connect("kg service", settings.kg_address) as kg,
        connect("linker", settings.linker_address) as linker,
        connect("retriever", settings.retriever_address) as retriever,
        connect("generator", settings.generator_address) as generator,
    ):
        pipeline = Pipeline(settings, linker, retriever, generator)
        own: dict[str, Handler] = {
            "Search": pipeline.search,
            "Ask": pipeline.ask,
            "Link": pipeline.link,
            "Ingest": Ingester(settings, retriever).ingest,
        }
        yield Service(
            {method: own[method.name] for method in GATEWAY.methods}
            | {method: method_of(retriever, method) for method in COLLECTIONS.methods}
            | {method: method_of(kg, method) for method in GRAPH.methods}
        )
