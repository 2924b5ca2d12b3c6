"""The kg service's calls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg.v1 import kg_pb2 as kg
from wikkg_kg.glossary import Glossaries
from wikkg_kg.sqlite import SqliteGraph
from wikkg_kg.store import GraphStore
from wikkg_runtime.models import Models
from wikkg_runtime.rpc.consultations import answer_each
from wikkg_runtime.rpc.server import Service, handlers_of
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
        self._store, self._glossaries = store, Glossaries(store)

    def consult_graph(
        self, requests: AsyncIterator[kg.ConsultGraphRequest]
    ) -> AsyncIterator[kg.ConsultGraphResponse]:
        return answer_each(self, requests, kg.ConsultGraphResponse)

    async def lookup_names(self, request: kg.LookupNamesRequest) -> kg.LookupNamesResponse:
        def look_up() -> kg.LookupNamesResponse:
            limit, glossary = request.limit or _SENSES, self._glossaries.of(request.collection)
            found = self._store.lookup(request.names, limit)
            for name in request.names if glossary else ():
                if terms := glossary.lookup(name):
                    found[name] = terms[:limit]
            return kg.LookupNamesResponse(
                senses=[kg.Senses(name=name, items=items) for name, items in found.items()],
                graph_empty=not (found or glossary) and self._store.is_empty(),
            )

        return await asyncio.to_thread(look_up)

    async def get_neighbours(self, request: kg.GetNeighboursRequest) -> kg.GetNeighboursResponse:
        def find() -> kg.GetNeighboursResponse:
            how = request.limit or _NEIGHBOURS, request.outgoing_only
            found = self._store.neighbours([id for id in request.ids if id[0] == "Q"], *how)
            if terms := [id for id in request.ids if id[0] == "G"]:
                found += self._glossaries.of(request.collection).neighbours(terms, *how)
            return kg.GetNeighboursResponse(neighbours=found)

        return await asyncio.to_thread(find)

    async def put_glossary(self, request: kg.PutGlossaryRequest) -> kg.PutGlossaryResponse:
        await asyncio.to_thread(self._glossaries.put, request.collection, request.terms)
        return kg.PutGlossaryResponse()

    async def get_glossary(self, request: kg.GetGlossaryRequest) -> kg.GetGlossaryResponse:
        return await asyncio.to_thread(self._glossaries.read, request.collection)

    async def get_graph(self, request: kg.GetGraphRequest) -> kg.GetGraphResponse:
        items, edges = await asyncio.to_thread(self._store.size)
        return kg.GetGraphResponse(items=items, edges=edges)

    async def put_items(self, request: kg.PutItemsRequest) -> kg.PutItemsResponse:
        await asyncio.to_thread(self._store.put, request.items)
        return kg.PutItemsResponse()

    async def rank_items(self, request: kg.RankItemsRequest) -> kg.RankItemsResponse:
        await asyncio.to_thread(self._store.rank)
        return kg.RankItemsResponse()
