"""What the linker needs from the graph and from a collection."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from wikkg.v1.kg_pb2 import Item, Neighbour


class Lookup(NamedTuple):
    items: Mapping[str, Sequence[Item]]
    graph_empty: bool


class Counts(NamedTuple):
    """Numbers of passages: in all, with each name, and with both names of each pair."""

    passages: int
    alone: Mapping[str, int]
    together: Mapping[tuple[str, str], int]


class Graph(Protocol):
    async def lookup(self, names: Sequence[str]) -> Lookup: ...

    async def neighbours(self, ids: Sequence[str]) -> Sequence[Neighbour]: ...


class Corpus(Protocol):
    async def count(self, pairs: Sequence[tuple[str, str]]) -> Counts: ...
