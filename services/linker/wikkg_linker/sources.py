"""What the linker needs from the graph and from a collection."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from wikkg.v1.kg_pb2 import Item, Neighbour
from wikkg.v1.retriever_pb2 import Acronym


def is_term(item: Item) -> bool:
    """Say whether it is from a collection's glossary."""
    return item.id.startswith("G")


class Lookup(NamedTuple):
    items: Mapping[str, Sequence[Item]]
    graph_empty: bool


class Counts(NamedTuple):
    """Numbers of passages: in all, with each name, and with both names of each pair."""

    passages: int
    alone: Mapping[str, int]
    together: Mapping[tuple[str, str], int]


class Graph(Protocol):
    async def lookup(self, names: Sequence[str], limit: int) -> Lookup: ...

    async def neighbours(
        self, ids: Sequence[str], limit: int, *, outgoing_only: bool = False
    ) -> Sequence[Neighbour]: ...


class Corpus(Protocol):
    """The collection of one request, under that request's filters."""

    async def count(self, pairs: Sequence[tuple[str, str]]) -> Counts: ...

    async def acronyms(self, names: Sequence[str]) -> Sequence[Acronym]: ...

    async def best_by_words(self, query: str, count: int) -> list[str]:
        """Return the titles and texts of the passages that BM25 ranks first, which is cheap."""

    async def names_in_hits(self, query: str, count: int) -> Sequence[str]:
        """Return the names in the first hits of a full search."""
