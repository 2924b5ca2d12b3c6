"""Expansions on their way through the filters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from wikkg.v1 import kg_pb2 as kg
from wikkg.v1.linker_pb2 import Entity, Expansion
from wikkg_linker.senses import Linked, entity
from wikkg_linker.spans import Span, item_names
from wikkg_runtime.text.words import name_key

_MAX_ALIASES = 20
# Each edge in words, and whether its subject is the narrower of its two ends.
_EDGES = {
    kg.RELATION_INSTANCE_OF: ("is a", True),
    kg.RELATION_SUBCLASS_OF: ("is a kind of", True),
    kg.RELATION_PART_OF: ("is part of", True),
    kg.RELATION_HAS_PART: ("includes", False),
    kg.RELATION_DIFFERENT_FROM: ("is", None),
}


class Kind(Enum):
    """In order of precedence, where a mention has too many expansions."""

    ACRONYM = auto()
    ALIAS = auto()
    NARROWER = auto()  # a member, a subclass or a part
    RELATED = auto()


@dataclass
class Proposal:
    """It stands until a filter gives a reason. An acronym has no `linked` and no `item`."""

    kind: Kind
    span: Span
    expansion: Expansion
    linked: Linked | None = None
    item: kg.Item | None = None
    in_first_hits: bool = False

    @property
    def stands(self) -> bool:
        return not self.expansion.reason

    @property
    def pair(self) -> tuple[str, str]:
        return self.expansion.mention, self.expansion.text

    @property
    def is_usual_name(self) -> bool:
        return self.expansion.alias and self.expansion.text == self.expansion.entity.label

    @property
    def gloss(self) -> str:
        return ": ".join(
            filter(None, [self.expansion.entity.label, self.expansion.entity.description])
        )

    @property
    def hypothesis(self) -> str:
        """The fact that the expansion rests on, which holds only for the chosen sense."""
        if self.expansion.alias:
            return f"{self.expansion.mention} is {self.expansion.entity.description or 'a name'}."
        subject, value = reversed(self.pair) if self.expansion.incoming else self.pair
        return f"{subject} {_EDGES[self.expansion.relation][0]} {value}."

    def drop(self, reason: str) -> None:
        self.expansion.reason = self.expansion.reason or reason


def expansion_of(span: Span, text: str, of: Entity) -> Expansion:
    return Expansion(mention=span.text, start=span.start, end=span.end, text=text, entity=of)


def aliases(linked: Linked) -> Iterator[Proposal]:
    span, names = linked.found.span, item_names(linked.item)
    # A noun cannot take a verb's place, and "coding" is linked to "code" only by its stem.
    is_verb = span.key.endswith(("ing", "ed")) and span.key not in map(name_key, names)
    for name in names[: 0 if is_verb else _MAX_ALIASES]:
        if name_key(name).removesuffix("s") not in {own.removesuffix("s") for own in span.names()}:
            expansion = expansion_of(span, name, entity(linked.item))
            expansion.alias = True
            yield Proposal(Kind.ALIAS, span, expansion, linked, linked.item)


def neighbours(linked: Linked, found: Iterable[kg.Neighbour]) -> Iterator[Proposal]:
    for neighbour in found:
        if neighbour.of == linked.item.id and item_names(neighbour.item):
            yield over_edge(linked, neighbour, item_names(neighbour.item)[0])


def over_edge(linked: Linked, edge: kg.Neighbour, name: str) -> Proposal:
    expansion = expansion_of(linked.found.span, name, entity(edge.item))
    expansion.relation, expansion.incoming = edge.relation, edge.incoming
    kind = Kind.NARROWER if _EDGES[edge.relation][1] == edge.incoming else Kind.RELATED
    return Proposal(kind, linked.found.span, expansion, linked, edge.item)


def distinct(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Keep a mention's first proposal of each alias, and of each other item."""
    first: dict[tuple[int, str], Proposal] = {}
    for proposal in proposals:
        same = (
            name_key(proposal.expansion.text)
            if proposal.expansion.alias
            else proposal.expansion.entity.id
        )
        first.setdefault((proposal.span.first, same), proposal)
    return list(first.values())
