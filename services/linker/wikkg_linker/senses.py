"""Chooses among the items that share a mention's name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM, Item
from wikkg.v1.linker_pb2 import Entity, Mention, Sense
from wikkg_linker import lexicon
from wikkg_linker.mentions import Found, is_proper
from wikkg_linker.spans import Span, item_names
from wikkg_linker.weights import Features, logit
from wikkg_runtime.text import name_key

DECIMALS = 4


@dataclass(frozen=True)
class Linked:
    """A mention and its senses, likeliest first. A name that the graph lacks has none."""

    found: Found
    senses: Sequence[tuple[Item, float]]

    @property
    def item(self) -> Item:
        return self.senses[0][0]

    @property
    def confidence(self) -> float:
        return round(self.found.probability * (self.senses[0][1] if self.senses else 1), DECIMALS)

    def message(self) -> Mention:
        span = self.found.span
        senses = [Sense(entity=entity(item), probability=p) for item, p in self.senses]
        local = Entity(id=f"local:{span.key}", label=span.text)
        return Mention(
            text=span.text,
            start=span.start,
            end=span.end,
            named=self.found.named,
            entity=senses[0].entity if senses else local,
            confidence=self.confidence,
            senses=senses,
        )


def entity(item: Item) -> Entity:
    label = next(iter(item_names(item)), item.id)
    return Entity(id=item.id, label=label, description=item.description)


def gloss(item: Item) -> str:
    """Return the text that stands for an item when it is compared with a query."""
    return ": ".join(filter(None, [entity(item).label, item.description]))


def are_confusable(one: Item, other: Item) -> bool:
    """Say whether either is marked "different from" the other, as things often mixed up are."""
    return any(
        edge.relation == RELATION_DIFFERENT_FROM and edge.target == b.id
        for a, b in ((one, other), (other, one))
        for edge in a.edges
    )


def sense_features(span: Span, named: bool, item: Item, similarity: float) -> Features:
    names = item_names(item)
    return {
        "similarity": similarity,
        "pagerank": item.pagerank,
        "aliases": math.log1p(len(item.aliases)),
        "edges": math.log1p(len(item.edges)),
        "has_article": bool(item.wikipedia_title),
        "article_is_the_name": name_key(item.wikipedia_title) == span.key,
        "described": bool(item.description),
        "age": -math.log10(int(item.id[1:])),  # the best known things got their items first
        "label_is_the_name": name_key(item.label) in span.names(),
        "inflected": span.key not in map(name_key, names),
        "same_capitals": span.of.is_cased and span.text in [item.label, *item.aliases],
        "proper_for_name": named and is_proper(item),
        "proper_for_concept": not named and is_proper(item),
        "proper_for_everyday_word": is_proper(item) and all(map(lexicon.is_common, span.words)),
    }


def choose_sense(found: Found, similarity: Mapping[str, float]) -> Linked:
    if len(found.items) < 2:
        return Linked(found, [(item, 1.0) for item in found.items])
    odds = [
        math.exp(logit("sense", sense_features(found.span, found.named, item, similarity[item.id])))
        for item in found.items
    ]
    senses = [
        (item, round(odd / sum(odds), DECIMALS))
        for item, odd in zip(found.items, odds, strict=True)
    ]
    return Linked(found, sorted(senses, key=lambda sense: -sense[1]))
