"""Finds a class's members and a whole's parts by walking up from the names in the first hits.

Walking down from "human" would meet ten million items. Walking up costs the same for any class.
"""

from collections.abc import Iterator, Mapping, Sequence

from wikkg.v1 import kg_pb2 as kg
from wikkg_linker.expansion.proposals import Proposal, over_edge
from wikkg_linker.senses import Linked
from wikkg_linker.sources import Corpus, Graph

_HITS = 10
_NAMES = 100
_SENSES_PER_NAME = 2
_PARENTS = 8
_STEPS = 3
# The edge that may follow each first edge: a class's superclass, or a whole's larger whole.
_ONWARD = {
    kg.RELATION_INSTANCE_OF: kg.RELATION_SUBCLASS_OF,
    kg.RELATION_SUBCLASS_OF: kg.RELATION_SUBCLASS_OF,
    kg.RELATION_PART_OF: kg.RELATION_PART_OF,
}


async def member_proposals(
    query: str, mentions: Sequence[Linked], graph: Graph, corpus: Corpus
) -> list[Proposal]:
    if not mentions:
        return []
    names = (await corpus.names_in_hits(query, _HITS))[:_NAMES]
    named = (await graph.lookup(names, _SENSES_PER_NAME)).items
    known = {item.id: item for items in named.values() for item in items}
    frontier = list(known)
    for _ in range(_STEPS - 1):  # an item carries its edges, so the last step needs no call
        parents = await graph.neighbours(frontier, _PARENTS, outgoing_only=True)
        new = {
            n.item.id: n.item for n in parents if n.relation in _ONWARD and n.item.id not in known
        }
        known, frontier = known | new, list(new)

    proposals = []
    for name, item in ((name, item) for name, items in named.items() for item in items):
        above = dict(_above(item, known))
        for linked in mentions:
            parts = (e.target for e in linked.item.edges if e.relation == kg.RELATION_HAS_PART)
            if item.id in parts:
                edge = kg.Neighbour(relation=kg.RELATION_HAS_PART, item=item)
            elif linked.item.id in above:
                edge = kg.Neighbour(relation=above[linked.item.id], incoming=True, item=item)
            else:
                continue
            proposals.append(over_edge(linked, edge, name))
            proposals[-1].in_first_hits = True
    return proposals


def _above(
    item: kg.Item, known: Mapping[str, kg.Item]
) -> Iterator[tuple[str, kg.Relation.ValueType]]:
    """Yield each QID above an item, with the first edge of the path to it."""
    for edge in item.edges:
        level = {edge.target} if edge.relation in _ONWARD else set()
        for _ in range(_STEPS):
            yield from ((id, edge.relation) for id in level)
            edges = (onward for id in level if id in known for onward in known[id].edges)
            level = {onward.target for onward in edges if onward.relation == _ONWARD[edge.relation]}
