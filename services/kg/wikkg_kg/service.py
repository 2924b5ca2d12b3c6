"""The kg service's calls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg.v1 import kg_pb2 as kg
from wikkg_kg.sqlite import SqliteGraph
from wikkg_kg.store import GraphStore
from wikkg_runtime.models import Models
from wikkg_runtime.serving import Service, handlers_of
from wikkg_runtime.settings import Settings

_SENSES = 10
_NEIGHBOURS = 20


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    store = open_store(settings)
    handlers = handlers_of(KgServicer(store), *kg.DESCRIPTOR.services_by_name.values())
    try:
        yield Service(handlers, probe=lambda: asyncio.to_thread(store.is_empty))
    finally:
        store.close()


def open_store(settings: Settings) -> GraphStore:
    if settings.neo4j_url:
        from wikkg_kg.neo4j import Neo4jGraph

        return Neo4jGraph(settings.neo4j_url, settings)
    return SqliteGraph(settings.home / "kg.sqlite", settings.lock_timeout_seconds)


class KgServicer:
    def __init__(self, store: GraphStore) -> None:
        self._store = store

    async def lookup_names(self, request: kg.LookupNamesRequest) -> kg.LookupNamesResponse:
        found = await asyncio.to_thread(self._store.lookup, request.names, request.limit or _SENSES)
        return kg.LookupNamesResponse(
            senses=[kg.Senses(name=name, items=items) for name, items in found.items()],
            graph_empty=not found and await asyncio.to_thread(self._store.is_empty),
        )

    async def get_neighbours(self, request: kg.GetNeighboursRequest) -> kg.GetNeighboursResponse:
        limit = request.limit or _NEIGHBOURS
        found = await asyncio.to_thread(
            self._store.neighbours, request.ids, limit, request.outgoing_only
        )
        return kg.GetNeighboursResponse(neighbours=found)

    async def get_graph(self, request: kg.GetGraphRequest) -> kg.GetGraphResponse:
        items, edges = await asyncio.to_thread(self._store.size)
        return kg.GetGraphResponse(items=items, edges=edges)

    async def put_items(self, request: kg.PutItemsRequest) -> kg.PutItemsResponse:
        await asyncio.to_thread(self._store.put, request.items)
        return kg.PutItemsResponse()

    async def rank_items(self, request: kg.RankItemsRequest) -> kg.RankItemsResponse:
        await asyncio.to_thread(self._store.rank)
        return kg.RankItemsResponse()
