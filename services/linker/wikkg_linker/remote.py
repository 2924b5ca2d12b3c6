"""The graph and the collection, as kg and the retriever serve them."""

from collections.abc import Sequence

from wikkg.v1 import retriever_pb2 as retriever
from wikkg.v1.kg_pb2 import GetNeighboursRequest, LookupNamesRequest, Neighbour
from wikkg.v1.linker_pb2 import AnalyseRequest
from wikkg_linker.sources import Counts, Lookup, is_term
from wikkg_runtime.rpc.consultations import Consultation


class RemoteGraph:
    def __init__(self, kg: Consultation, collection: str, with_wikidata: bool) -> None:
        self._kg, self._collection = kg, collection
        self._with_wikidata = with_wikidata

    async def lookup(self, names: Sequence[str], limit: int) -> Lookup:
        request = LookupNamesRequest(names=names, limit=limit, collection=self._collection)
        reply = await self._kg.ask("lookup_names", request)
        if self._with_wikidata:
            return Lookup({senses.name: senses.items for senses in reply.senses}, reply.graph_empty)
        terms = {senses.name: list(filter(is_term, senses.items)) for senses in reply.senses}
        return Lookup({name: items for name, items in terms.items() if items}, graph_empty=False)

    async def neighbours(
        self, ids: Sequence[str], limit: int, *, outgoing_only: bool = False
    ) -> Sequence[Neighbour]:
        if not ids:
            return []
        request = GetNeighboursRequest(
            ids=dict.fromkeys(ids),
            limit=limit,
            outgoing_only=outgoing_only,
            collection=self._collection,
        )
        return list((await self._kg.ask("get_neighbours", request)).neighbours)


class RemoteCorpus:
    def __init__(self, consultation: Consultation, request: AnalyseRequest) -> None:
        self._retriever = consultation
        self._collection, self._filters = request.collection, request.filters

    async def count(self, pairs: Sequence[tuple[str, str]]) -> Counts:
        if not pairs:
            return Counts(0, {}, {})
        names = list(dict.fromkeys(name for pair in pairs for name in pair))
        places = {name: index for index, name in enumerate(names)}
        reply = await self._retriever.ask(
            "count_mentions",
            retriever.CountMentionsRequest(
                collection=self._collection,
                filters=self._filters,
                topics=[retriever.Topic(names=[name]) for name in names],
                pairs=[retriever.TopicPair(first=places[a], second=places[b]) for a, b in pairs],
            ),
        )
        alone = dict(zip(names, reply.topics, strict=True))
        return Counts(reply.passages, alone, dict(zip(pairs, reply.pairs, strict=True)))

    async def acronyms(self, names: Sequence[str]) -> Sequence[retriever.Acronym]:
        request = retriever.LookupAcronymsRequest(
            collection=self._collection, filters=self._filters, names=names
        )
        return list((await self._retriever.ask("lookup_acronyms", request)).acronyms)

    async def best_by_words(self, query: str, count: int) -> list[str]:
        request = self._search(query, count)
        request.channels.append(retriever.CHANNEL_BM25)
        return [
            f"{hit.title}\n{hit.text}"
            for hit in (await self._retriever.ask("retrieve", request)).hits
        ]

    async def names_in_hits(self, query: str, count: int) -> Sequence[str]:
        request = self._search(query, count)
        request.with_names, request.tuning.depth = True, 2 * count
        return list((await self._retriever.ask("retrieve", request)).names)

    def _search(self, query: str, count: int) -> retriever.RetrieveRequest:
        return retriever.RetrieveRequest(
            collection=self._collection, filters=self._filters, query=query, top_k=count
        )
