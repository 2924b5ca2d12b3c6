"""Compares the words around a mention with each thing that it could mean."""

from collections.abc import Sequence
from typing import NamedTuple

from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF, Item, Neighbour
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Graph
from wikkg_linker.spans import Span, item_names

_CONTEXT_WORDS = 15
_CLASSES = 2


class Fit(NamedTuple):
    """Cosines: of the words with the item's gloss and, without the name, with what the item is."""

    gloss: float = 0
    description: float = 0
    classes: float = 0


def gloss(item: Item) -> str:
    return ": ".join(filter(None, [*item_names(item)[:1], item.description]))


async def fits(
    senses: Sequence[tuple[Span, Item]], graph: Graph, similarities: Similarities
) -> dict[tuple[Span, str], Fit]:
    """Return each sense's fit, by its mention and its QID."""
    parents = await graph.neighbours([item.id for _, item in senses], _CLASSES, outgoing_only=True)
    compared = {(span, item.id): _comparisons(span, item, parents) for span, item in senses}
    cosines = await similarities.of(
        [pair for pairs in compared.values() for pair in pairs if pair[1]]
    )
    return {key: Fit(*(cosines.get(pair, 0) for pair in pairs)) for key, pairs in compared.items()}


def _comparisons(span: Span, item: Item, parents: Sequence[Neighbour]) -> list[tuple[str, str]]:
    text = span.of
    first = text.tokens[span.first - _CONTEXT_WORDS].start() if span.first > _CONTEXT_WORDS else 0
    beyond = span.stop + _CONTEXT_WORDS
    last = text.tokens[beyond].start() if beyond < len(text.tokens) else len(text.text)
    masked = f"{text.text[first : span.start]}it{text.text[span.end : last]}"
    classes = [
        n.item.label for n in parents if n.of == item.id and n.relation == RELATION_INSTANCE_OF
    ]
    return [
        (text.text[first:last], gloss(item)),
        (masked, item.description or gloss(item)),
        (masked, ", ".join(filter(None, classes))),
    ]
