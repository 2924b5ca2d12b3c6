"""Chooses among the items that share a mention's name."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM, RELATION_INSTANCE_OF, Item
from wikkg.v1.linker_pb2 import Entity, Mention, Sense
from wikkg_linker.context import Fit
from wikkg_linker.mentions import Found, is_proper
from wikkg_linker.spans import Span, item_names
from wikkg_linker.weights import DECIMALS, Features, logit
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import STOPWORDS, name_key, words

_MIN_NAME_PROBABILITY, _MIN_SUPPORT = 0.1, 0.6
# Set by hand: no labelled questions come with a collection. Full support multiplies the odds by 55.
_SUPPORT_WEIGHT = 4
# A mention is ambiguous if its second sense has this probability. A text that is nothing but the
# mention gives only the prior to go by, so there it takes less.
_RIVAL, _RIVAL_WITHOUT_CONTEXT = 0.25, 0.02
# About the most that context adds to one sense's log odds over another's.
_REACH = 5

Fits = Mapping[tuple[Span, str], Fit]
Support = Mapping[tuple[str, str], float]


@dataclass(frozen=True)
class Linked:
    """A mention and its senses, likeliest first. A name that the graph lacks has none."""

    found: Found
    senses: Sequence[tuple[Item, float]]
    pinned: bool
    # How well the collection bears out the first sense.
    support: float

    @property
    def item(self) -> Item:
        return self.senses[0][0]

    @property
    def named(self) -> bool:
        """A word that did not look like a name still is one if its sense is proper."""
        return self.found.is_name or is_proper(self.item)

    @property
    def is_plausible(self) -> bool:
        """Nearly every word is also the title of something, which a query seldom means."""
        found = self.found
        if (
            found.is_name
            or found.is_term
            or found.span.is_whole_text
            or self.pinned
            or not is_proper(self.item)
        ):
            return True
        beat_a_concept = not all(map(is_proper, found.items))
        hinted = found.name_probability >= _MIN_NAME_PROBABILITY or self.support >= _MIN_SUPPORT
        return (beat_a_concept or hinted) and not _is_inflected(found.span, self.item)

    @property
    def confidence(self) -> float:
        if not self.senses or self.pinned:
            return 1
        # Where a concept was among the senses, their probabilities have weighed that doubt already.
        meant = self.found.is_term or self.found.span.is_whole_text
        doubtful = all(map(is_proper, self.found.items)) and not meant
        return round((self.found.name_probability if doubtful else 1) * self.senses[0][1], DECIMALS)

    @property
    def is_ambiguous(self) -> bool:
        threshold = _RIVAL_WITHOUT_CONTEXT if self.found.span.is_whole_text else _RIVAL
        return any(probability >= threshold for _, probability in self.senses[1:])

    def message(self) -> Mention:
        span = self.found.span
        senses = [Sense(entity=entity(item), probability=p) for item, p in self.senses]
        local = Entity(id=f"local:{span.key}", label=span.text)
        return Mention(
            text=span.text,
            start=span.start,
            end=span.end,
            named=self.named,
            entity=senses[0].entity if senses else local,
            confidence=self.confidence,
            senses=senses,
            ambiguous=self.is_ambiguous,
            pinned=self.pinned,
        )


def entity(item: Item) -> Entity:
    label = next(iter(item_names(item)), item.id)
    return Entity(id=item.id, label=label, description=item.description)


def are_confusable(one: Item, other: Item) -> bool:
    """Say whether either is marked "different from" the other, as things often mixed up are."""
    return any(
        edge.relation == RELATION_DIFFERENT_FROM and edge.target == b.id
        for a, b in ((one, other), (other, one))
        for edge in a.edges
    )


def _is_inflected(span: Span, item: Item) -> bool:
    return span.bare_key not in (name_key(name).removeprefix("the ") for name in item_names(item))


def sense_features(found: Found, item: Item, fit: Fit) -> Features:
    span, text, proper = found.span, found.span.of, is_proper(item)
    numbers = sorted(int(rival.id[1:]) for rival in found.items)
    before = text.words[span.first - 1] if span.first else ""
    beside = {before, *text.words[span.stop : span.stop + 1]} - STOPWORDS - {""}
    kinds = {word.removesuffix("s") for word in words(item.description)}
    return {
        "gloss_fit": fit.gloss,
        "description_fit": fit.description,
        "label_fit": fit.description * (not item.description),
        "class_fit": fit.classes,
        "classified": any(edge.relation == RELATION_INSTANCE_OF for edge in item.edges),
        "description_length": math.log1p(len(item.description.split())),
        "article_has_qualifier": "(" in item.wikipedia_title,
        "older_namesakes": math.log1p(numbers.index(int(item.id[1:]))),
        "kind_beside": any(word.removesuffix("s") in kinds for word in beside),
        "pagerank": item.pagerank,
        "aliases": math.log1p(len(item.aliases)),
        "edges": math.log1p(len(item.edges)),
        "has_article": bool(item.wikipedia_title),
        "article_is_the_name": name_key(item.wikipedia_title) == span.key,
        "described": bool(item.description),
        "age": -math.log10(int(item.id[1:])),  # the best known things got their items first
        "label_is_the_name": name_key(item.label) in span.names(),
        "inflected": _is_inflected(span, item),
        "same_capitals": text.is_cased and span.text in [item.label, *item.aliases],
        "proper": proper,
        "proper_for_likely_name": proper * found.name_probability,
        "proper_for_capitals": proper and text.is_marked(span.stop - 1),
        "proper_after_a": proper and before in ("a", "an"),
        "proper_for_everyday_word": proper and all(map(lexicon.is_common, span.words)),
    }


def contenders(found: Found, support: Support) -> list[Item]:
    """Return the senses that are worth embedding: those that context could still put first."""
    priors = [_logit(found, item, {}, support) for item in found.items]
    close = [
        item
        for item, prior in zip(found.items, priors, strict=True)
        if prior > max(priors) - _REACH
    ]
    return close if len(close) > 1 else []


def _logit(found: Found, item: Item, fits: Fits, support: Support) -> float:
    borne_out = support.get((found.span.key, item.id), 0)
    features = sense_features(found, item, fits.get((found.span, item.id), Fit()))
    return logit("sense", features) + _SUPPORT_WEIGHT * borne_out


def choose_sense(found: Found, fits: Fits, support: Support, pinned: Collection[str]) -> Linked:
    chosen = next((item for item in found.items if item.id in pinned), None)
    if chosen or len(found.items) < 2:
        odds = [float(chosen in (None, item)) for item in found.items]
    else:
        odds = [math.exp(_logit(found, item, fits, support)) for item in found.items]
    shares = [round(odd / sum(odds), DECIMALS) for odd in odds]
    senses = sorted(zip(found.items, shares, strict=True), key=lambda sense: -sense[1])
    borne_out = support.get((found.span.key, senses[0][0].id), 0) if senses else 0
    return Linked(found, senses, chosen is not None, borne_out)
