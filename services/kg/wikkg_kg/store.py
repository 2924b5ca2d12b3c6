"""What kg needs of a store, and the rules that every store follows."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, product
from typing import Protocol

from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF, Item, Neighbour, Relation
from wikkg_runtime.text.words import bare_title, name_key

RELATIONS = [relation for relation in Relation.values() if relation]
# "Human" has ten million members. Only this many are ranked: the oldest, which are the best known.
HUB_SCAN = 1000

# Wikimedia's disambiguation page, human name disambiguation page, category, list, template, module,
# project page, portal and set index. They are items, but nobody means them.
_PAGE_CLASSES = frozenset(
    "Q4167410 Q22808320 Q4167836 Q13406463 Q11266439 Q15184295 Q14204246 Q4663903 Q15623926".split()  # noqa: SIM905
)
_PAGE_DESCRIPTIONS = tuple(
    f"{site} {kind}"
    for site in ("wikimedia", "wikipedia")
    for kind in ("disambiguation", "category", "list", "template")
)


def key_of(qid: str) -> int:
    return int(qid[1:])


def is_sense(item: Item) -> bool:
    return not item.description.lower().startswith(_PAGE_DESCRIPTIONS) and not any(
        edge.relation == RELATION_INSTANCE_OF and edge.target in _PAGE_CLASSES
        for edge in item.edges
    )


def name_keys(item: Item) -> set[str]:
    """Return the keys under which an item is found."""
    names = [item.label, *item.aliases, bare_title(item.wikipedia_title)]
    return {name_key(name) for name in names} - {""} if is_sense(item) else set()


def fame(item: Item) -> int:
    """Orders namesakes, so that a limit on look-ups cuts off the obscure ones."""
    return 3 * item.sitelinks + len(item.aliases) + len(item.edges)


def neighbours_of(
    ids: Sequence[str],
    sources: Mapping[tuple[int, int], Sequence[int]],
    read: Callable[[Sequence[int]], Mapping[int, Item]],
    limit: int,
) -> list[Neighbour]:
    """`sources` has, by an item's key and a relation, the keys of the items that point to it."""
    asked = read([key_of(id) for id in ids])
    # By an item's key, a relation, and whether the edges come in.
    pairs = product(asked, RELATIONS)
    ends = {(*pair, True): list(sources[pair]) for pair in pairs if sources.get(pair)}
    for key, item in asked.items():
        for edge in item.edges:
            ends.setdefault((key, edge.relation, False), []).append(key_of(edge.target))
    senses = {key: item for key, item in read([*chain(*ends.values())]).items() if is_sense(item)}
    found = []
    for end in product(filter(asked.__contains__, map(key_of, ids)), RELATIONS, (False, True)):
        if end in ends:
            key, relation, incoming = end
            others = [senses[neighbour] for neighbour in ends[end] if neighbour in senses]
            found += [
                Neighbour(of=asked[key].id, relation=relation, incoming=incoming, item=other)
                for other in sorted(others, key=lambda other: -other.pagerank)[:limit]
            ]
    return found


class GraphStore(Protocol):
    """Every method blocks, and may be called from any thread."""

    def put(self, items: Sequence[Item]) -> None:
        """Store items, each whole or not at all, replacing their names and outgoing edges."""

    def rank(self) -> None:
        """Compute every item's PageRank, over all edges but "different from"."""

    def is_empty(self) -> bool: ...

    def size(self) -> tuple[int, int]:
        """Count the items and the edges."""

    def lookup(self, names: Sequence[str], limit: int) -> dict[str, list[Item]]:
        """Return the best known items for each name that has any."""

    def neighbours(
        self, ids: Sequence[str], limit: int, outgoing_only: bool = False
    ) -> list[Neighbour]:
        """Return up to `limit` neighbours for each id, relation and direction."""

    def put_glossary(self, collection: str, message: bytes, digest: str) -> None:
        """Replace a collection's glossary. An empty message deletes it."""

    def glossary(self, collection: str) -> bytes:
        """Return the message, which is empty if there is none."""

    def glossary_digest(self, collection: str) -> str: ...

    def close(self) -> None: ...
